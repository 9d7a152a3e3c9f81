"""Which objects beside the specs are managed, and what a plan from Git says of them."""

import json

import jsonschema
import pytest
import yaml

from harness.objects import binding, claim, defaults, document, role, service, stream, volumes
from harness.program import flinksync
from harness.suspended import suspended
from harness.work_tree import WorkTree

USES = volumes(
    configMap={"name": "rules"},
    secret={"secretName": "keys"},
    persistentVolumeClaim={"claimName": "state"},
)


def orders(name="orders", **changes):
    return suspended("shop", name, **changes)


def rules(text="a\nb\n"):
    return document("ConfigMap", "rules", "shop", data={"rules.txt": text})


def keys(value="hunter2-hunter2"):
    return document("Secret", "keys", "shop", stringData={"colour": value})


@pytest.fixture
def tree(tmp_path):
    tree = WorkTree(tmp_path)
    tree.commit(other=orders("other"))
    return tree


def planned(tree, status=0):
    listed = tree.plan("-o", "json", status=status).json()["objects"]
    return {f"{each['kind']}/{each['name']}": each for each in listed}


def states(tree):
    return {name: each["state"] for name, each in planned(tree).items()}


def test_by_default_only_what_a_spec_needs_is_applied(tree):
    account = document("ServiceAccount", "orders", "shop", imagePullSecrets=[{"name": "pull"}])
    needed = [
        *(document("Namespace", "shop", None), account, rules(), keys(), claim("state", "shop")),
        *(role("ha", "shop"), binding("ha", "shop", "orders"), document("Secret", "pull", "shop")),
    ]
    others = [
        *(service("metrics", "shop"), document("Namespace", "lab", None)),
        *(role("admin", "shop"), binding("admin", "shop", "someone")),
        *(document("ConfigMap", "rules", "lab"), binding("ha", "lab", "orders")),
    ]
    tree.commit(other=None)
    tree.write(
        orders=orders(serviceAccount="orders", podTemplate=USES),
        beside=stream(*needed, *others),
    )

    assert states(tree) == {f"{d['kind']}/{d['metadata']['name']}": "create" for d in needed}


def test_rights_bound_to_the_rendered_account_are_needed_too(tree):
    tree.write(rights=stream(role("extra", "shop"), binding("extra", "shop", "other-flink")))

    assert set(planned(tree)) == {"Role/extra", "RoleBinding/extra"}


def test_the_account_flink_is_implied_unless_git_has_it_or_says_none(tree):
    tree.write(orders=orders(serviceAccount="flink"))
    implied = planned(tree)
    assert set(implied) == {
        *("ServiceAccount/flink", "Role/flinksync-flink-ha", "RoleBinding/flinksync-flink-ha")
    }
    assert "configmaps" in implied["Role/flinksync-flink-ha"]["diff"]

    tree.write(account=document("ServiceAccount", "flink", "shop"))
    assert set(planned(tree)) == {"ServiceAccount/flink"}

    tree.write(account=None, defaults=defaults("none"))
    assert planned(tree) == {}


def test_the_nearest_defaults_choose_and_other_tools_documents_never_count(tree):
    hook = document("Pod", "test", "shop", metadata={"annotations": {"helm.sh/hook": "test"}})
    snapshot = document("FlinkStateSnapshot", "s", "shop", apiVersion="flink.apache.org/v1beta1")
    tree.write(defaults=defaults("all"), beside=stream(service("a", "shop"), hook, snapshot))
    for folder, policy in (("deep", None), ("off", "none"), ("back", "needed")):
        (tree.folder / "prod" / folder).mkdir()
        documents = [service(folder, "shop"), *([defaults(policy)] if policy else [])]
        (tree.folder / "prod" / folder / "all.yaml").write_text(stream(*documents))
    (tree.folder / "outside.yaml").write_text(stream(service("outside", "shop")))

    assert set(planned(tree)) == {"Service/a", "Service/deep"}


@pytest.mark.parametrize("value", ["All", True, None, ["all"]])
def test_another_value_of_objects_is_an_error_and_applies_nothing(tree, value):
    tree.write(defaults=defaults(value), a=service("a", "shop"))
    schema = flinksync("schema").json()

    result = flinksync("validate", tree.folder, status=1)

    assert "defaults.yaml:3:" in result.stderr or "defaults.yaml:4:" in result.stderr
    assert "objects must be needed, all or none" in result.stderr
    assert planned(tree, status=1) == {}
    jsonschema.validate(defaults("all"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(defaults(value), schema)


def test_an_object_may_stand_twice_only_with_the_same_content(tree):
    tree.write(defaults=defaults("all"), a=service("a", "shop"), b=service("a", "shop"))
    assert len(tree.plan("-o", "json").json()["objects"]) == 1

    tree.write(b=service("a", "shop", port=1))
    message = flinksync("validate", ".", cwd=tree.folder, status=1).stderr
    assert "prod/b.yaml:1:1" in message
    assert "Service a is also at prod/a.yaml:1:1, with other content" in message

    tree.write(defaults=None)
    flinksync("validate", tree.folder)


def test_a_name_that_is_missing_or_would_leave_its_url_is_an_error(tree):
    tree.write(defaults=defaults("all"), a=service("..", "shop"), b=service("b", "../x"))
    tree.write(c=service("", "shop"))

    message = flinksync("validate", tree.folder, status=1).stderr

    assert '".." cannot be the name of a Service' in message
    assert '"../x" cannot be a namespace' in message
    assert "this Service needs metadata.name" in message


def test_what_a_cluster_renders_itself_is_left_to_it(tree):
    tree.write(defaults=defaults("all"), a=service("other-rest", "shop"))

    assert planned(tree) == {}


def test_a_plan_shows_a_diff_but_says_of_a_secret_only_that_it_changes(tree):
    tree.commit(defaults=defaults("all"), rules=rules(), keys=keys())
    tree.write(rules=rules("a\n```\n@all\n"), keys=keys("swordfish-swordfish"))

    objects = planned(tree)
    assert (objects["Secret/keys"]["state"], objects["Secret/keys"]["diff"]) == ("update", "")
    assert "\n-    b\n" in objects["ConfigMap/rules"]["diff"]
    assert "````diff\n" in tree.markdown()
    for text in (tree.plan("--diff").stdout, tree.markdown(), json.dumps(objects)):
        assert "keys" in text
        assert not [word for word in ("hunter2", "swordfish", "c3dvcmRm", "colour") if word in text]
    assert "Plan: no cluster changes, 2 objects to update." in tree.plan().stdout


def test_another_spelling_of_the_same_object_is_no_change(tree):
    tree.commit(defaults=defaults("all"), rules=rules("8080"), keys=keys("abc"))
    exported = rules(8080) | {"status": {}}
    exported["metadata"] |= {"uid": "1", "resourceVersion": "7"}
    text = "\ufeff" + yaml.dump(exported).replace("\n", "\r\n")
    tree.write(rules=text, keys=document("Secret", "keys", "shop", data={"colour": "YW\nJj\n"}))

    assert planned(tree) == {}


def test_a_plan_tells_what_becomes_of_each_object_that_leaves_git(tree):
    protected = service("protected", "shop")
    protected["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    leaving = stream(service("a", "shop"), protected, claim("old", "shop"), rules())
    user = orders(podTemplate=volumes(configMap={"name": "rules"}))
    tree.commit(defaults=defaults("all"), orders=user, leaving=leaving)
    tree.write(leaving=None)

    objects = planned(tree, status=None)

    assert {name: each["state"] for name, each in objects.items()} == {
        "Service/a": "delete",
        "Service/protected": "awaitsPrune",
        "PersistentVolumeClaim/old": "awaitsPrune",
        "ConfigMap/rules": "kept",
    }
    command = "flinksync prune old --kind PersistentVolumeClaim -n shop"
    assert command in objects["PersistentVolumeClaim/old"]["message"]

    tree.write(broken="kind: FlinkCluster\n  : [")
    assert planned(tree, status=1) == {}


def test_only_flags_grant_rights_on_secrets_and_namespaces():
    def install(*flags, status=0):
        source = ("--repo", "https://git.example.com/a/b.git", "--image", "flinksync:1")
        return flinksync("install", *source, *flags, status=status)

    def verbs(resource, *flags):
        documents = yaml.safe_load_all(install(*flags).stdout)
        found = [rule for each in documents for rule in each.get("rules", [])]
        return {verb for rule in found if resource in rule["resources"] for verb in rule["verbs"]}

    assert verbs("secrets", "--manage-namespaces") == set()
    assert verbs("namespaces", "--manage-secrets") == set()
    assert "create" in verbs("secrets", "--manage-secrets")
    assert verbs("namespaces", "--manage-namespaces") == verbs("persistentvolumeclaims")
    assert "delete" not in verbs("persistentvolumeclaims")
    refusal = install("--manage-namespaces", "--namespaces", "shop", status=2)
    assert "must exist first" in refusal.stderr


def test_two_objects_without_a_line_between_them_are_an_error_once_they_are_applied(tree):
    tree.write(both=yaml.dump(service("a", "shop")) + yaml.dump(service("b", "shop")))
    flinksync("validate", tree.folder)

    tree.write(defaults=defaults("all"))

    assert "both.yaml:1:1" in flinksync("validate", tree.folder, status=1).stderr


def test_a_file_that_is_still_there_but_gives_nothing_deletes_nothing(tree):
    tree.commit(defaults=defaults("all"), a=service("a", "shop"), b=service("b", "shop"))
    tree.write(a="version https://git-lfs.github.com/spec/v1\n", b="a: {{ b }} c\n: [")

    objects = planned(tree, status=1)

    assert [objects[f"Service/{name}"]["state"] for name in "ab"] == ["awaitsPrune", "failed"]
    assert "prod/b.yaml:1:" in objects["Service/b"]["message"]


@pytest.mark.parametrize(
    ("beside", "spec"),
    [
        (document("ServiceAccount", "orders", "shop"), {"serviceAccount": "orders"}),
        (document("Namespace", "shop", None), {}),
    ],
    ids=["own-service-account", "new-namespace"],
)
def test_validate_lists_what_an_operators_spec_needs_as_managed(tmp_path, beside, spec):
    folders = {f"state.{kind}.dir": f"s3://bucket/{kind}" for kind in ("checkpoints", "savepoints")}
    job = {"jarURI": "local:///opt/flink/usrlib/orders.jar", "upgradeMode": "savepoint"}
    spec = spec | {"image": "flink:1.20", "flinkVersion": "v1_20", "job": job}
    spec["flinkConfiguration"] = folders | {"execution.checkpointing.interval": "30s"}
    operators = document("FlinkDeployment", "orders", "shop", spec=spec)
    operators["apiVersion"] = "flink.apache.org/v1beta1"
    (tmp_path / "orders.yaml").write_text(stream(operators, beside, service("a", "shop")))

    report = flinksync("validate", "-o", "json", tmp_path).json()

    assert [each["kind"] for each in report["managed"]] == [beside["kind"]]
    assert [each["kind"] for each in report["unmanaged"]] == ["Service"]
    assert f": managed: {beside['kind']} " in flinksync("validate", tmp_path).stdout


def test_a_mode_in_a_workload_is_octal_as_kubernetes_reads_it(tree):
    pod = volumes(configMap={"name": "rules", "defaultMode": "MODE"})
    tool = document("Deployment", "tool", "shop", apiVersion="apps/v1", spec={"template": pod})
    tree.write(defaults=defaults("all"), tool=yaml.dump(tool).replace("MODE", "0644"))

    assert "defaultMode: 420\n" in planned(tree)["Deployment/tool"]["diff"]
