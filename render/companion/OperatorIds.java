package flinksync;

import static flinksync.Reflect.call;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The ids under which operators find their state. Without a uid, Flink hashes an operator's place
 * in a walk through the graph, the ids of its inputs, and how many of its outputs are chained. The
 * last depends on parallelism, so the same jar can get other ids than its snapshot has.
 */
final class OperatorIds {
    private final Collection<Operator> operators;
    private final Object graph;
    private final Map<Operator, byte[]> ids = new HashMap<>();

    /** The ids that Flink gives the graph as it is now. */
    OperatorIds(Object graph, Collection<Operator> operators) {
        this.graph = graph;
        this.operators = operators;
        Map<Integer, byte[]> byNumber =
                call(Reflect.construct("streaming.api.graph.StreamGraphHasherV2"),
                        "traverseStreamGraphAndGenerateHashes", graph);
        Operator.forgetChains(graph);
        operators.forEach(each -> ids.put(each, byNumber.get(call(each.node, "getId"))));
    }

    static String ofUid(String uid) {
        return hex(Murmur.hash(uid.getBytes(StandardCharsets.UTF_8)));
    }

    String of(Operator operator) {
        return hex(ids.get(operator));
    }

    /**
     * Takes the ids that the graph had at the parallelism that wrote `snapshot`. Only the edges
     * that `mayDiffer` are tried the other way. Unless the snapshot has the id of every operator,
     * it is of another graph, where the same place may be another operator's; then nothing changes.
     */
    void match(Snapshot snapshot, Predicate<Operator.Edge> mayDiffer) {
        Map<Operator, byte[]> flinks = new HashMap<>(ids);
        ids.clear();
        Queue<Operator> queue = new ArrayDeque<>();
        operators.stream().filter(each -> each.inputs.isEmpty()).forEach(queue::add);
        Set<Operator> queued = new HashSet<>(queue);
        // This is Flink's walk: an operator without a uid waits until its inputs have their ids.
        for (Operator operator = queue.poll(); operator != null; operator = queue.poll()) {
            if (operator.uid != null) {
                ids.put(operator, flinks.get(operator));
            } else if (operator.inputs.stream().allMatch(edge -> ids.containsKey(edge.from))) {
                ids.put(operator, choose(operator, flinks, snapshot, mayDiffer));
            } else {
                queued.remove(operator);
                continue;
            }
            operator.outputs.stream().map(edge -> edge.to).filter(queued::add).forEach(queue::add);
        }
        if (operators.stream().anyMatch(each -> each.uid == null && !snapshot.has(of(each)))) {
            ids.putAll(flinks);
        }
    }

    private byte[] choose(Operator operator, Map<Operator, byte[]> flinks, Snapshot snapshot,
            Predicate<Operator.Edge> mayDiffer) {
        long chained = operator.outputs.stream().filter(Operator.Edge::isChained).count();
        if (!hex(generate(operator, chained, flinks)).equals(hex(flinks.get(operator)))) {
            throw new Reflect.UnknownFlink("known way to make operator ids");
        }
        long least = operator.outputs.stream()
                .filter(mayDiffer.negate().and(Operator.Edge::isChained))
                .count();
        long most = least + operator.outputs.stream().filter(mayDiffer).count();
        for (long count = least; count <= most; count++) {
            byte[] id = generate(operator, count, ids);
            if (snapshot.has(hex(id))) {
                return id;
            }
        }
        return generate(operator, chained, ids);
    }

    private byte[] generate(Operator operator, long chainedOutputs, Map<Operator, byte[]> inputs) {
        ByteBuffer place = ByteBuffer.allocate(Integer.BYTES * (1 + (int) chainedOutputs));
        while (place.hasRemaining()) {
            place.order(ByteOrder.LITTLE_ENDIAN).putInt(ids.size());
        }
        byte[] id = Murmur.hash(place.array());
        for (Operator.Edge edge : operator.inputs) {
            byte[] input = inputs.get(edge.from);
            for (int i = 0; i < id.length; i++) {
                id[i] = (byte) (id[i] * 37 ^ input[i]);
            }
        }
        return id;
    }

    /**
     * Has Flink give the graph these ids, however it is chained by now. The only way is a uid that
     * hashes to the id. A uid hash would not do: Flink does not restore a coordinator by it, so a
     * source would forget which splits it has handed out.
     */
    void impose() {
        OperatorIds flinks = new OperatorIds(graph, operators);
        if (operators.stream().allMatch(each -> of(each).equals(flinks.of(each)))) {
            return;
        }
        for (Operator operator : operators) {
            if (operator.uid == null) {
                byte[] uid = Murmur.asciiTextWithHash(ids.get(operator));
                call(operator.node, "setTransformationUID",
                        new String(uid, StandardCharsets.US_ASCII));
            }
        }
    }

    private static String hex(byte[] id) {
        return String.format("%032x", new BigInteger(1, id));
    }
}
