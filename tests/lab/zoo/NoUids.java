package zoo;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * No operator has a uid. The job has two chains at parallelism 1 and five at any other, and Flink
 * derives the operators' ids from the chains.
 */
public final class NoUids {
    public static void main(String[] args) throws Exception {
        Parts parts = new Parts(args);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        Parts.count(parts.numbers(env).map(n -> n, Types.LONG).name("parse"))
                .map(new Single()).name("single").setParallelism(1)
                .map(String::strip, Types.STRING).name("format")
                .sinkTo(parts.files()).name("files");
        env.execute("no uids");
    }
}
