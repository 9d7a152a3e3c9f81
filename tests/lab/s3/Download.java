package s3;

import java.io.BufferedInputStream;
import java.io.EOFException;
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
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        if (length == 0) {
            return 0;
        }
        if (position >= size) {
            return -1;
        }
        int count = body().read(bytes, offset, length);
        if (count < 0) {
            throw new EOFException(key + " broke off after " + position + " of " + size + " bytes");
        }
        position += count;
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
