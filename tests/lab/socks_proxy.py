"""A SOCKS5 proxy on loopback. Whatever is asked for, it leads to one local port."""

import contextlib
import select
import socket
import socketserver
import threading


class Socks(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target_port, self.asked = target_port, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        client.recv(255)
        client.sendall(b"\x05\x00")
        request = client.recv(512)
        self.server.asked.append(request[5 : 5 + request[4]].decode())
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target, contextlib.suppress(OSError):
            while True:
                ready = select.select([client, target], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                (target if ready is client else client).sendall(data)
