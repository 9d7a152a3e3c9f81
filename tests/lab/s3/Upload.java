package s3;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.core.fs.FSDataOutputStream;

/** Gathers an object in a temporary file, and sends it when it is closed. */
final class Upload extends FSDataOutputStream {
    private final Bucket bucket;
    private final String key;
    private final Path draft;
    private final OutputStream out;
    private long position;
    private boolean closed;

    Upload(Bucket bucket, String key) throws IOException {
        this.bucket = bucket;
        this.key = key;
        draft = Files.createTempFile("s3-upload-", null);
        out = new BufferedOutputStream(Files.newOutputStream(draft));
    }

    @Override
    public long getPos() {
        return position;
    }

    @Override
    public void write(int value) throws IOException {
        out.write(value);
        position++;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        out.write(bytes, offset, length);
        position += length;
    }

    @Override
    public void flush() throws IOException {
        out.flush();
    }

    @Override
    public void sync() throws IOException {
        flush();
    }

    @Override
    public synchronized void close() throws IOException {
        if (closed) {
            return;
        }
        closed = true;
        try {
            out.close();
            bucket.put(key, draft);
        } finally {
            Files.delete(draft);
        }
    }
}
