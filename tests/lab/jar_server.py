"""jar_server.py ADDRESS: serves the lab folder's `www` over HTTPS."""

import ssl
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

PORT = 8444


def main() -> None:
    handler = partial(SimpleHTTPRequestHandler, directory="www")
    server = ThreadingHTTPServer((sys.argv[1], PORT), handler)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("pki/web.crt", "pki/web.key")
    # The handshake is left to each request's thread, so that a silent client holds up no other.
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


if __name__ == "__main__":
    main()
