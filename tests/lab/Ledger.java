import java.io.File;
import java.nio.file.Files;
import java.util.Arrays;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.filesystem.OutputFileConfig;
import org.apache.flink.streaming.api.functions.sink.filesystem.rollingpolicies.OnCheckpointRollingPolicy;
import org.apache.flink.util.Collector;

/**
 * Writes "n count millis" exactly once for n = 0, 1, 2, ...; count is keyed state and must be
 * n / 64 + 1. README.md lists the arguments.
 */
public class Ledger {
    private static final int KEYS = 64;
    private static final int RECORDS_PER_SECOND = 50;

    public static void main(String[] args) throws Exception {
        String echo = option(args, "echo");
        if (echo != null) {
            Files.writeString(new File(echo).toPath(), String.join("\0", args));
        }
        String exit = option(args, "exit");
        if (exit != null) {
            System.err.println("asked to exit");
            System.exit(Integer.parseInt(exit));
        }
        String earlierRun = option(args, "throw-on-run");
        if (earlierRun != null && !new File(earlierRun).createNewFile()) {
            throw new IllegalStateException("asked to throw when main() runs again");
        }
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        addPipeline(env, args[0], args);
        String secondOutput = option(args, "second-job");
        if (secondOutput == null) {
            env.execute("ledger");
            return;
        }
        env.executeAsync("ledger");
        addPipeline(env, secondOutput, args);
        env.executeAsync("second ledger");
    }

    private static void addPipeline(StreamExecutionEnvironment env, String output, String[] args) {
        String uid = args.length > 1 ? args[1] : "count";
        String prefix = args.length > 2 ? "part-" + args[2] : "part";
        String records = option(args, "records");
        DataGeneratorSource<Long> numbers = new DataGeneratorSource<>(
                n -> n,
                records == null ? Long.MAX_VALUE : Long.parseLong(records),
                RateLimiterStrategy.perSecond(RECORDS_PER_SECOND),
                Types.LONG);
        String sinkUid = option(args, "sink-uid");
        FileSink<String> files = FileSink
                .forRowFormat(new Path(output), new SimpleStringEncoder<String>())
                .withOutputFileConfig(OutputFileConfig.builder().withPartPrefix(prefix).build())
                .withRollingPolicy(OnCheckpointRollingPolicy.build())
                .build();

        env.fromSource(numbers, WatermarkStrategy.noWatermarks(), "numbers")
                .uid("numbers").setParallelism(1).setMaxParallelism(1)
                .keyBy(n -> n % KEYS, Types.LONG)
                .process(new Count(args)).uid(uid)
                .sinkTo(files).uid(sinkUid == null ? "out" : sinkUid);
    }

    /** The value of a name=value word after the third argument, or null. */
    private static String option(String[] args, String name) {
        return Arrays.stream(args)
                .skip(3)
                .filter(word -> word.startsWith(name + "="))
                .map(word -> word.substring(name.length() + 1))
                .findFirst()
                .orElse(null);
    }

    static class Count extends KeyedProcessFunction<Long, Long, String>
            implements CheckpointedFunction {
        private static final long serialVersionUID = 1L;

        private final String crashMarker;
        private final String failMarker;
        private final String stallMarker;
        private transient ValueState<Long> seen;

        Count(String[] args) {
            crashMarker = option(args, "crash-while");
            failMarker = option(args, "fail-while");
            stallMarker = option(args, "stall-while");
        }

        @Override
        public void initializeState(FunctionInitializationContext context) {
            seen = context.getKeyedStateStore()
                    .getState(new ValueStateDescriptor<>("seen", Types.LONG));
        }

        @Override
        public void processElement(Long n, Context context, Collector<String> out)
                throws Exception {
            failIfAsked();
            long count = (seen.value() == null ? 0 : seen.value()) + 1;
            seen.update(count);
            out.collect(n + " " + count + " " + System.currentTimeMillis());
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            failIfAsked();
            while (exists(stallMarker)) {
                Thread.sleep(50);
            }
        }

        private void failIfAsked() {
            if (exists(failMarker)) {
                throw new SuppressRestartsException(new IllegalStateException("asked to fail"));
            }
            if (exists(crashMarker)) {
                throw new IllegalStateException("asked to crash");
            }
        }

        private static boolean exists(String marker) {
            return marker != null && new File(marker).exists();
        }
    }
}
