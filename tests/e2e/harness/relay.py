"""Hands one running cluster from test to test, since starting one is most of a test's time."""

from collections.abc import Callable

from harness.ledger import Ledger, Setup
from harness.stage import Stage


class Relay:
    def __init__(self, new_stage: Callable[[], Stage]) -> None:
        self._new_stage = new_stage
        self.ledger: Ledger | None = None

    def take(self, setup: Setup) -> Ledger:
        """A green cluster of that setup at its first spec, but for the job's version."""
        if self.ledger and self.ledger.setup != setup:
            self.drop()
        if not self.ledger:
            self.ledger = Ledger(self._new_stage(), setup)
            self.ledger.start()
        elif self.ledger.spec != self.ledger.first_spec():
            self.ledger.spec = self.ledger.first_spec()
            # If only its spelling differs, the cluster gets no status of its own.
            status = self.ledger.stage.verdict(self.ledger.push())
            assert status.state == "success", status
            self.ledger.wait_for_rest_service()
            self.ledger.wait_for_old_pods_to_go()
        return self.ledger

    def drop(self) -> None:
        ledger, self.ledger = self.ledger, None
        if ledger:
            ledger.stage.close()
