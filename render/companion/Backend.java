package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;

/** What would read a job's state: this Flink, and the state backend that it would give the job. */
final class Backend {
    private Backend() {}

    /** Null if that cannot be told. The job may start all the same. */
    static Report describe(Submission submission, Object jobGraph) {
        try {
            Object backend = load(submission, jobGraph);
            while (Reflect.has(backend, "getDelegatedStateBackend")) {
                backend = call(backend, "getDelegatedStateBackend");
            }
            String timers = "getPriorityQueueStateType";
            return new Report()
                    .put("flinkVersion",
                            call(flinkClass("runtime.util.EnvironmentInformation"), "getVersion"))
                    .put("backend", call(backend, "getName"))
                    .put("changelog", Claim.hasChangelog(submission.streamGraph))
                    .put("heapTimers", Reflect.has(backend, timers)
                            && Reflect.<Enum<?>>call(backend, timers).name().equals("HEAP"));
        } catch (Exception | LinkageError e) {
            System.out.println("flinksync: the job's state backend is not known: " + e);
            return null;
        }
    }

    /** As a JobManager does for the job's checkpoints. No native library is loaded. */
    private static Object load(Submission submission, Object jobGraph) {
        Object settings = call(jobGraph, "getCheckpointingSettings");
        Object packed = call(settings, "getDefaultStateBackend");
        Object fromCode =
                packed == null ? null : call(packed, "deserializeValue", submission.loader);
        Class<?> loader = flinkClass("runtime.state.StateBackendLoader");
        String method = "fromApplicationOrConfigOrDefault";
        Object[] arguments = {
            fromCode, call(jobGraph, "getJobConfiguration"), submission.configuration,
            submission.loader, null,
        };
        if (!Reflect.has(loader, method, arguments)) {
            // Flink 1.18 takes this in place of the job's configuration.
            arguments[1] = call(settings, "isChangelogStateBackendEnabled");
        }
        return call(loader, method, arguments);
    }
}
