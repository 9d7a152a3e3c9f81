#!/bin/bash
# Runs the companion's preflight with a JobManager's class path, options and environment.
# Usage: preflight.sh ARGUMENT...; they are those of Flink's standalone-job.
folder=${BASH_SOURCE[0]%/*}
# The second keeps Flink's script from looking for the first beside this one.
export FLINK_HOME=${FLINK_HOME:-/opt/flink} _FLINK_HOME_DETERMINED=yes
# shellcheck source=/dev/null
. "$FLINK_HOME/bin/config.sh"
options=$(eval echo "$FLINK_ENV_JAVA_OPTS" "$FLINK_ENV_JAVA_OPTS_JM")
# shellcheck disable=SC2086 # Flink splits its options in the same way.
exec "$JAVA_RUN" -XX:TieredStopAtLevel=1 -XX:MaxRAMPercentage=60.0 $JVM_ARGS $options \
    -classpath "$(constructFlinkClassPath):$INTERNAL_HADOOP_CLASSPATHS:$folder/flinksync-companion.jar" \
    flinksync.Preflight "$folder/flinksync-preflight.txt" --configDir "$FLINK_CONF_DIR" "$@"
