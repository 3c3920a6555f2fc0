"""Where an agent's own server listens. cw asks the agent's process, and never tries a port on a guess."""

from __future__ import annotations

import contextlib

import psutil

from adapters.agents.contract import Delivery, Outcome
from adapters.web import is_loopback

_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class AgentServerError(Exception):
    def __init__(self, reason: str, outcome: Outcome = Outcome.RETRYABLE, *, unanswered: bool = False) -> None:
        super().__init__(reason)
        self.delivery = Delivery(outcome, reason)
        self.unanswered = unanswered
        """The request was sent, so the server may have acted on it."""

    @classmethod
    def from_error(cls, server: str, error: Exception) -> AgentServerError:
        import httpx

        unanswered = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        return cls(f"{server} does not answer ({str(error) or 'timed out'}).", unanswered=unanswered)


def local_url(process: psutil.Process) -> str | None:
    """The address at which this machine reaches the process, if it listens."""
    with contextlib.suppress(psutil.Error, OSError):
        for socket in process.net_connections("tcp"):
            if socket.status != psutil.CONN_LISTEN or not socket.laddr:
                continue
            url = _url(socket.laddr.ip, socket.laddr.port)
            if is_loopback(url):
                return url
    return None


def _url(address: str, port: int) -> str:
    host = _LOOPBACK_FOR_WILDCARD.get(address, address)
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}"
