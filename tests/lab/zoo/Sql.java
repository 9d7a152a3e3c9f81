package zoo;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * Counts with an OVER aggregate into a table that has a partition for each tag. The planner puts
 * the partitions' committer at parallelism 1.
 */
public final class Sql {
    public static void main(String[] args) throws Exception {
        Parts parts = new Parts(args);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.createTemporaryView("input", parts.numbers(env).uid(parts.uid()),
                Schema.newBuilder().columnByExpression("arrival", "PROCTIME()").build());
        tables.createTemporarySystemFunction("MILLIS", Millis.class);
        insert(tables, "files", parts.output(), parts.tag());
        if (parts.option("second-job") != null) {
            insert(tables, "copies", parts.option("second-job"), parts.tag());
        }
    }

    private static void insert(StreamTableEnvironment tables, String table, String path,
            String tag) {
        tables.executeSql("""
                CREATE TABLE %s (n BIGINT, seen BIGINT, millis BIGINT, tag STRING)
                PARTITIONED BY (tag) WITH (
                    'connector' = 'filesystem',
                    'path' = '%s',
                    'format' = 'csv',
                    'csv.field-delimiter' = ' ',
                    'sink.rolling-policy.rollover-interval' = '500 ms',
                    'sink.rolling-policy.check-interval' = '500 ms',
                    'sink.partition-commit.policy.kind' = 'success-file')
                """.formatted(table, path));
        tables.executeSql("""
                INSERT INTO %s
                SELECT f0, COUNT(*) OVER (PARTITION BY MOD(f0, %d) ORDER BY arrival
                    ROWS UNBOUNDED PRECEDING), MILLIS(), '%s'
                FROM input
                """.formatted(table, Parts.KEYS, tag));
    }

    public static final class Millis extends ScalarFunction {
        private static final long serialVersionUID = 1L;

        public long eval() {
            return System.currentTimeMillis();
        }

        @Override
        public boolean isDeterministic() {
            return false;
        }
    }
}
