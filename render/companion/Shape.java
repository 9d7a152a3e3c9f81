package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Makes a graph independent of the parallelism that it was built at. Flink chains neighbours that
 * happen to be equally parallel, and their ids and max parallelism then depend on that. So this
 * takes the ids and max parallelism from the snapshot, chains only what agrees on the latter, and
 * labels each vertex for the agent. docs/scaling.md tells users the same.
 */
final class Shape {
    private final Submission submission;
    private final Collection<Operator> operators;
    /** Their parallelism is not the job's, or may have been copied from one whose is not. */
    private final Set<Operator> apart = new HashSet<>();
    private final Set<Operator> overridden = new HashSet<>();
    /** Their own max parallelism had to give way to the snapshot's, so Flink does not see it. */
    private final Set<Operator> unlimited = new HashSet<>();

    Shape(Submission submission) {
        this.submission = submission;
        operators = Operator.allOf(submission.streamGraph);
        operators.stream().filter(this::isSetByCode).forEach(this::setApart);
    }

    void applyFor(Snapshot.Source source) throws IOException {
        // A batch job restores nothing, and Flink sizes its vertices as it goes.
        if (!call(submission.streamGraph, "getJobType").toString().equals("STREAMING")) {
            return;
        }
        OperatorIds ids = new OperatorIds(submission.streamGraph, operators);
        Snapshot snapshot = Snapshot.NONE;
        if (edges().anyMatch(this::dependsOnParallelism)) {
            snapshot = source.get();
            ids.match(snapshot, this::dependsOnParallelism);
        }
        keepMaxParallelism(snapshot, ids);
        applyOverrides(ids);
        edges().filter(edge -> edge.isForward() && edge.from.parallelism() != edge.to.parallelism())
                .forEach(Operator.Edge::rebalance);
        ids.impose();
        label();
    }

    private Stream<Operator.Edge> edges() {
        return operators.stream().flatMap(operator -> operator.outputs.stream());
    }

    private boolean isSetByCode(Operator operator) {
        return operator.hasOwnParallelism
                || operator.builtParallelism != submission.parallelism()
                || submission.codeSetParallelism();
    }

    /** SQL's operators take the parallelism of their input, and do not say so. */
    private void setApart(Operator operator) {
        if (apart.add(operator)) {
            operator.outputs.stream().filter(Operator.Edge::isForward).forEach(e -> setApart(e.to));
        }
    }

    private boolean dependsOnParallelism(Operator.Edge edge) {
        return edge.isForwardOrRebalance()
                && (apart.contains(edge.from)
                        || apart.contains(edge.to)
                        || edge.from.ownMaxParallelism != edge.to.ownMaxParallelism);
    }

    /** A chain stores the state of all its operators under the max parallelism of the first. */
    private void keepMaxParallelism(Snapshot snapshot, OperatorIds ids) {
        for (Operator operator : operators) {
            int own = operator.ownMaxParallelism;
            int stored = snapshot.maxParallelism(ids.of(operator));
            int limit = own == 0 || (stored > 0 && stored < own) ? stored : own;
            if (limit > 0 && operator.parallelism() > limit && !operator.hasOwnParallelism) {
                operator.setParallelism(limit);
            }
            // Only key groups make the number matter, and those Flink must refuse to change.
            if (own > 0 && stored > 0 && own != stored && !operator.isKeyed()) {
                call(operator.node, "setMaxParallelism", stored);
                if (own < stored) {
                    unlimited.add(operator);
                }
            }
        }
        for (Operator.Edge edge : edges().collect(Collectors.toList())) {
            if (edge.isChained() && !agreeOnMaxParallelism(edge, snapshot, ids)) {
                edge.to.startNewChain();
            }
        }
    }

    private static boolean agreeOnMaxParallelism(
            Operator.Edge edge, Snapshot snapshot, OperatorIds ids) {
        int before = snapshot.maxParallelism(ids.of(edge.from));
        int after = snapshot.maxParallelism(ids.of(edge.to));
        return before > 0 && after > 0
                ? before == after
                : edge.from.ownMaxParallelism == edge.to.ownMaxParallelism;
    }

    /** Flink 2 passes these over for an application, and Flink 1 applies them out of our sight. */
    private void applyOverrides(OperatorIds ids) {
        Object key =
                Reflect.get(flinkClass("configuration.PipelineOptions"), "PARALLELISM_OVERRIDES");
        Map<String, String> overrides = call(submission.configuration, "get", key);
        for (List<Operator> chain : chains()) {
            String override = overrides.get(ids.of(chain.get(0)));
            if (override != null) {
                chain.forEach(operator -> operator.setParallelism(Integer.parseInt(override)));
                overridden.addAll(chain);
            }
        }
    }

    private List<List<Operator>> chains() {
        return operators.stream()
                .filter(Operator::startsChain)
                .map(Operator::chain)
                .collect(Collectors.toList());
    }

    /**
     * A vertex's description is part of the job's plan, so it comes back with each answer about the
     * job, also after a failover. sync/flink/companion.c reads the label.
     */
    private void label() {
        List<Object> groups = new ArrayList<>();
        for (List<Operator> chain : chains()) {
            Object head = chain.get(0).node;
            Object group = call(head, "getSlotSharingGroup");
            if (!groups.contains(group)) {
                groups.add(group);
            }
            String text = call(head, "getOperatorDescription");
            text = text != null ? text : call(head, "getOperatorName");
            call(head, "setOperatorDescription", text + " [flinksync: slot sharing group "
                    + (groups.indexOf(group) + 1) + ", " + sizing(chain) + "]");
        }
    }

    private String sizing(List<Operator> chain) {
        Operator head = chain.get(0);
        if (overridden.contains(head) || head.builtParallelism != submission.parallelism()) {
            return "fixed";
        }
        if (chain.stream().noneMatch(each -> apart.contains(each) || unlimited.contains(each))) {
            return "follows";
        }
        // setParallelism(4) in a job at 4 may as well be setParallelism(env.getParallelism()).
        return chain.stream().allMatch(each -> each.ownMaxParallelism == 1) ? "fixed" : "unclear";
    }
}
