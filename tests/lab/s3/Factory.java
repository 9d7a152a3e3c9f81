package s3;

import java.io.IOException;
import java.net.URI;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;

/** Stands in for flink-s3-fs-presto, which neither Debian nor conda-forge has. */
public final class Factory implements FileSystemFactory {
    private Map<String, String> settings = Map.of();

    @Override
    public String getScheme() {
        return "s3";
    }

    @Override
    public void configure(Configuration configuration) {
        settings = configuration.toMap();
    }

    @Override
    public FileSystem create(URI uri) throws IOException {
        return new S3FileSystem(new Bucket(URI.create(required("s3.endpoint")), uri.getAuthority(),
                required("s3.access-key"), required("s3.secret-key")));
    }

    private String required(String key) throws IOException {
        String value = settings.get(key);
        if (value == null) {
            throw new IOException("s3:// needs the setting " + key);
        }
        return value;
    }
}
