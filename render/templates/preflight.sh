#!/bin/bash
# Runs the companion's preflight with a JobManager's class path, options and environment; or under
# the name flinksync-submitter.sh, a session job's submitter; or as flinksync-handshake.sh, the
# other end of the agent's trial of TLS.
# Usage: preflight.sh ARGUMENT...; they are those of Flink's standalone-job.
folder=${BASH_SOURCE[0]%/*}
main=(flinksync.Preflight "$folder/flinksync-preflight.txt")
if [[ ${BASH_SOURCE[0]} == *-submitter.sh ]]; then
    main=(-Dlog.file=/flinksync/run/submitter.log
        "-Dlog4j.configurationFile=file:$folder/log4j-console.properties"
        "-Dlogback.configurationFile=file:$folder/logback-console.xml" flinksync.Submitter)
fi
# The second keeps Flink's script from looking for the first beside this one.
export FLINK_HOME=${FLINK_HOME:-/opt/flink} _FLINK_HOME_DETERMINED=yes
# shellcheck source=/dev/null
. "$FLINK_HOME/bin/config.sh"
options=$(eval echo "$FLINK_ENV_JAVA_OPTS" "$FLINK_ENV_JAVA_OPTS_JM")
if [[ ${BASH_SOURCE[0]} == *-handshake.sh ]]; then
    # It runs beside preflight, so it must not take the ports and the memory that options ask for.
    main=(-Xmx64m flinksync.Handshake)
    options=$(tr ' ' '\n' <<<"$JAVA_TOOL_OPTIONS $JVM_ARGS $options" |
        grep -E '^-D(java\.security|javax\.net|jdk)\.')
    unset JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS JVM_ARGS
fi
# shellcheck disable=SC2086 # Flink splits its options in the same way.
exec "$JAVA_RUN" -XX:TieredStopAtLevel=1 -XX:MaxRAMPercentage=60.0 $JVM_ARGS $options \
    -classpath "$(constructFlinkClassPath):$INTERNAL_HADOOP_CLASSPATHS:$folder/flinksync-companion.jar" \
    "${main[@]}" --configDir "$FLINK_CONF_DIR" "$@"
