"""The alert rules of examples/, evaluated by promtool over made-up series."""

import re

import pytest
import yaml

from harness import lab
from harness.site import promtool

RULES_FILE = lab.ROOT / "examples/monitoring/alerts.yaml"
RULES = [
    rule for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for rule in group["rules"]
]

WELL = {
    "info": 1,
    "leader": 1,
    "git_up": 1,
    "spec_errors": 0,
    'requests_total{target="forge"}': "0+10",
    'request_errors_total{target="forge"}': "0+1",
    'requests_total{target="flink"}': "0+10",
    'request_errors_total{target="flink"}': "0+9",
    'cluster_phase{phase="Running"}': 1,
    "cluster_held": 0,
    "cluster_drifted": 0,
    "cluster_certificate_expiring": 0,
    "cluster_commit_failed": 0,
    "cluster_commit_lag_seconds": 1700,
    "cluster_checkpoint_age_seconds": 680,
    "cluster_checkpoint_interval_seconds": 30,
    "cluster_savepoint_age_seconds": 7000,
    "cluster_savepoint_interval_seconds": 3600,
    "cluster_lag_seconds": 110,
    "cluster_max_lag_seconds": 120,
}
CASES = [
    ({}, None),
    ({'cluster_phase{phase="Blocked"}': 1}, "FlinkClusterDown"),
    ({'cluster_phase{phase="Failed"}': 1}, "FlinkClusterDown"),
    ({'cluster_phase{phase="Unhealthy"}': 1}, "FlinkClusterUnhealthy"),
    ({"cluster_commit_failed": 1, "cluster_commit_lag_seconds": 9000}, "FlinkCommitFailed"),
    ({"cluster_commit_lag_seconds": 1900}, "FlinkCommitLagging"),
    ({"cluster_checkpoint_age_seconds": 700}, "FlinkCheckpointOverdue"),
    ({"cluster_savepoint_age_seconds": 7300}, "FlinkSavepointOverdue"),
    ({"cluster_held": 1, "cluster_commit_lag_seconds": 9000}, "FlinkClusterLeftOnHold"),
    ({"cluster_lag_seconds": 130}, "FlinkJobFallsBehind"),
    ({"cluster_lag_seconds": None}, None),
    ({"cluster_drifted": 1}, "FlinkClusterDrifted"),
    ({"cluster_certificate_expiring": 1}, "FlinkCertificateExpiring"),
    ({"info": None}, "FlinksyncAbsent"),
    ({"leader": 0}, "FlinksyncHasNoLeader"),
    ({"git_up": 0}, "FlinksyncCannotReadGit"),
    ({"spec_errors": 2}, "FlinksyncSpecErrors"),
    ({'request_errors_total{target="forge"}': "0+3"}, "FlinksyncRequestsFailing"),
]


def scenario(changes, alert):
    series = [
        {
            "series": f"flinksync_{name}",
            "values": f"{value if '+' in str(value) else f'{value}+0'}x400",
        }
        for name, value in (WELL | changes).items()
        if value is not None
    ]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "13h",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    return {"interval": "2m", "input_series": series, "promql_expr_test": [firing]}


def test_promtool_accepts_the_rules():
    promtool("check", "rules", RULES_FILE)


@pytest.mark.slow
def test_each_trouble_fires_its_own_alert_and_no_other(tmp_path):
    assert {alert for _, alert in CASES if alert} == {rule["alert"] for rule in RULES}
    file = tmp_path / "cases.yaml"
    tests = [scenario(*case) for case in CASES]
    settings = {"rule_files": [str(RULES_FILE)], "evaluation_interval": "5m"}
    file.write_text(yaml.safe_dump(settings | {"tests": tests}))
    promtool("test", "rules", file)


@pytest.mark.parametrize(
    "file", [RULES_FILE, lab.ROOT / "docs/monitoring.md"], ids=["rules", "docs"]
)
def test_every_metric_that_is_named_exists(scene, file):
    served = set(re.findall(r"^# TYPE (\S+)", scene.show().get("metrics").text, re.MULTILINE))
    named = set(re.findall(r"flinksync_[a-z_]+", file.read_text()))
    assert named <= served if file == RULES_FILE else named == served
