"""A bad network between `varve produce` and a test's own server.

It takes the place of the private socket in the data directory, and loses one Produce request or
the reply to one.
"""

import contextlib
import os
import select
import socket
import socketserver
import struct
import threading

PRODUCE = 0
VICTIM = 3  # the third Produce request
STALL_SECONDS = 0.7  # a client that waits for what was lost is then cut off, as by a time-out


def read_frame(connection):
    prefix = connection.recv(4, socket.MSG_WAITALL)
    if len(prefix) < 4:
        raise ConnectionError
    return prefix + connection.recv(int.from_bytes(prefix, "big"), socket.MSG_WAITALL)


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.lost_id = None
        with socket.socket(socket.AF_UNIX) as broker, contextlib.suppress(ConnectionError):
            broker.connect(self.server.broker_path)
            while True:
                patience = None if self.lost_id is None else STALL_SECONDS
                ready, _, _ = select.select([self.request, broker], [], [], patience)
                if not ready:
                    return
                if broker in ready:
                    self.pass_reply(read_frame(broker))
                else:
                    self.pass_request(read_frame(self.request), broker)

    def pass_request(self, frame, broker):
        key, _, correlation_id = struct.unpack_from(">hhi", frame, 4)
        self.server.produce_count += key == PRODUCE
        if key == PRODUCE and self.server.produce_count == VICTIM:
            self.lost_id = correlation_id
            if self.server.loses == "request":
                return
        broker.sendall(frame)

    def pass_reply(self, frame):
        if struct.unpack_from(">i", frame, 4)[0] == self.lost_id:
            raise ConnectionError
        self.request.sendall(frame)


@contextlib.contextmanager
def lossy_proxy(data_directory, loses):
    directory = os.open(data_directory, os.O_RDONLY)
    usual, moved = (f"/proc/self/fd/{directory}/{name}" for name in ("broker.sock", "moved.sock"))
    os.rename(usual, moved)
    with socketserver.ThreadingUnixStreamServer(usual, Relay) as proxy:
        proxy.daemon_threads = True
        proxy.broker_path, proxy.loses, proxy.produce_count = moved, loses, 0
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            yield
        finally:
            proxy.shutdown()
            os.rename(moved, usual)
            os.close(directory)
    assert proxy.produce_count >= VICTIM
