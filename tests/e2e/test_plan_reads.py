"""What a plan says of the ConfigMaps and Secrets that a job reads."""

import base64
import json

import pytest

from harness.program import flinksync
from harness.reads import config_map, secret, template
from harness.work_tree import WorkTree

SQL_IN_A_CONFIG_MAP = """\
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata: {name: orders, namespace: shop}
spec:
  image: flink:1.20
  flinkVersion: v1_20
  flinkConfiguration:
    execution.checkpointing.interval: 30s
    state.checkpoints.dir: s3://example-bucket/checkpoints
    state.savepoints.dir: s3://example-bucket/savepoints
  job:
    parallelism: 2
    jarURI: local:///opt/flink/usrlib/sql-runner.jar
    upgradeMode: savepoint
    args: [/sql/job.sql]
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          volumeMounts: [{name: sql, mountPath: /sql}]
      volumes: [{name: sql, configMap: {name: orders-sql}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: orders-sql, namespace: shop}
data:
  job.sql: INSERT INTO large SELECT * FROM orders WHERE total > 100;
"""


def main_container(**fields):
    return {"podTemplate": {"spec": {"containers": [{"name": "flink-main-container"} | fields]}}}


def volume(**source):
    return {"podTemplate": {"spec": {"volumes": [{"name": "files"} | source]}}}


def other_container(role, field):
    container = {"name": "helper", "image": "busybox", "envFrom": [{"secretRef": {"name": "db"}}]}
    return {role: {"podTemplate": {"spec": {field: [container]}}}}


DB_KEY = {"secretKeyRef": {"name": "db", "key": "word"}}
RULES_KEY = {"configMapKeyRef": {"name": "rules", "key": "a", "optional": True}}
RULES_VOLUME = volume(configMap={"name": "rules"})
DB_VOLUME = volume(secret={"secretName": "db"})
WAYS_TO_READ = {
    "volume": RULES_VOLUME,
    "secret volume": DB_VOLUME,
    "projected": volume(projected={"sources": [{"secret": {"name": "db"}}]}),
    "env": main_container(env=[{"name": "A", "valueFrom": DB_KEY}]),
    "optional env": main_container(env=[{"name": "A", "valueFrom": RULES_KEY}]),
    "envFrom": main_container(envFrom=[{"configMapRef": {"name": "rules"}}]),
    "sidecar": other_container("taskManager", "containers"),
    "init container": other_container("jobManager", "initContainers"),
    "setting": {"flinkConfigurationFrom": {"s3.secret-key": DB_KEY}},
    "Flink's key": {"flinkConfiguration": {"kubernetes.secrets": "db:/db"}},
}


def cluster(name="orders", **changes):
    spec = {
        "image": "flink:2.1",
        "flinkVersion": "2.1",
        "storage": "s3://bucket",
        "job": {"jarURI": f"local:///opt/flink/usrlib/{name}.jar"},
    }
    header = {"apiVersion": "flinksync.dev/v1", "kind": "FlinkCluster"}
    return header | {"metadata": {"name": name, "namespace": "shop"}, "spec": spec | changes}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture
def tree(tmp_path):
    return WorkTree(tmp_path)


def action(tree):
    return tree.clusters().get("orders", {}).get("action", "none")


def every_form(tree):
    return tree.plan("--diff").stdout + tree.markdown() + tree.plan("-o", "json").stdout


def test_changed_sql_in_a_config_map_is_an_upgrade_with_a_diff(tree):
    tree.commit(orders=SQL_IN_A_CONFIG_MAP)
    tree.write(orders=SQL_IN_A_CONFIG_MAP.replace("100", "200"))
    orders = tree.clusters()["orders"]
    assert (orders["action"], orders["reasons"]) == ("upgrade", ["ConfigMap orders-sql changes"])
    assert orders["diff"] == (
        "--- ConfigMap orders-sql: job.sql\n+++ ConfigMap orders-sql: job.sql\n@@ -1,1 +1,1 @@\n"
        "-INSERT INTO large SELECT * FROM orders WHERE total > 100;\n"
        "+INSERT INTO large SELECT * FROM orders WHERE total > 200;\n"
    )


def test_another_way_to_save_the_file_changes_nothing(tree):
    text = SQL_IN_A_CONFIG_MAP.replace("job.sql: INSERT", "job.sql: |\n    -- Größe\n    INSERT")
    tree.commit(orders=text)
    tree.write(orders="\ufeff" + text.replace("\n", "\r\n"))
    assert action(tree) == "none"


@pytest.mark.parametrize("way", WAYS_TO_READ)
def test_each_way_to_read_counts(tree, way):
    tree.commit(
        orders=cluster(**WAYS_TO_READ[way]),
        other=cluster("other"),
        rules=config_map("shop", a="1"),
        db=secret("shop", word="hunter-1"),
    )
    tree.write(rules=config_map("shop", a="2"), db=secret("shop", word="hunter-2"))
    changed = {name for name, each in tree.clusters().items() if each["action"] != "none"}
    assert (changed, action(tree)) == ({"orders"}, "upgrade")
    shown = every_form(tree)
    assert "hunter" not in shown
    assert encoded("hunter") not in shown


def test_a_pull_secret_and_another_namespaces_object_restart_nothing(tree):
    pod = {"imagePullSecrets": [{"name": "db"}]} | RULES_VOLUME["podTemplate"]["spec"]
    orders = cluster(podTemplate={"spec": pod})
    tree.commit(orders=orders, rules=config_map("lab", a="1"), db=secret("shop", word="1"))
    tree.write(rules=config_map("lab", a="2"), db=secret("shop", word="2"))
    assert action(tree) == "none"


def test_only_what_the_pods_get_counts(tree):
    sources = [{"secret": {"name": "db"}}, {"configMap": {"name": "rules"}}]
    tree.commit(
        orders=cluster(**volume(projected={"sources": sources})),
        rules=config_map("shop", a="1", b="true"),
        db=secret("shop", word="hunter-1"),
    )
    rules = config_map("shop", b=True, a=1) | {"immutable": True}
    rules["metadata"]["labels"] = {"team": "data"}
    db = secret("shop") | {"data": {"word": encoded("hunter-1") + "\n"}}
    tree.write(rules=rules, db=db)
    assert action(tree) == "none"


def test_passwords_and_binary_files_are_named_and_not_shown(tree):
    def rules(word):
        files = {"app.properties": f"user=app\npassword={word}\n", "API_TOKEN": word}
        return config_map("shop", **files) | {"binaryData": {"store.jks": encoded(word)}}

    tree.commit(orders=cluster(**RULES_VOLUME), rules=rules("hunter-1"))
    tree.write(rules=rules("hunter-2"))
    diff = tree.clusters()["orders"]["diff"]
    assert diff.count("it changes in a value that is masked") == 2
    assert "+++ ConfigMap rules: store.jks\n@@ binary data changes @@" in diff
    assert "hunter" not in every_form(tree)
    assert encoded("hunter") not in every_form(tree)


def test_a_generated_name_is_followed_to_its_successor(tree):
    def files(name, text):
        return {
            "orders": cluster(**volume(configMap={"name": name})),
            "rules": config_map("shop", name, a=text),
        }

    tree.commit(**files("rules-7h5k8m2c9d", "old"))
    tree.write(**files("rules-b2g4t6f8hk", "new"))
    assert "-old\n+new\n" in tree.clusters()["orders"]["diff"]


def test_an_encrypted_secret_is_judged_by_its_ciphertext_and_the_plan_says_so(tree):
    def db(ciphertext, mac):
        return secret("shop", word=f"ENC[AES256_GCM,data:{ciphertext}]") | {"sops": {"mac": mac}}

    tree.commit(orders=cluster(**DB_VOLUME), db=db("AAAA", "1"))
    tree.write(db=db("AAAA", "2"))
    assert action(tree) == "none"
    tree.write(db=db("BBBB", "2"))
    orders = tree.clusters()["orders"]
    assert (orders["action"], orders["reasons"]) == ("upgrade", ["Secret db changes"])
    assert "if it was only encrypted again" in json.dumps(orders["assumptions"])


def test_opting_out_restarts_the_job_once(tree):
    def rules(text):
        reloaded = config_map("shop", a=text)
        reloaded["metadata"]["annotations"] = {"flinksync.dev/restart": "false"}
        return reloaded

    tree.commit(orders=cluster(**RULES_VOLUME), rules=config_map("shop", a="1"))
    tree.write(rules=rules("1"))
    assert action(tree) == "upgrade"
    tree.commit()
    assert "rules-copy" not in flinksync("render", tree.folder).stdout
    tree.write(rules=rules("2"))
    assert action(tree) == "none"


def test_a_change_to_a_templates_object_is_an_upgrade_if_the_pods_read_it(tree):
    tree.commit(
        orders=cluster(template="extras", **RULES_VOLUME),
        other=cluster("other", template="extras"),
        template=template(config_map("shop", a="old")),
    )
    tree.write(template=template(config_map("shop", a="new")))
    planned = tree.clusters()
    assert (planned["orders"]["action"], planned["other"]["action"]) == ("upgrade", "update")
    assert planned["orders"]["diff"].count("new") == 1


def test_nothing_is_copied_under_objects_none(tree):
    defaults = {"apiVersion": "flinksync.dev/v1", "kind": "FlinkDefaults", "objects": "none"}
    tree.commit(
        defaults=defaults | {"spec": {}},
        orders=cluster(**RULES_VOLUME),
        rules=config_map("shop", a="1"),
        other=cluster("other", template="extras", **volume(configMap={"name": "own"})),
        template=template(config_map("shop", "own", a="1")),
    )
    assert "-copy-" not in flinksync("render", tree.folder).stdout
    tree.write(rules=config_map("shop", a="2"))
    assert action(tree) == "none"


def test_an_object_that_enters_git_is_an_upgrade_and_one_that_leaves_is_not(tree):
    tree.commit(orders=cluster(**WAYS_TO_READ["optional env"]))
    tree.write(rules=config_map("shop", a="1"))
    assert action(tree) == "upgrade"
    tree.commit()
    tree.write(rules=None)
    assert action(tree) == "update"


def test_a_broken_file_is_an_error_and_restarts_nothing(tree):
    tree.commit(orders=cluster(**RULES_VOLUME), rules=config_map("shop", a="1"))
    tree.write(rules="apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rules\ndata: {a: b}\n")
    assert tree.clusters(status=1).get("orders", {}).get("action", "none") == "none"
