"""Jobs as users write them, each through a whole life by git push."""

import pytest

from harness.ledger import Setup
from harness.stage import Stage
from harness.zoo import SPECIES, Animal

CASES = [(kind, "2.1") for kind in SPECIES] + [
    (kind, version)
    for version in ("1.18", "1.20", "2.2")
    for kind in ("pinned", "no-uids", "global-window", "sql")
]


def expect_working(animal: Animal, parallelism: int) -> None:
    animal.expect_progress()
    animal.expect_parallelism(parallelism)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "version"), CASES)
def test_a_job_lives_through_rescales_an_upgrade_and_a_bad_commit(
    stage: Stage, kind: str, version: str
) -> None:
    animal = Animal(stage, kind, Setup(version))
    animal.start()
    expect_working(animal, 1)

    animal.scale_to(2)
    animal.deploy()
    expect_working(animal, 2)

    animal.new_version()
    animal.deploy()
    expect_working(animal, 2)
    assert "the gate is open" in stage.kube.kubectl("logs", *animal.pods("jobmanager"))

    animal.expect_at_rest()
    job_id = stage.wait_for("the job's id", animal.flink.job_id)
    good_arguments = list(animal.spec["job"]["args"])
    cause = animal.mistype_argument()
    status = animal.expect_red(animal.push())
    assert cause in status.description
    assert (animal.flink.job_id(), animal.flink.state()) == (job_id, "RUNNING")
    expect_working(animal, 2)

    animal.spec["job"]["args"] = good_arguments
    animal.scale_to(1)
    animal.deploy()
    expect_working(animal, 1)
