"""A suspended cluster: it has a record and objects, and costs no pod."""

from typing import Any

from harness.ledger import Ledger


class Dormant(Ledger):
    def first_spec(self) -> dict[str, Any]:
        spec = super().first_spec()
        spec["job"]["state"] = "suspended"
        return spec
