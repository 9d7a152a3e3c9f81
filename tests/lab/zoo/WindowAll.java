package zoo;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.ProcessAllWindowFunction;
import org.apache.flink.streaming.api.windowing.windows.GlobalWindow;
import org.apache.flink.util.Collector;

/** A global window, whose parallelism and max parallelism Flink itself sets to 1. */
public final class WindowAll {
    public static void main(String[] args) throws Exception {
        Parts parts = new Parts(args);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        Parts.count(parts.numbers(env).uid("numbers")).uid(parts.uid())
                .countWindowAll(7).process(new Release()).name("window").uid("window")
                .sinkTo(parts.files()).name("files").uid("files");
        env.execute("global window");
    }

    /** The lines wait in the window's state, so its loss shows as missing records. */
    private static final class Release
            extends ProcessAllWindowFunction<String, String, GlobalWindow> {
        private static final long serialVersionUID = 1L;

        @Override
        public void process(Context context, Iterable<String> lines, Collector<String> out) {
            lines.forEach(out::collect);
        }
    }
}
