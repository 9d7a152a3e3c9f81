package flinksync;

import static flinksync.Reflect.call;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.Security;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/**
 * Submitter WORD...: runs the {@link Launcher} as a client of a session cluster, and sends its job
 * there once. The words are those of Flink's standalone-job. gate.sh tells the outcome from two
 * markers, which hold however the JVM ends.
 */
public final class Submitter {
    /** Unless this exists, Flink cannot have the job. */
    private static final Path SENT = Gate.MARKERS.resolve("sent");
    /** Flink has said that it has the job. */
    private static final Path TAKEN = Gate.MARKERS.resolve("taken");
    private static final String JOB_ID = "$internal.pipeline.job-id";
    private static final String RELEASE = "sessionRelease";

    /** Null in a JobManager. */
    private static Submitter running;

    private final Startup startup;
    private final String jobId;
    private Session session;
    private String sessionRelease;
    private boolean hasTried;
    /** main() may catch this, and carry on as if all were well. */
    private volatile Exception failure;

    private Submitter(Startup startup) {
        this.startup = startup;
        jobId = Reflect.<Map<String, String>>call(startup.configuration, "toMap").get(JOB_ID);
    }

    public static void main(String[] words) {
        // A JobManager's name must not be remembered as missing, or with an old address.
        Security.setProperty("networkaddress.cache.ttl", "0");
        Security.setProperty("networkaddress.cache.negative.ttl", "0");
        try {
            running = new Submitter(new Startup(words));
            running.startup.run(running::runProgram);
        } catch (Throwable e) {
            e.printStackTrace();
        }
        System.out.flush();
        // The threads that main() has left behind must not keep the JVM.
        Runtime.getRuntime().halt(Files.exists(TAKEN) ? 0 : 1);
    }

    static boolean isRunning() {
        return running != null;
    }

    /** Loads the client's classes while the old job still runs. */
    static void warmUp(Map<String, String> gate) throws InterruptedException {
        if (running != null && gate.containsKey(RELEASE)) {
            try {
                running.sessionOf(gate.get(RELEASE)).silence();
            } catch (RuntimeException | LinkageError e) {
                System.out.println("flinksync: the client's warm-up was cut short: " + e);
            }
        }
    }

    /** What main() has thrown beside a job that runs. */
    static void report(Throwable thrown) {
        new Report().put("mainFailure", thrown).print(System.out);
    }

    private Object runProgram() throws Exception {
        // An attached client would have the job cancelled when it goes.
        call(startup.configuration, "setString", "execution.attached", "false");
        call(startup.configuration, "setString", "execution.shutdown-on-attached-exit", "false");
        startup.execute(Jar.program(startup), this::execute);
        if (Files.exists(TAKEN)) {
            return null;
        }
        throw failure != null
                ? failure
                : new IllegalStateException("main() returned without executing a job");
    }

    private Session sessionOf(String release) {
        if (!release.equals(sessionRelease)) {
            session = new Session(
                    startup.configuration, Session.nameIn(startup.configuration), release);
            sessionRelease = release;
        }
        return session;
    }

    private synchronized Object execute(Object[] arguments) throws Exception {
        if (hasTried) {
            throw new IllegalStateException(Launcher.SECOND_JOB + " call in a program.", failure);
        }
        hasTried = true;
        try {
            Object client = send(arguments[0], arguments[1], arguments[2]);
            return CompletableFuture.completedFuture(client);
        } catch (Exception e) {
            failure = e;
            throw e;
        }
    }

    private Object send(Object pipeline, Object settings, Object loader)
            throws IOException, InterruptedException, ExecutionException {
        // The agent would never find the job under an id that the code has chosen.
        call(settings, "setString", JOB_ID, jobId);
        Object plan = Session.planOf(pipeline, settings, loader);
        String release = Gate.opening().get(RELEASE);
        if (release == null) {
            throw new IOException("the gate names no release of the session cluster");
        }
        Session target = sessionOf(release);
        target.awaitAnswer();
        if ("closed".equals(Gate.read().get("state"))) {
            throw new IOException("the gate has been closed");
        }
        Files.createFile(SENT);
        Object client;
        try {
            client = target.submit(plan, loader);
        } catch (ExecutionException e) {
            if (Session.wasTurnedAway(e)) {
                Files.delete(SENT);
            }
            throw e;
        }
        Files.createFile(TAKEN);
        System.out.println("flinksync: the session cluster has taken job " + jobId);
        return client;
    }
}
