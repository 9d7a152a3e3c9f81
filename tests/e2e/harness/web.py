"""JSON over HTTP, for the API server, Gitea and Flink."""

import json
import ssl
import urllib.request
from typing import Any


def request(
    method: str,
    url: str,
    body: object = None,
    authorization: str | None = None,
    tls: ssl.SSLContext | None = None,
) -> Any:
    """Raises OSError if there is no answer, and its subclass HTTPError for a bad one."""
    headers = {"Content-Type": "application/json"}
    if authorization:
        headers["Authorization"] = authorization
    data = None if body is None else json.dumps(body).encode()
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls or _PLAIN_TLS)
    )
    with opener.open(
        urllib.request.Request(url, data, headers, method=method), timeout=20
    ) as reply:
        return json.loads(reply.read() or "null")


# Made once, because a new context for each request would load the system's certificates again.
_PLAIN_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
