package s3;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.flink.core.fs.FSDataInputStream;

/** Reads an object, with a new request after each seek that is not a short step ahead. */
final class Download extends FSDataInputStream {
    private static final int LONGEST_SKIP = 1 << 20;

    private final Bucket bucket;
    private final String key;
    private final long size;
    private long position;
    private InputStream body;

    Download(Bucket bucket, String key, long size) {
        this.bucket = bucket;
        this.key = key;
        this.size = size;
    }

    @Override
    public long getPos() {
        return position;
    }

    @Override
    public void seek(long target) throws IOException {
        long step = target - position;
        if (body != null && step >= 0 && step < LONGEST_SKIP && target < size) {
            body.skipNBytes(step);
        } else {
            close();
        }
        position = target;
    }

    @Override
    public int read() throws IOException {
        int value = position < size ? body().read() : -1;
        if (value >= 0) {
            position++;
        }
        return value;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        if (length == 0) {
            return 0;
        }
        int count = position < size ? body().read(bytes, offset, length) : -1;
        position += Math.max(count, 0);
        return count;
    }

    @Override
    public void close() throws IOException {
        if (body != null) {
            body.close();
            body = null;
        }
    }

    private InputStream body() throws IOException {
        if (body == null) {
            body = new BufferedInputStream(bucket.get(key, position));
        }
        return body;
    }
}
