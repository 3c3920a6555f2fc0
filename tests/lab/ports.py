"""A port for a program that cannot be asked to choose its own."""

import socket


def free_port():
    """Nothing listens there. A closed connection lingers on it, so for a minute no other test is given it."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return server.getsockname()[1]
