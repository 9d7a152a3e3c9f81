package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.list;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/**
 * A node of a compiled plan, and a digest of what its state means: what the node does, to which
 * columns of which tables. Names, positions, tuning and filters are left out; what is not known
 * here is left in. The digests are in users' snapshots, so no change here may alter one.
 */
final class SqlNode {
    private static final String MATERIALIZER = "upsert-materialize";

    /** Kinds whose rows and columns are those of their input. */
    private static final String PASSING =
            "exchange|watermark-assigner|mini-batch-assigner|drop-update-before";
    /** Kinds that lose nothing by starting empty. Flink still refuses to drop what they hold. */
    private static final String STATELESS = PASSING + "|calc|union|expand|sink|local-.*|"
            + "(async-|python-)?(calc|correlate)|lookup-join|.*-table-function";
    /** Types that keep only keys and accumulators, and name their input only by INDEXES. */
    private static final String ACCUMULATING =
            "(local-)?(group|window)-aggregate_1|group-window-aggregate_1";
    private static final String UPDATING =
            "(.*-)?group-(table-)?aggregate|rank|(sort-)?limit|changelog-normalize|multi-join";
    private static final String INDEXES = "grouping|argList|filterArg|fields|index|uniqueKeys|"
            + "fieldIndex|timeAttributeIndex|sliceEnd|windowStart|windowEnd|partitionKeyIndices";
    private static final String IDLE_KEYS = "resolvedTable|fieldName|correl|asyncOptions|"
            + "retryOptions|originalInputFields|generateUpdateBefore|.*InputRowType";
    /** The options that say what a connector reads or writes, and not how. */
    private static final String ADDRESS = "connector|path|fields\\..*\\.(kind|start|end)|(.*\\.)?("
            + "topics?(-pattern)?|tables?|(table|database|schema|catalog)[-.]?(name|table)|"
            + "(catalog-)?database|collection|stream(\\.arn)?|queue|index)";

    /** The tables that its rows reach. */
    final Set<String> sinks = new TreeSet<>();
    /** What tells it from another node of the same meaning. */
    String distinction = "";
    String meaning;
    /** Where its output comes from. */
    String rows;
    /** A digest of it and all before it that leaves no filter out. */
    String wording;

    private final Object execNode;
    private final Map<String, Object> spec;
    private final List<SqlNode> inputs;
    private final Map<String, String> functionClasses;
    private final String type;
    private final String kind;
    private final Object outputType;
    /** What each column of its output holds. */
    private List<String> columns;
    /** Whether rows of its output may be taken back later. */
    private boolean isUpdating;

    SqlNode(Object execNode, Map<String, Object> json, List<SqlNode> inputs,
            Map<String, String> functionClasses) {
        this.execNode = execNode;
        this.inputs = inputs;
        this.functionClasses = functionClasses;
        type = json.get("type").toString().replaceFirst("^stream-exec-", "");
        kind = type.replaceFirst("_\\d+$", "");
        outputType = call(execNode, "getOutputType");
        spec = new TreeMap<>(json);
        spec.keySet().removeAll(
                Arrays.asList("id", "description", "outputType", "inputProperties"));
        spec.put("configuration", find(json, "configuration", "table.local-time-zone"));
        // State is stored in another form with a time to live, however long that is.
        spec.put("state", listAt(json, "state").stream()
                .filter(state -> !find(state, "ttl").toString().matches("0 .*"))
                .map(state -> find(state, "name"))
                .collect(Collectors.toList()));
    }

    boolean isSink() {
        return kind.equals("sink");
    }

    void noteSink(String table) {
        if (sinks.add(table)) {
            inputs.forEach(input -> input.noteSink(table));
        }
    }

    String description() {
        return call(execNode, "getDescription");
    }

    /** A sink keeps its transactions whatever is written, but its materializer keeps rows. */
    String meaningOf(String role) {
        return isSink() && !role.equals(MATERIALIZER) ? digest(table()) : meaning;
    }

    boolean keepsStateIn(String role) {
        return !kind.matches(STATELESS) || role.equals(MATERIALIZER);
    }

    /** Of a source or a sink: its name, and what it reads or writes. */
    String table() {
        Map<String, String> options = new TreeMap<>(Reflect.<Map<String, String>>call(
                call(contextTable(), "getResolvedTable"), "getOptions"));
        boolean isFile = options.containsKey("path");
        options.keySet()
                .removeIf(key -> !key.matches(ADDRESS) && !(isFile && key.equals("format")));
        return call(call(contextTable(), "getIdentifier"), "asSummaryString") + " " + options;
    }

    /** Its inputs must have been derived. */
    void derive() {
        List<String> in = new ArrayList<>();
        inputs.forEach(input -> in.addAll(input.columns));
        List<String> origins = inputs.stream().map(each -> each.rows).collect(Collectors.toList());
        wording = digest(canonical("", spec, null),
                inputs.stream().map(input -> input.wording).collect(Collectors.toList()));
        isUpdating = makesUpdates() || inputs.stream().anyMatch(input -> input.isUpdating);
        columns = new ArrayList<>();
        if (kind.equals("table-source-scan")) {
            deriveSource();
        } else if (kind.matches(PASSING)) {
            meaning = digest(kind, origins);
            rows = origins.get(0);
            columns = in;
        } else if (kind.equals("calc")) {
            meaning = digest(kind, origins);
            rows = filtered(origins.get(0), canonical("", spec.get("condition"), in::get));
            listAt(spec, "projection").forEach(each -> columns.add(canonical("", each, in::get)));
        } else if (kind.equals("union")) {
            deriveUnion(origins);
        } else {
            deriveOther(in, origins);
        }
    }

    /**
     * A row that an old filter has let through must be taken back through the same filter, or the
     * state behind it keeps the row for ever. So the filter counts where rows are taken back.
     */
    private String filtered(String origin, String condition) {
        return isUpdating && condition != null ? digest(origin, condition) : origin;
    }

    private void deriveSource() {
        meaning = digest(kind, table(), distinction);
        List<Object> filters = listAt(spec, "scanTableSource", "abilities");
        filters.removeIf(each -> !find(each, "type").toString().matches("(Filter|Partition).*"));
        rows = filtered(meaning, canonical("", filters, null));
        Object schema = call(contextTable(), "getResolvedSchema");
        for (Object field : list(outputType, "getFields")) {
            String name = call(field, "getName");
            Optional<String> metadata = Reflect.<Optional<?>>call(schema, "getColumn", name)
                    .flatMap(column -> Reflect.<Optional<String>>call(column, "explainExtras"));
            columns.add(digest(meaning, name, call(field, "getType"), metadata.orElse("")));
        }
    }

    private void deriveUnion(List<String> origins) {
        Collections.sort(origins);
        meaning = digest(kind, origins);
        rows = meaning;
        for (int i = 0; i < inputs.get(0).columns.size(); i++) {
            List<String> branches = new ArrayList<>();
            for (SqlNode input : inputs) {
                branches.add(input.rows + input.columns.get(i));
            }
            Collections.sort(branches);
            columns.add(digest(branches));
        }
    }

    private void deriveOther(List<String> in, List<String> origins) {
        Map<String, Object> own = new TreeMap<>(spec);
        boolean isByRowtime = isOrderedByRowtime();
        boolean isUnbounded = listAt(spec, "overSpec", "groups").stream()
                .anyMatch(group -> "UNBOUNDED_PRECEDING".equals(find(group, "lowerBound", "kind")));
        // These two came with Flink 2, and choose another operator only for event time.
        if (!isByRowtime || !isUnbounded || own.getOrDefault("unboundedOverVersion", 1).equals(1)) {
            own.remove("unboundedOverVersion");
        }
        if (!isByRowtime) {
            own.remove("outputInsertOnly");
        }
        if (isSink()) {
            own.keySet().retainAll(Arrays.asList("type", "state", "inputUpsertKey"));
            own.put("table", table());
        }
        // These hand each row on at once, and keep only something about its key.
        boolean passesRows = !isByRowtime && ((type.equals("over-aggregate_1") && isUnbounded)
                || (type.equals("deduplicate_1") && !isSet("keepLastRow")));
        if (passesRows || type.matches(ACCUMULATING)) {
            // An OVER numbers its constants on from its columns.
            IntFunction<String> column = i -> i < in.size() ? in.get(i) : "#" + (i - in.size());
            meaning = digest(canonical("", own, column), origins, distinction);
        } else {
            List<Object> types = new ArrayList<>();
            inputs.forEach(input -> types.addAll(list(input.outputType, "getChildren")));
            meaning = digest(canonical("", own, null), origins, in, types, distinction);
        }
        rows = meaning;
        columns.addAll(passesRows ? in : Collections.emptyList());
        for (int i = 0; columns.size() < list(outputType, "getChildren").size(); i++) {
            columns.add(digest(meaning, i));
        }
    }

    private boolean isOrderedByRowtime() {
        for (Object group : listAt(spec, "overSpec", "groups")) {
            for (Object field : listAt(group, "orderBy", "fields")) {
                Object column = list(inputs.get(0).outputType, "getChildren")
                        .get((Integer) find(field, "index"));
                if (!column.toString().contains("*PROCTIME*")) {
                    return true;
                }
            }
        }
        return isSet("isRowtime");
    }

    private boolean makesUpdates() {
        if (kind.equals("table-source-scan")) {
            Object source = Reflect.get(call(execNode, "getTableSourceSpec"), "tableSource");
            return !list(call(source, "getChangelogMode"), "getContainedKinds").toString()
                    .equals("[INSERT]");
        }
        return kind.matches(UPDATING)
                || (kind.equals("join") && !find(spec, "joinSpec", "joinType").equals("INNER"))
                || (kind.equals("deduplicate") && !isSet("outputInsertOnly")
                        && (isSet("keepLastRow") || isSet("isRowtime")));
    }

    private boolean isSet(String key) {
        return Boolean.TRUE.equals(spec.get(key));
    }

    private Object contextTable() {
        return call(call(execNode, isSink() ? "getTableSinkSpec" : "getTableSourceSpec"),
                "getContextResolvedTable");
    }

    /**
     * A digest of the JSON under `key`, in which `column`, if given, puts each input column in the
     * place of its number. Null for what is off or empty, as is a key that a later Flink adds.
     */
    private String canonical(String key, Object json, IntFunction<String> column) {
        if (json instanceof Map) {
            return canonicalMap(key, (Map<?, ?>) json, column);
        }
        if (json instanceof List) {
            List<String> items = new ArrayList<>();
            ((List<?>) json).forEach(item -> items.add(canonical(key, item, column)));
            return items.isEmpty() ? null : digest(items);
        }
        if (json == null || (json.equals(false) && !key.equals("value"))) {
            return null;
        }
        if (json instanceof Integer && column != null && key.matches(INDEXES)) {
            return (Integer) json < 0 ? null : column.apply((Integer) json);
        }
        String text = json.toString();
        if (key.equals("function")) {
            String name = text.replaceAll("^.*`\\.`|`$", "").toLowerCase(Locale.ROOT);
            return digest(name, functionClasses.get(name));
        }
        return digest(text);
    }

    private String canonicalMap(String key, Map<?, ?> map, IntFunction<String> column) {
        if (column != null && "INPUT_REF".equals(map.get("kind"))) {
            return column.apply((Integer) map.get("inputIndex"));
        }
        if ("CORREL_VARIABLE".equals(map.get("kind"))) {
            return null;
        }
        if (key.equals("measures")) {
            return canonical("", new ArrayList<>(map.values()), column);
        }
        boolean isCall = map.containsKey("argList");
        // The second phase of an aggregate numbers the first one's input, whose meaning has it.
        String idle = IDLE_KEYS + (isCall || key.equals("namedWindowProperties") ? "|name" : "")
                + (kind.matches("(global|incremental)-.*") ? "|argList|filterArg" : "");
        Map<String, String> kept = new TreeMap<>();
        map.forEach((name, value) -> {
            String inner = name.toString().replaceFirst("^(system|catalog)Name$", "function");
            String text = inner.matches(idle) ? null : canonical(inner, value, column);
            if (text != null) {
                kept.put(inner, text);
            }
        });
        return digest(kept);
    }

    private static String digest(Object... parts) {
        return OperatorIds.ofUid(Arrays.toString(parts));
    }

    private static Object find(Object json, String... path) {
        for (String key : path) {
            json = json instanceof Map ? ((Map<?, ?>) json).get(key) : null;
        }
        return json;
    }

    private static List<Object> listAt(Object json, String... path) {
        Object found = find(json, path);
        return found instanceof List ? new ArrayList<>((List<?>) found) : new ArrayList<>();
    }
}
