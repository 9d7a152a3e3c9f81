package zoo;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A job whose code sets the parallelism of all its operators to 1. */
public final class PinnedJob {
    public static void main(String[] args) throws Exception {
        Parts parts = new Parts(args);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.setParallelism(1);
        Parts.count(parts.numbers(env).uid("numbers")).uid(parts.uid())
                .map(new Single()).name("single").uid("single")
                .sinkTo(parts.files()).name("files").uid("files");
        env.execute("pinned job");
    }
}
