package zoo;

import java.util.Arrays;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.filesystem.OutputFileConfig;
import org.apache.flink.streaming.api.functions.sink.filesystem.rollingpolicies.OnCheckpointRollingPolicy;
import org.apache.flink.util.Collector;

/** What the zoo's jobs share with the Ledger: its arguments, its input and its output. */
final class Parts {
    static final int KEYS = 64;
    private static final int RECORDS_PER_SECOND = 50;

    private final String[] args;

    Parts(String[] args) {
        if (args.length < 3) {
            throw new IllegalArgumentException("expected an output folder, a uid and a tag");
        }
        this.args = args;
    }

    String output() {
        return args[0];
    }

    String uid() {
        return args[1];
    }

    String tag() {
        return args[2];
    }

    /** The value of a name=value word after the third argument, or null. */
    String option(String name) {
        return Arrays.stream(args)
                .skip(3)
                .filter(word -> word.startsWith(name + "="))
                .map(word -> word.substring(name.length() + 1))
                .findFirst()
                .orElse(null);
    }

    long number(String name, long otherwise) {
        String value = option(name);
        return value == null ? otherwise : Long.parseLong(value);
    }

    /** Emits 0, 1, 2, ... from one subtask. */
    SingleOutputStreamOperator<Long> numbers(StreamExecutionEnvironment env) {
        DataGeneratorSource<Long> source = new DataGeneratorSource<>(
                n -> n,
                number("records", Long.MAX_VALUE),
                RateLimiterStrategy.perSecond(RECORDS_PER_SECOND),
                Types.LONG);
        return env.fromSource(source, WatermarkStrategy.noWatermarks(), "numbers")
                .setParallelism(1);
    }

    FileSink<String> files() {
        return FileSink.forRowFormat(new Path(output()), new SimpleStringEncoder<String>())
                .withOutputFileConfig(
                        OutputFileConfig.builder().withPartPrefix("part-" + tag()).build())
                .withRollingPolicy(OnCheckpointRollingPolicy.build())
                .build();
    }

    static SingleOutputStreamOperator<String> count(DataStream<Long> numbers) {
        return numbers.keyBy(Parts::key, Types.LONG).process(new Count()).name("count");
    }

    static long key(long n) {
        return n % KEYS;
    }

    static String line(long n, long count) {
        return n + " " + count + " " + System.currentTimeMillis();
    }

    /** Adds to the current key's sum of that name, and returns the result. */
    static long add(RuntimeContext runtime, String name, long amount) throws Exception {
        ValueState<Long> state = runtime.getState(new ValueStateDescriptor<>(name, Types.LONG));
        Long before = state.value();
        long sum = (before == null ? 0 : before) + amount;
        state.update(sum);
        return sum;
    }

    private static final class Count extends KeyedProcessFunction<Long, Long, String> {
        private static final long serialVersionUID = 1L;

        @Override
        public void processElement(Long n, Context context, Collector<String> out)
                throws Exception {
            out.collect(line(n, add(getRuntimeContext(), "seen", 1)));
        }
    }
}
