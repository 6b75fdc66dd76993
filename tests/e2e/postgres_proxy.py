"""A bad network between Varve and a test's own PostgreSQL, which strikes at a COMMIT."""

import contextlib
import select
import socket
import socketserver
import threading


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, is_marked = self.server, False
        with socket.create_connection(proxy.target) as server, contextlib.suppress(OSError):
            for end in (server, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                [source, *_], _, _ = select.select([server, self.request], [], [])
                if not (data := source.recv(1 << 16)):
                    return
                if source is server:
                    self.request.sendall(data)
                    continue
                is_marked = proxy.marker in data or (is_marked and b"BEGIN" not in data)
                if is_marked and data.endswith(b"COMMIT\0"):
                    proxy.struck.set()
                    return proxy.strike(self.request, server, data)
                server.sendall(data)


def lose_request(client, server, commit):
    pass


def lose_reply(client, server, commit):
    server.sendall(commit)
    server.recv(1)


def fall_silent(client, server, commit):
    """To the server, the client has frozen."""
    client.sendall(server.recv(1 << 16))


@contextlib.contextmanager
def postgres_proxy(postgres, marker, strike):
    """Calls `strike` for each transaction with `marker` in its SQL, and then cuts the line."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        proxy.target, proxy.port = ("127.0.0.1", postgres.port), proxy.server_address[1]
        proxy.marker, proxy.strike, proxy.struck = marker.encode(), strike, threading.Event()
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
    assert proxy.struck.is_set()
