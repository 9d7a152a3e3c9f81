package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Comparator;
import java.util.UUID;

/** The job's folders, through Flink's file systems and so with the job's credentials. */
final class Storage {
    private static final String CHECKPOINT = "chk-";
    private static final int MOST_LISTINGS = 3;

    private Storage() {}

    /** Writes a small file of its own there, and removes it. */
    static void tryWriting(String folder) throws IOException {
        Object file = Reflect.construct(
                "core.fs.Path", folder, "flinksync-preflight-" + UUID.randomUUID());
        Object fileSystem = call(file, "getFileSystem");
        Object mode = Reflect.get(flinkClass("core.fs.FileSystem$WriteMode"), "NO_OVERWRITE");
        try (OutputStream out = call(fileSystem, "create", file, mode)) {
            out.write('\n');
        }
        try {
            remove(fileSystem, file);
        } catch (IOException e) {
            // A bucket for savepoints may well forbid that, and the job does not need it.
            System.out.println("flinksync: cannot remove " + file + ": " + e);
        }
    }

    private static void remove(Object fileSystem, Object file) throws IOException {
        call(fileSystem, "delete", file, false);
    }

    /** The newest that is complete. A running job removes it as soon as it has the next. */
    static Snapshot newestCheckpoint(String folder, ClassLoader loader) throws IOException {
        Object path = Reflect.construct("core.fs.Path", folder);
        FileNotFoundException last = new FileNotFoundException("no checkpoint is in " + folder);
        for (int listing = 0; listing < MOST_LISTINGS; listing++) {
            Object[] entries = call(call(path, "getFileSystem"), "listStatus", path);
            String[] checkpoints = Arrays.stream(entries == null ? new Object[0] : entries)
                    .map(entry -> call(entry, "getPath").toString())
                    .filter(name -> name.matches(".*/" + CHECKPOINT + "\\d{1,18}"))
                    .sorted(Comparator.comparing(Storage::checkpointId).reversed())
                    .toArray(String[]::new);
            for (String checkpoint : checkpoints) {
                try {
                    return Snapshot.read(checkpoint, loader);
                } catch (FileNotFoundException e) {
                    last = e;
                }
            }
        }
        throw last;
    }

    private static long checkpointId(String path) {
        return Long.parseLong(path.substring(path.lastIndexOf(CHECKPOINT) + CHECKPOINT.length()));
    }
}
