package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;
import static flinksync.Reflect.list;

import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The metadata of a savepoint or checkpoint. It lists every operator, with state or without. */
final class Snapshot {
    static final Snapshot NONE = new Snapshot(null, 0, false, Collections.emptyList());

    /** Reading one is left to whoever needs it, since the metadata can be large. */
    interface Source {
        Snapshot get() throws IOException;
    }

    final String path;
    final long id;
    final boolean stopsJob;
    /** Flink's OperatorStates, by operator id. */
    private final Map<String, Object> operators = new LinkedHashMap<>();

    private Snapshot(String path, long id, boolean stopsJob, Collection<Object> states) {
        this.path = path;
        this.id = id;
        this.stopsJob = stopsJob;
        states.forEach(state -> operators.put(call(state, "getOperatorID").toString(), state));
    }

    static Snapshot read(String path, ClassLoader loader) throws IOException {
        Class<?> storage = flinkClass("runtime.state.filesystem.AbstractFsCheckpointStorageAccess");
        Object location = call(storage, "resolveCheckpointPointer", path);
        Object handle = call(location, "getMetadataHandle");
        try (DataInputStream in = new DataInputStream(call(handle, "openInputStream"))) {
            Object metadata = call(flinkClass("runtime.checkpoint.Checkpoints"),
                    "loadCheckpointMetadata", in, loader, call(location, "getExternalPointer"));
            Object properties = call(metadata, "getCheckpointProperties");
            Object type = properties == null ? null : call(properties, "getCheckpointType");
            boolean stopsJob = type != null
                    && Reflect.<Boolean>call(type, "isSavepoint")
                    && Reflect.<Boolean>call(type, "isSynchronous");
            return new Snapshot(path, Reflect.<Long>call(metadata, "getCheckpointId"), stopsJob,
                    list(metadata, "getOperatorStates"));
        }
    }

    Set<String> operatorIds() {
        return operators.keySet();
    }

    /** 0 for an operator that it does not list. */
    int maxParallelism(String operatorId) {
        Object state = operators.get(operatorId);
        return state == null ? 0 : Reflect.<Integer>call(state, "getMaxParallelism");
    }

    boolean has(String operatorId) {
        return operators.containsKey(operatorId);
    }

    /** Whether it had come to the end of its input. */
    boolean isFinished(String operatorId) {
        return has(operatorId)
                && Reflect.<Boolean>call(operators.get(operatorId), "isFullyFinished");
    }

    /** Of its own, and not only records in flight. */
    boolean hasState(String operatorId) {
        return has(operatorId)
                && (call(operators.get(operatorId), "getCoordinatorState") != null
                        || Stream.of("ManagedKeyed", "RawKeyed", "ManagedOperator", "RawOperator")
                                .anyMatch(kind -> !handles(operatorId, kind).isEmpty()));
    }

    /** An unaligned checkpoint stores the records before a chain with its first operator. */
    boolean hasInputInFlight(String operatorId) {
        return !handles(operatorId, "InputChannel").isEmpty();
    }

    /** And those behind a chain with its last one. */
    boolean hasOutputInFlight(String operatorId) {
        return !handles(operatorId, "ResultSubpartition").isEmpty();
    }

    private List<Object> handles(String operatorId, String kind) {
        List<Object> handles = new ArrayList<>();
        if (has(operatorId)) {
            list(operators.get(operatorId), "getStates")
                    .forEach(subtask -> handles.addAll(list(subtask, "get" + kind + "State")));
        }
        return handles;
    }

    Report describe(String operatorId) {
        Set<String> contents = new TreeSet<>();
        if (!handles(operatorId, "ManagedKeyed").isEmpty()) {
            contents.add("keyed state");
        }
        for (Object handle : handles(operatorId, "ManagedOperator")) {
            Map<String, ?> byName = call(handle, "getStateNameToPartitionOffsets");
            contents.addAll(byName.keySet());
        }
        return new Report()
                .put("id", operatorId)
                .put("name", nameOf(operators.get(operatorId)))
                .put("contents", String.join(", ", contents))
                .put("hasState", hasState(operatorId))
                .put("inFlight", hasInputInFlight(operatorId) || hasOutputInFlight(operatorId))
                .put("bytes", call(operators.get(operatorId), "getStateSize"))
                .put("maxParallelism", maxParallelism(operatorId));
    }

    /** Metadata has names only from Flink 2.0. */
    private static String nameOf(Object state) {
        return Reflect.has(state, "getOperatorName")
                ? Reflect.<Optional<String>>call(state, "getOperatorName").orElse(null)
                : null;
    }
}
