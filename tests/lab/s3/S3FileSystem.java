package s3;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.FileAlreadyExistsException;
import java.util.Optional;
import org.apache.flink.core.fs.BlockLocation;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemKind;
import org.apache.flink.core.fs.Path;

/** A bucket as a file system. A folder exists only while an object lies in it. */
final class S3FileSystem extends FileSystem {
    private final Bucket bucket;

    S3FileSystem(Bucket bucket) {
        this.bucket = bucket;
    }

    @Override
    public URI getUri() {
        return URI.create("s3://" + bucket.name());
    }

    @Override
    public Path getWorkingDirectory() {
        return pathOf("");
    }

    @Override
    public Path getHomeDirectory() {
        return pathOf("");
    }

    @Override
    public boolean isDistributedFS() {
        return true;
    }

    /** Only Flink 1.x has this method. */
    @SuppressWarnings("deprecation")
    public FileSystemKind getKind() {
        return FileSystemKind.OBJECT_STORE;
    }

    @Override
    public BlockLocation[] getFileBlockLocations(FileStatus file, long start, long length) {
        return new BlockLocation[0];
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
        return find(path).orElseThrow(() -> new FileNotFoundException("No such file: " + path));
    }

    @Override
    public FileStatus[] listStatus(Path folder) throws IOException {
        return bucket.list(prefixOf(folder), false).stream()
                .map(this::statusOf)
                .toArray(FileStatus[]::new);
    }

    @Override
    public FSDataInputStream open(Path path, int bufferSize) throws IOException {
        return open(path);
    }

    @Override
    public FSDataInputStream open(Path path) throws IOException {
        FileStatus file = getFileStatus(path);
        if (file.isDir()) {
            throw new FileNotFoundException(path + " is a folder");
        }
        return new Download(bucket, keyOf(path), file.getLen());
    }

    @Override
    public FSDataOutputStream create(Path path, WriteMode mode) throws IOException {
        Optional<FileStatus> old = find(path);
        if (old.isPresent() && (mode == WriteMode.NO_OVERWRITE || old.get().isDir())) {
            throw new FileAlreadyExistsException(path.toString());
        }
        return new Upload(bucket, keyOf(path));
    }

    /** As with Presto's file system, this does not reach the server, and so proves nothing. */
    @Override
    public boolean mkdirs(Path folder) {
        return true;
    }

    @Override
    public boolean delete(Path path, boolean recursive) throws IOException {
        Optional<FileStatus> found = find(path);
        if (found.isEmpty()) {
            return false;
        }
        if (!found.get().isDir()) {
            bucket.delete(keyOf(path));
            return true;
        }
        if (!recursive) {
            throw new IOException(path + " is not empty");
        }
        for (Bucket.Entry entry : bucket.list(prefixOf(path), true)) {
            bucket.delete(entry.key());
        }
        return true;
    }

    /** Moves one file, and not atomically. */
    @Override
    public boolean rename(Path from, Path to) throws IOException {
        try (InputStream in = open(from); OutputStream out = create(to, WriteMode.OVERWRITE)) {
            in.transferTo(out);
        }
        return delete(from, false);
    }

    /** By a listing, since the refusal of a HEAD request comes without its reason. */
    private Optional<FileStatus> find(Path path) throws IOException {
        String key = keyOf(path);
        if (key.isEmpty()) {
            return Optional.of(new Status(path, 0, 0, true));
        }
        return bucket.list(key, false).stream()
                .filter(entry -> entry.key().equals(key) || entry.key().equals(key + "/"))
                .findFirst()
                .map(this::statusOf);
    }

    private FileStatus statusOf(Bucket.Entry entry) {
        return new Status(pathOf(entry.key()), entry.size(), entry.modifiedMillis(),
                entry.key().endsWith("/"));
    }

    private Path pathOf(String key) {
        return new Path("s3", bucket.name(), "/" + key);
    }

    private static String keyOf(Path path) {
        return path.toUri().getPath().replaceAll("^/+|/+$", "");
    }

    private static String prefixOf(Path folder) {
        String key = keyOf(folder);
        return key.isEmpty() ? "" : key + "/";
    }

    private record Status(Path getPath, long getLen, long getModificationTime, boolean isDir)
            implements FileStatus {
        @Override
        public long getBlockSize() {
            return getLen;
        }

        @Override
        public short getReplication() {
            return 1;
        }

        @Override
        public long getAccessTime() {
            return 0;
        }
    }
}
