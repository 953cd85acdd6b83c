"""The loopback hub's gate, with the answers that the real one gives to each kind of visitor."""

import pytest

from tests.support import hub as hubs

ACCEPTED, UNACCEPTED, NARROW, UNKNOWN = "hf_accepted0001", "hf_unaccepted02", "hf_narrow000003", "hf_unknown00004"


class _Handler(hubs._Handler):
    def _send(self, status, headers, *rest, **options):
        if headers.get("X-Error-Code") == "GatedRepo":
            if self.headers["Authorization"] == f"Bearer {UNACCEPTED}":
                status = 403
            elif self.headers["Authorization"] == f"Bearer {NARROW}":
                status, headers = 403, {"X-Error-Message": "Please enable access to public gated repositories"}
        super()._send(status, headers, *rest, **options)


@pytest.fixture
def gate(hub):
    """`gate.add(repo, token=ACCEPTED)` makes a gated model. The token's file is in the test's own folder."""
    hub._server.RequestHandlerClass = _Handler
    return hub
