"""A policy server on loopback: openpi's protocol, with the codec of openpi's own package."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def serving(infer, port=0):
    from openpi_client import msgpack_numpy
    from websockets.sync.server import serve

    requests = []

    def handle(connection):
        connection.send(msgpack_numpy.packb({"model": "mock"}))
        for message in connection:
            requests.append(msgpack_numpy.unpackb(message))
            try:
                reply = infer(requests[-1]) | {"server_timing": {"infer_ms": 1.0}}
            except Exception as error:
                connection.send(f"Traceback (most recent call last):\n{error!r}\n")
                connection.close(1011)
                return
            connection.send(msgpack_numpy.packb(reply))

    with serve(handle, "127.0.0.1", port, compression=None, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(port=server.socket.getsockname()[1], requests=requests)
