package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/**
 * Holds main() back until the agent's gate says which state the job starts from. gate.sh decides
 * whether the JVM starts at all, since HA recovers a job whatever main() does.
 * render/manifests/manifests.h has the gate's keys.
 */
final class Gate {
    private static final Path FOLDER = Paths.get(System.getProperty("flinksync.dir", "/flinksync"));
    static final Path MARKERS = FOLDER.resolve("run");
    /** gate.sh has started this JVM ahead of the opening. It holds the pod's UID. */
    private static final Path WARM = MARKERS.resolve("warm");
    /** Asks gate.sh to stop this JVM, and to start another after the opening. */
    private static final Path COLD = MARKERS.resolve("cold");
    /** This pod has had its opening. */
    private static final Path USED = MARKERS.resolve("used");
    /** gate.sh has started this JVM after the job's first start. */
    private static final Path LATER = MARKERS.resolve("later");
    private static final String IMPOSSIBLE_PATH = "file:///flinksync/no-high-availability-data";
    private static final long POLL_MILLIS = 50;

    /** A change of leader runs main() again in the same JVM, perhaps beside the earlier run. */
    private static Gate latest;
    private static Map<String, String> delivered;
    private static Map<String, String> opening;
    private static boolean isSpent;

    private final Thread main = Thread.currentThread();

    Gate() {
        synchronized (Gate.class) {
            latest = this;
        }
    }

    /** Returns once the cluster's configuration names the state that this run of main() gets. */
    void pass(boolean isSql) throws IOException, InterruptedException {
        synchronized (Gate.class) {
            if (isSpent || Files.exists(LATER)) {
                awaitRuleForLaterStarts();
            } else if (opening == null && Files.exists(WARM)) {
                awaitOpening(isSql);
            }
        }
    }

    /**
     * The opening serves one run of main() that submits a job or fails. A run that has lost its
     * leader does neither as far as anyone can see, and leaves the opening to the next.
     */
    boolean spend() {
        synchronized (Gate.class) {
            boolean leads = latest == this && !main.isInterrupted();
            isSpent |= leads;
            return leads;
        }
    }

    static synchronized boolean isSpent() {
        return isSpent;
    }

    /** The gate that has let this JVM through. */
    static synchronized Map<String, String> opening() throws InterruptedException {
        while (opening == null) {
            Map<String, String> gate = read();
            if (gate.isEmpty()) {
                Thread.sleep(POLL_MILLIS);
            } else {
                opening = gate;
            }
        }
        return opening;
    }

    /** What the mount will soon say. */
    static synchronized void deliver(Map<String, String> gate) {
        delivered = gate;
        Gate.class.notifyAll();
    }

    private void awaitOpening(boolean isSql) throws IOException, InterruptedException {
        String pod;
        try {
            pod = text(WARM);
            restoreFrom(IMPOSSIBLE_PATH, "", "");
        } catch (IOException | RuntimeException | LinkageError e) {
            // Flink would report an exception as the job's failure.
            String why = e instanceof Reflect.UnknownFlink ? e.getMessage() : "of " + e;
            new Report().put("gate", "unable").put("why", why).print(System.out);
            Files.write(COLD, new byte[0]);
            while (true) {
                pause();
            }
        }
        Doorbell.listen();
        WarmUp.run(isSql);
        Submitter.warmUp(read());
        new Report().put("gate", "waiting").print(System.out);
        Map<String, String> gate = read();
        while (!isOpen(gate) || !pod.equals(gate.get("pod"))) {
            pause();
            gate = read();
            gate = delivered != null && !gate.containsKey("state") ? delivered : gate;
        }
        restoreFrom(gate.get("restore"), gate.get("allowNonRestoredState"), gate.get("claimMode"));
        Files.createFile(USED);
        opening = gate;
        System.out.println("flinksync: the gate is open"
                + (gate == delivered ? "" : ", as its mount says"));
        Doorbell.close();
    }

    /** Flink prefers HA data to a restore path, and fails loudly on one that cannot exist. */
    private void awaitRuleForLaterStarts() throws InterruptedException {
        Map<String, String> gate = read();
        while (!isOpen(gate)) {
            pause();
            gate = read();
        }
        try {
            restoreFrom("start".equals(gate.get("later")) ? "" : IMPOSSIBLE_PATH, "", "");
        } catch (Reflect.UnknownFlink e) {
            System.out.println("flinksync: the restore path stays as it is: " + e.getMessage());
        }
    }

    private static boolean isOpen(Map<String, String> gate) {
        return "open".equals(gate.get("state")) || "started".equals(gate.get("state"));
    }

    private void pause() throws InterruptedException {
        Gate.class.wait(POLL_MILLIS);
        if (latest != this) {
            throw new InterruptedException("a new leader runs main()");
        }
    }

    /** As the mount has it. Empty while the kubelet swaps it. */
    static Map<String, String> read() {
        Path link = FOLDER.resolve("gate/..data");
        Map<String, String> gate = new HashMap<>();
        try {
            Path folder = link.toRealPath();
            try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
                for (Path file : files) {
                    gate.put(file.getFileName().toString(), text(file));
                }
            }
            return folder.equals(link.toRealPath()) ? gate : Collections.emptyMap();
        } catch (IOException | DirectoryIteratorException e) {
            return Collections.emptyMap();
        }
    }

    private static String text(Path file) throws IOException {
        return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    }

    /** Does what standalone-job's options do, and checks that main() will see it. */
    private static void restoreFrom(String path, String allowNonRestoredState, String claimMode) {
        Class<?> type = flinkClass("runtime.jobgraph.SavepointRestoreSettings");
        Object cluster = Reflect.get(environment(), "clusterConfiguration");
        Object settings = path.isEmpty()
                ? call(type, "none")
                : call(type, "forPath", path, Boolean.parseBoolean(allowNonRestoredState));
        call(cluster, "removeKey", "execution.savepoint.path");
        call(cluster, "removeKey", "execution.state-recovery.path");
        call(cluster, "removeKey", Claim.KEY);
        call(type, "toConfiguration", settings, cluster);
        if (!claimMode.isEmpty()) {
            call(cluster, "setString", Claim.KEY, claimMode);
        }
        Object seen = call(environment(), "getConfiguration");
        if (!settings.equals(call(type, "fromConfiguration", seen))) {
            throw new Reflect.UnknownFlink("restore path that can be set from within main()");
        }
    }

    private static Object environment() {
        return call(flinkClass("streaming.api.environment.StreamExecutionEnvironment"),
                "getExecutionEnvironment");
    }
}
