"""Ten ports for each worker, so that the servers of their tests do not meet."""

from __future__ import annotations

import socket
import zlib

PORTS_EACH = 10
# Below the ports that systems hand to outgoing connections.
_FIRST_PORT = 20_000
_BLOCKS = 1200


def free_ports(project: str, position: int, positions: int) -> int:
    """The first of them. Each position has blocks that no other tries, so a restart cannot make two share one."""
    blocks = range(position, _BLOCKS, positions)
    start = zlib.crc32(project.encode()) % len(blocks)
    first_ports: list[int] = [_FIRST_PORT + PORTS_EACH * block for block in (*blocks[start:], *blocks[:start])]
    for port in first_ports:
        if _is_free(port):
            return port
    return first_ports[0]


def _is_free(first_port: int) -> bool:
    try:
        for port in range(first_port, first_port + PORTS_EACH):
            socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
