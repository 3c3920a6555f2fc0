"""A SOCKS5 proxy on loopback. Whatever is asked for, it leads to one local port."""

import contextlib
import select
import socket
import socketserver

from tests.lab.loopback import serve_in_thread

NO_LOGIN = b"\x05\x00"
CONNECTED = b"\x05\x00\x00\x01" + bytes(6)


class Socks(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target_port = target_port
        self.asked = []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        serve_in_thread(self)

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        client.recv(255)  # the ways to log in that it offers
        client.sendall(NO_LOGIN)
        request = client.recv(512)
        name_length = request[4]
        self.server.asked.append(request[5 : 5 + name_length].decode())
        client.sendall(CONNECTED)
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target, contextlib.suppress(OSError):
            _relay(client, target)


def _relay(client, target):
    other_end = {client: target, target: client}
    while True:
        readable, _, _ = select.select([client, target], [], [])
        data = readable[0].recv(65536)
        if not data:
            return
        other_end[readable[0]].sendall(data)
