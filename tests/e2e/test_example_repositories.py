"""The examples for Kustomize and Helm on real Flink, with the Ledger in the place of their job."""

import re

import pytest
import yaml

from harness import lab
from harness.builders import AgeKey
from harness.kube import kubectl
from harness.ledger import Ledger
from harness.specs import document, merged


def example(name):
    folder = lab.ROOT / "examples" / name
    files = (file for file in folder.glob("**/*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_text() for file in files}


def lab_defaults(ledger):
    """All that the lab needs, but for what the examples set themselves."""
    spec = merged(ledger.spec, {"job": None, "taskManager": {"replicas": None}})
    return document("FlinkDefaults", spec, "lab")


def job_of(ledger, *more):
    """It takes its output folder and its tag from the variables of a ConfigMap."""
    variables = ["OUTPUT", "TAG", *re.findall(r"\$\((\w+)\)", " ".join(more))]
    args = ["$(OUTPUT)", "count", "$(TAG)", *more]
    return ledger.spec["job"] | {"args": args, "expandVariables": variables}


def test_two_overlays_go_from_nothing_to_green_under_the_installed_agent(stage, run_in_pods):
    key = AgeKey(stage.scratch / "age.key")
    staging = Ledger(stage, name="orders")
    production = Ledger(stage, name="orders", kube=stage.add_namespace())
    kubectl("delete", "namespace", production.kube.name)
    files = example("kustomize") | {"lab.yaml": lab_defaults(staging)}
    files["base/orders.yaml"] = merged(
        yaml.safe_load(files["base/orders.yaml"]),
        {
            "spec": {
                "image": None,
                "storage": None,
                "job": job_of(staging, "echo=$(ECHO)", "$(DATABASE_PASSWORD)"),
            }
        },
    )

    def overlay(name, ledger):
        folder = f"overlays/{name}"
        settings = [f"OUTPUT={ledger.output}", f"TAG={ledger.tag}", f"ECHO={stage.data / name}"]
        generator = {"name": "orders-settings", "behavior": "merge", "literals": settings}
        ours = {"namespace": ledger.kube.name, "configMapGenerator": [generator]}
        path = f"{folder}/kustomization.yaml"
        return {path: yaml.safe_load(files[path]) | ours}

    for name, ledger in (("staging", staging), ("production", production)):
        secret = yaml.safe_load(files[f"overlays/{name}/database.enc.yaml"])
        secret = merged(secret, {"sops": None, "stringData": {"DATABASE_PASSWORD": f"of {name}"}})
        files[f"overlays/{name}/database.enc.yaml"] = key.encrypt(secret)
        stage.repo.push(files | overlay(name, ledger))
        files |= {path: yaml.safe_dump(each) for path, each in overlay(name, ledger).items()}
    commit = stage.repo.head()

    run_in_pods("--manage-secrets", "--manage-namespaces", age_key=key.file)

    for name, ledger, count in (("staging", staging, 1), ("production", production, 2)):
        stage.wait_for(name, lambda at=ledger: at.condition("Ready").get("status") == "True", 400)
        ledger.expect_green(commit)
        ledger.expect_task_managers(count)
        ledger.expect_progress()
        assert (stage.data / name).read_text().endswith(f"\0of {name}")
    assert stage.verdict(commit).state == "success"

    untouched = production.pods()
    staging.new_version()
    staging.expect_green(stage.repo.push(overlay("staging", staging)))
    staging.expect_progress()
    assert staging.savepoints() == {staging.restored_from()}
    assert production.pods() == untouched


@pytest.mark.slow
def test_a_chart_goes_from_an_empty_namespace_to_green(stage):
    ledger = Ledger(stage, name="clicks")
    files = example("helm") | {"production/defaults.yaml": lab_defaults(ledger)}
    release = yaml.safe_load(files["production/clicks.yaml"])

    def push():
        settings = {"OUTPUT": str(ledger.output), "TAG": ledger.tag}
        values = {"image": ledger.spec["image"], "job": job_of(ledger), "settings": settings}
        ours = {"metadata": {"namespace": stage.name}, "spec": {"values": values}}
        return stage.repo.push(files | {"production/clicks.yaml": merged(release, ours)})

    commit = push()
    stage.agent.start()
    ledger.expect_green(commit)
    ledger.expect_task_managers(2)
    ledger.expect_progress()

    ledger.new_version()
    ledger.expect_green(push())
    ledger.expect_progress()
    assert ledger.savepoints() == {ledger.restored_from()}
