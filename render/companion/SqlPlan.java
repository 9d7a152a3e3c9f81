package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;
import static flinksync.Reflect.list;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A compiled plan whose operators have uids that follow their {@link SqlNode meaning}. Flink's own
 * ids follow the plan's shape, so that they change with a filter and stay with another SUM. With
 * these, each snapshot tells by itself which SQL may restore it, and no record is needed.
 */
final class SqlPlan {
    private static final int LONGEST_DESCRIPTION = 100;

    private final Object compiled;
    /** Each after its inputs. */
    private final Map<Object, SqlNode> nodes = new LinkedHashMap<>();
    private final Set<String> uids = new HashSet<>();
    /** The ids of the operators of each node that keeps state. */
    private final Map<SqlNode, List<String>> stateful = new HashMap<>();

    SqlPlan(Object tables, List<Object> inserts, Map<String, String> functionClasses) {
        Object config = call(tables, "getConfig");
        call(config, "set", "table.exec.uid.generation", "PLAN_ONLY");
        call(config, "set", "table.exec.uid.format", "<id>_<transformation>");
        call(config, "set", "table.plan.compile.catalog-objects", "ALL");
        compiled = call(tables, "compilePlan", inserts);
        Object plan = call(compiled, "unwrap");
        // Each node keeps its translation, so execute() gets the operators that are named here.
        call(call(tables, "getPlanner"), "translatePlan", plan);
        list(call(plan, "getExecNodeGraph"), "getRootNodes").forEach(this::addPlace);
        readNodes(functionClasses);
        nodes.values().stream().filter(SqlNode::isSink).forEach(end -> end.noteSink(end.table()));
        nodes.values().forEach(SqlNode::derive);
        tellTwinsApart();
        nodes.values().forEach(SqlNode::derive);
        nameOperators();
    }

    void execute() {
        call(compiled, "execute");
    }

    /** A snapshot lists every operator of its job, even one that has no state so far. */
    List<String> partsMissingIn(Snapshot snapshot) {
        List<String> missing = new ArrayList<>();
        for (SqlNode node : nodes.values()) {
            List<String> ids = stateful.get(node);
            if (snapshot != Snapshot.NONE && ids != null && ids.stream().noneMatch(snapshot::has)) {
                String text = node.description();
                missing.add(text.length() > LONGEST_DESCRIPTION
                        ? text.substring(0, LONGEST_DESCRIPTION) + "..."
                        : text);
            }
        }
        return missing;
    }

    private static Stream<Object> inputsOf(Object execNode) {
        return list(execNode, "getInputEdges").stream().map(edge -> call(edge, "getSource"));
    }

    private void addPlace(Object execNode) {
        // Flink describes only the nodes that it has given a version.
        if (execNode.getClass().getAnnotations().length == 0) {
            throw new Script.BadSql("Flink cannot tell what the state of a "
                    + execNode.getClass().getSimpleName() + " means; if a table has the option "
                    + "'connector.type', use a connector that takes 'connector'");
        }
        if (!nodes.containsKey(execNode)) {
            inputsOf(execNode).forEach(this::addPlace);
            nodes.put(execNode, null);
        }
    }

    private void readNodes(Map<String, String> functionClasses) {
        Map<String, List<Map<String, Object>>> json = call(
                Reflect.construct("shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper"),
                "readValue", Reflect.<String>call(compiled, "asJsonString"), Map.class);
        Map<Object, Map<String, Object>> specs = new HashMap<>();
        json.get("nodes").forEach(spec -> specs.put(spec.get("id"), spec));
        nodes.replaceAll((execNode, none) -> new SqlNode(execNode,
                specs.get(call(execNode, "getId")),
                inputsOf(execNode).map(nodes::get).collect(Collectors.toList()), functionClasses));
    }

    /**
     * Nodes that differ only in their filters must not swap their state when INSERTs change places.
     * They are known by the tables that they feed, and if those are the same, by the filters too.
     */
    private void tellTwinsApart() {
        for (List<SqlNode> twins : groups(nodes.values(), node -> node.meaning)) {
            for (List<SqlNode> alike : groups(twins, node -> node.sinks)) {
                for (SqlNode node : alike) {
                    if (twins.size() > 1 && !node.isSink()) {
                        node.distinction = node.sinks + (alike.size() > 1 ? node.wording : "");
                    }
                }
            }
        }
    }

    private static Collection<List<SqlNode>> groups(
            Collection<SqlNode> nodes, Function<SqlNode, Object> key) {
        return nodes.stream().collect(Collectors.groupingBy(key)).values();
    }

    private void nameOperators() {
        Set<Object> seen = new HashSet<>();
        Map<SqlNode, List<Object>> owned = new HashMap<>();
        nodes.forEach((execNode, node) -> {
            owned.put(node, new ArrayList<>());
            collect(Reflect.get(execNode, "transformation"), seen, owned.get(node));
        });
        // Those that are still alike are numbered, in an order that is not the statements'.
        nodes.values().stream()
                .sorted(Comparator.comparing((SqlNode node) -> node.rows)
                        .thenComparing(node -> node.wording))
                .forEach(node -> owned.get(node).forEach(operator -> name(node, operator)));
    }

    private static void collect(Object transformation, Set<Object> seen, List<Object> operators) {
        if (transformation == null || !seen.add(call(transformation, "getId"))) {
            return;
        }
        list(transformation, "getInputs").forEach(input -> collect(input, seen, operators));
        if (flinkClass("streaming.api.transformations.PhysicalTransformation")
                .isInstance(transformation)) {
            operators.add(transformation);
        }
    }

    /** Flink's uid is the node's number and the operator's role, which stays between versions. */
    private void name(SqlNode node, Object operator) {
        String given = call(operator, "getUid");
        String role = given == null ? "operator" : given.replaceFirst("^\\d+_", "");
        String stem = role + "-" + node.meaningOf(role);
        String uid = stem;
        for (int count = 2; !uids.add(uid); count++) {
            uid = stem + "-" + count;
        }
        call(operator, "setUid", uid);
        if (node.keepsStateIn(role)) {
            stateful.computeIfAbsent(node, any -> new ArrayList<>()).add(OperatorIds.ofUid(uid));
        }
    }
}
