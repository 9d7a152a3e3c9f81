package zoo;

import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.KeyedCoProcessFunction;
import org.apache.flink.util.Collector;

/** A bounded input gives each key its step and finishes, while the main input runs on. */
public final class SideInput {
    public static void main(String[] args) throws Exception {
        Parts parts = new Parts(args);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        DataStream<Long> steps = env.fromSequence(0, Parts.KEYS - 1).name("steps").uid("steps");
        parts.numbers(env).uid("numbers")
                .connect(steps)
                .keyBy(Parts::key, Parts::key, Types.LONG)
                .process(new CountInSteps()).name("count").uid(parts.uid())
                .sinkTo(parts.files()).name("files").uid("files");
        env.execute("side input");
    }

    /** If the side input is lost, numbers wait for ever; if it is read twice, the step is 2. */
    private static final class CountInSteps
            extends KeyedCoProcessFunction<Long, Long, Long, String> {
        private static final long serialVersionUID = 1L;

        @Override
        public void processElement1(Long n, Context context, Collector<String> out)
                throws Exception {
            waiting().add(n);
            release(Parts.add(getRuntimeContext(), "step", 0), out);
        }

        @Override
        public void processElement2(Long key, Context context, Collector<String> out)
                throws Exception {
            release(Parts.add(getRuntimeContext(), "step", 1), out);
        }

        private void release(long step, Collector<String> out) throws Exception {
            if (step == 0) {
                return;
            }
            for (long n : waiting().get()) {
                out.collect(Parts.line(n, Parts.add(getRuntimeContext(), "seen", step)));
            }
            waiting().clear();
        }

        private ListState<Long> waiting() {
            return getRuntimeContext()
                    .getListState(new ListStateDescriptor<>("waiting", Types.LONG));
        }
    }
}
