package zoo;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Two slot sharing groups that both follow the job, which so needs twice the slots. */
public final class TwoGroups {
    public static void main(String[] args) throws Exception {
        Parts parts = new Parts(args);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        DataStream<Long> parsed = parts.numbers(env).uid("numbers")
                .map(n -> n, Types.LONG).name("parse").uid("parse");
        Parts.count(parsed).uid(parts.uid()).slotSharingGroup("counting")
                .sinkTo(parts.files()).name("files").uid("files");
        env.execute("two groups");
    }
}
