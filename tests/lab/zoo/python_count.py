"""The Ledger in PyFlink: python_count.py OUTPUT UID TAG [records=N]"""

# Only the image has PyFlink.
# mypy: disable-error-code="import", allow-subclassing-any

import sys
import time
from collections.abc import Iterator

from pyflink.common import Encoder, Row, Types
from pyflink.datastream import KeyedProcessFunction, RuntimeContext, StreamExecutionEnvironment
from pyflink.datastream.connectors.file_system import FileSink, OutputFileConfig, RollingPolicy
from pyflink.datastream.state import ValueStateDescriptor
from pyflink.table import StreamTableEnvironment

KEYS = 64
# The generator keeps all numbers that are still to come in its state. These last half an hour.
RECORDS = 90_000


class Count(KeyedProcessFunction):
    def open(self, runtime_context: RuntimeContext) -> None:
        self.seen = runtime_context.get_state(ValueStateDescriptor("seen", Types.LONG()))

    def process_element(self, value: Row, ctx: KeyedProcessFunction.Context) -> Iterator[str]:
        count = (self.seen.value() or 0) + 1
        self.seen.update(count)
        yield f"{value[0]} {count} {time.time_ns() // 1_000_000}"


def main() -> None:
    output, uid, tag, *words = sys.argv[1:]
    options = dict(word.split("=", 1) for word in words if "=" in word)
    records = int(options.get("records", RECORDS))

    env = StreamExecutionEnvironment.get_execution_environment()
    tables = StreamTableEnvironment.create(env)
    tables.execute_sql(f"""
        CREATE TABLE numbers (n BIGINT) WITH (
            'connector' = 'datagen',
            'scan.parallelism' = '1',
            'rows-per-second' = '50',
            'fields.n.kind' = 'sequence',
            'fields.n.start' = '0',
            'fields.n.end' = '{records - 1}')
    """)
    files = (
        FileSink.for_row_format(output, Encoder.simple_string_encoder())
        .with_output_file_config(OutputFileConfig.builder().with_part_prefix(f"part-{tag}").build())
        .with_rolling_policy(RollingPolicy.on_checkpoint_rolling_policy())
        .build()
    )
    numbers = tables.to_data_stream(tables.from_path("numbers"))
    keyed = numbers.key_by(lambda row: row[0] % KEYS, Types.LONG())
    lines = keyed.process(Count(), Types.STRING()).name("count").uid(uid)
    lines.sink_to(files).name("files").uid("files")
    env.execute("python")


if __name__ == "__main__":
    main()
