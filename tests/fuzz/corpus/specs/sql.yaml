apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata: {name: counts}
spec:
  image: flink:2.1
  flinkVersion: "2.1"
  storage: s3://bucket/flink
  podTemplate: {spec: {containers: [{name: flink-main-container, envFrom: [{secretRef: {name: a}}]}]}}
  job:
    expandVariables: [P]
    sql: |
      SET 'a' = 'it''s'; SET b=s3://c; -- d
      CREATE TABLE `a;` (k INT) WITH ('password' = '$(P)', 'b' = '${{ c }}'); /* e */
      EXECUTE STATEMENT SET BEGIN
      INSERT INTO a SELECT E'\'' FROM b /*+ OPTIONS('a' = '*/') */; // f
      END;
