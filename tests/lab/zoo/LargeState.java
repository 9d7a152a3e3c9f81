package zoo;

import java.util.Arrays;
import java.util.Random;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** Keeps as many megabytes of keyed state as it is told; more than fit a heap in the lab. */
public final class LargeState {
    public static void main(String[] args) throws Exception {
        Parts parts = new Parts(args);
        Configuration settings = new Configuration();
        if (parts.option("backend") != null) {
            settings.setString("state.backend.type", parts.option("backend"));
        }
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.getExecutionEnvironment(settings);
        long blocks = (parts.number("megabytes", 256) << 20) / Ballast.BLOCK_BYTES / Parts.KEYS;
        if (blocks < 1) {
            throw new IllegalArgumentException("megabytes must be at least 1");
        }
        parts.numbers(env).uid("numbers")
                .keyBy(Parts::key, Types.LONG)
                .process(new Ballast(blocks)).name("count").uid(parts.uid())
                .sinkTo(parts.files()).name("files").uid("files");
        env.execute("large state");
    }

    /**
     * A key's first number stores its blocks, which do not compress. Each number reads one back,
     * and gets a wrong count unless that is intact.
     */
    private static final class Ballast extends KeyedProcessFunction<Long, Long, String> {
        private static final long serialVersionUID = 1L;
        private static final int BLOCK_BYTES = 16 << 10;

        private final long blocksPerKey;

        Ballast(long blocksPerKey) {
            this.blocksPerKey = blocksPerKey;
        }

        @Override
        public void processElement(Long n, Context context, Collector<String> out)
                throws Exception {
            MapState<Long, byte[]> blocks = getRuntimeContext().getMapState(
                    new MapStateDescriptor<>("blocks", Types.LONG,
                            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO));
            long count = Parts.add(getRuntimeContext(), "seen", 1);
            for (long index = 0; count == 1 && index < blocksPerKey; index++) {
                blocks.put(index, block(n, index));
            }
            long sample = new Random(n).nextLong(blocksPerKey);
            boolean intact = Arrays.equals(blocks.get(sample), block(n, sample));
            out.collect(Parts.line(n, intact ? count : -count));
        }

        private static byte[] block(long n, long index) {
            byte[] bytes = new byte[BLOCK_BYTES];
            new Random(index * Parts.KEYS + Parts.key(n)).nextBytes(bytes);
            return bytes;
        }
    }
}
