"""A TCP relay to one of the lab's servers, to cut it off for one test and no other."""

import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness import lab


class Wire:
    def __init__(self, port: int) -> None:
        self._target = (lab.NODE, port)
        self._listener = socket.create_server((lab.NODE, 0))
        self._whole = True
        self.address = f"{lab.NODE}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def cut(self) -> Iterator[None]:
        """Meanwhile, open connections are closed, and so is each new one."""
        self._whole = False
        try:
            yield
        finally:
            self._whole = True

    def close(self) -> None:
        self._whole = False
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=(client,), daemon=True).start()

    def _carry(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            other_end = {client: server, server: client}
            while self._whole:
                for source in select.select([client, server], [], [], 0.2)[0]:
                    data = source.recv(65536)
                    if not data:
                        return
                    other_end[source].sendall(data)
