package zoo;

import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** An operator at parallelism 1 between two that follow the job. */
public final class Pinned {
    public static void main(String[] args) throws Exception {
        Parts parts = new Parts(args);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        SingleOutputStreamOperator<String> single = Parts
                .count(parts.numbers(env).uid("numbers")).uid(parts.uid())
                .map(new Single()).name("single").uid("single").setParallelism(1);
        if (parts.option("max-parallelism") != null) {
            single.setMaxParallelism(Integer.parseInt(parts.option("max-parallelism")));
        }
        single.sinkTo(parts.files()).name("files").uid("files");
        env.execute("pinned");
    }
}
