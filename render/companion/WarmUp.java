package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Has Flink build the graph of a tiny job while the old job still runs, so that main() finds that
 * code loaded. It uses none of the user's classes or settings, and submits nothing. The counters
 * from which Flink numbers operators are put back, so the job gets the ids of a cold start.
 */
final class WarmUp {
    /** Preflight has seen that the job uses the SQL planner, which takes seconds to load. */
    private static final Path USES_PLANNER = Gate.MARKERS.resolve("planner");
    private static final String EXEC_NODES =
            "org.apache.flink.table.planner.plan.nodes.exec.ExecNodeContext";
    private static final String QUERY = "SELECT k, COUNT(*), SUM(v) FROM "
            + "(VALUES ('a', 1), ('b', 2)) AS t (k, v) WHERE v > 0 GROUP BY k";

    private WarmUp() {}

    static void noteGraph(Object streamGraph) {
        for (Object node : Reflect.list(streamGraph, "getStreamNodes")) {
            Object factory = call(node, "getOperatorFactory");
            if (factory != null && factory.getClass().getName().contains(".flink.table.")) {
                try {
                    Files.write(USES_PLANNER, new byte[0]);
                } catch (IOException e) {
                    System.out.println("flinksync: the planner will not be warmed up: " + e);
                }
                return;
            }
        }
    }

    static void run(boolean isSql) {
        Thread thread = Thread.currentThread();
        ClassLoader usersLoader = thread.getContextClassLoader();
        try {
            Class<?> transformations = flinkClass("api.dag.Transformation");
            thread.setContextClassLoader(transformations.getClassLoader());
            keeping(Reflect.get(transformations, "ID_COUNTER"), () -> {
                buildGraph();
                if (isSql || Files.exists(USES_PLANNER)) {
                    planQuery();
                }
            });
        } catch (RuntimeException | LinkageError | AssertionError e) {
            System.out.println("flinksync: the warm-up was cut short: " + e);
        } finally {
            thread.setContextClassLoader(usersLoader);
        }
    }

    private static void keeping(AtomicInteger counter, Runnable work) {
        int count = counter.get();
        try {
            work.run();
        } finally {
            counter.set(count);
        }
    }

    private static Object newEnvironment() {
        return Reflect.construct("streaming.api.environment.StreamExecutionEnvironment",
                Reflect.construct("configuration.Configuration"));
    }

    private static void buildGraph() {
        Object environment = newEnvironment();
        call(call(call(environment, "fromSequence", 1L, 2L), "rebalance"), "print");
        call(call(environment, "getStreamGraph"), "getJobGraph");
    }

    private static void planQuery() {
        Object tables = call(flinkClass("table.api.bridge.java.StreamTableEnvironment"), "create",
                newEnvironment());
        Object query = call(tables, "sqlQuery", QUERY);
        Class<?> nodes;
        try {
            nodes = call(tables, "getPlanner").getClass().getClassLoader().loadClass(EXEC_NODES);
        } catch (ClassNotFoundException e) {
            throw new Reflect.UnknownFlink(EXEC_NODES);
        }
        AtomicInteger anonymousTables =
                Reflect.get(flinkClass("table.catalog.ContextResolvedTable"), "uniqueId");
        keeping(Reflect.get(nodes, "idCounter"),
                () -> keeping(anonymousTables, () -> call(tables, "toChangelogStream", query)));
    }
}
