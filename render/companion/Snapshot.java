package flinksync;

import static flinksync.Reflect.call;
import static flinksync.Reflect.flinkClass;
import static flinksync.Reflect.list;

import java.io.DataInputStream;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The metadata of a savepoint or checkpoint. It lists every operator, with state or without. */
final class Snapshot {
    static final Snapshot NONE = new Snapshot(null, Collections.emptyList());

    /** Reading one is left to whoever needs it, since the metadata can be large. */
    interface Source {
        Snapshot get() throws IOException;
    }

    final String path;
    /** Flink's OperatorStates, by operator id. */
    private final Map<String, Object> operators = new LinkedHashMap<>();

    private Snapshot(String path, Collection<Object> states) {
        this.path = path;
        states.forEach(state -> operators.put(call(state, "getOperatorID").toString(), state));
    }

    static Snapshot read(String path, ClassLoader loader) throws IOException {
        Class<?> storage = flinkClass("runtime.state.filesystem.AbstractFsCheckpointStorageAccess");
        Object location = call(storage, "resolveCheckpointPointer", path);
        Object handle = call(location, "getMetadataHandle");
        try (DataInputStream in = new DataInputStream(call(handle, "openInputStream"))) {
            Object metadata = call(flinkClass("runtime.checkpoint.Checkpoints"),
                    "loadCheckpointMetadata", in, loader, call(location, "getExternalPointer"));
            return new Snapshot(path, list(metadata, "getOperatorStates"));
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

    Report describe(String operatorId) {
        Object state = operators.get(operatorId);
        boolean hasState = call(state, "getCoordinatorState") != null;
        Set<String> contents = new TreeSet<>();
        for (Object subtask : list(state, "getStates")) {
            hasState |= Reflect.<Boolean>call(subtask, "hasState");
            if (!list(subtask, "getManagedKeyedState").isEmpty()) {
                contents.add("keyed state");
            }
            for (Object handle : list(subtask, "getManagedOperatorState")) {
                Map<String, ?> names = call(handle, "getStateNameToPartitionOffsets");
                contents.addAll(names.keySet());
            }
        }
        return new Report()
                .put("id", operatorId)
                .put("name", nameOf(state))
                .put("contents", String.join(", ", contents))
                .put("hasState", hasState)
                .put("bytes", call(state, "getStateSize"))
                .put("maxParallelism", maxParallelism(operatorId));
    }

    /** Metadata has names only from Flink 2.0. */
    private static String nameOf(Object state) {
        return Reflect.has(state, "getOperatorName")
                ? Reflect.<Optional<String>>call(state, "getOperatorName").orElse(null)
                : null;
    }
}
