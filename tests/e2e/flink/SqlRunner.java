package flinksync;

import static flinksync.Reflect.call;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

import org.apache.flink.client.program.StreamContextEnvironment;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.DefaultExecutorServiceLoader;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;

/**
 * Puts many SQL jobs through the companion in one JVM. Each line of input has, between tabs: "try"
 * or "run", a folder for savepoints, a snapshot or nothing, and the launcher's words. A job that is
 * run and fits the snapshot restores it on a cluster in this JVM, and ends with a savepoint.
 */
public final class SqlRunner {
    private static final int TRIES = 300;

    private final Report report = new Report();
    private boolean hasGraph;

    public static void main(String[] none) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            new SqlRunner().take(List.of(line.split("\t"))).print(System.out);
        }
        System.exit(0);
    }

    private Report take(List<String> words) throws Exception {
        boolean isTrial = words.get(0).equals("try");
        String path = words.get(2);
        ClassLoader loader = SqlRunner.class.getClassLoader();
        Thread.currentThread().setContextClassLoader(loader);
        Configuration configuration = Configuration.fromMap(Map.of("execution.target", "local",
                "execution.attached", "true", "parallelism.default", "1", "rest.bind-port", "0",
                "restart-strategy.type", "none", "execution.checkpointing.interval", "200ms"));
        if (!path.isEmpty()) {
            configuration.setString("execution.savepoint.path", path);
        }
        Snapshot snapshot = path.isEmpty() ? Snapshot.NONE : Snapshot.read(path, loader);
        Program program =
                new Program(words.subList(3, words.size()).toArray(new String[0]), isTrial);
        StreamContextEnvironment.setAsContext(
                new DefaultExecutorServiceLoader(), configuration, loader, false, true);
        Submission.intercept(submission -> {
            new Shape(submission, program).applyFor(() -> snapshot);
            if (fits(program, submission, snapshot) && !isTrial) {
                run(submission, words.get(1));
            }
            hasGraph = true;
            program.prepare(submission);
            throw new IllegalStateException("no more is asked of this job");
        });
        try {
            program.run();
        } catch (RuntimeException e) {
            report.put(e instanceof Preflight.Unable ? "unable" : "error", hasGraph ? null : e);
        }
        return report;
    }

    private boolean fits(Program program, Submission submission, Snapshot snapshot)
            throws Exception {
        var operators = Operator.allOf(submission.streamGraph);
        OperatorIds ids = new OperatorIds(submission.streamGraph, operators);
        List<String> left = new ArrayList<>(snapshot.operatorIds());
        operators.forEach(operator -> left.remove(ids.of(operator)));
        left.removeIf(id -> !snapshot.hasState(id));
        List<String> missing = program.partsMissingIn(() -> snapshot);
        report.put("newParts", missing).put("leftOver", left)
                .put("uids", operators.stream().map(each -> String.valueOf(each.uid)).toList())
                .put("name", call(submission.streamGraph, "getJobName"));
        return missing.isEmpty() && left.isEmpty();
    }

    private void run(Submission submission, String folder) throws Exception {
        JobClient job = (JobClient) ((CompletableFuture<?>) submission.proceed()).get();
        for (int tries = 1; ; tries++) {
            try {
                job.triggerSavepoint(folder, SavepointFormatType.CANONICAL).get();
                // Some state is read, or first written, only when rows arrive.
                Thread.sleep(300);
                report.put("savepoint",
                        job.stopWithSavepoint(false, folder, SavepointFormatType.CANONICAL).get());
                return;
            } catch (ExecutionException | IllegalStateException e) {
                if (tries == TRIES || job.getJobExecutionResult().isDone()) {
                    job.getJobExecutionResult().getNow(null);
                    throw e;
                }
                Thread.sleep(50);
            }
        }
    }
}
