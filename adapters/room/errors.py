"""What can go wrong with a Room, sorted by what a listener does about it."""

from __future__ import annotations

from adapters.errors import Problem


class RoomError(Problem):
    """Raised as it is, it is a refusal that a retry will not fix, because one side has a bug."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class TemporaryRoomError(RoomError):
    """Try again later. The request may have taken effect."""

    retry_after: float | None = None


class RoomBlocked(RoomError):
    """A person must act. Service managers are told not to restart on this exit code."""

    exit_code = 78


class RoomClosed(RoomError):
    """The Room has ended for this seat."""


_REJOIN = "Get a new invite and run `cw room join` again."
_BY_CODE: dict[str, tuple[type[RoomError], str]] = {
    "room_closed": (RoomClosed, "The Room is closed. Ask its owner to reopen it."),
    "room_not_found": (RoomClosed, f"The Room does not exist. {_REJOIN}"),
    "room_membership_required": (RoomClosed, f"This seat is no longer in the Room. {_REJOIN}"),
    "instance_offline": (RoomBlocked, f"The service has ended this seat. {_REJOIN}"),
    "contact_runtime_required": (RoomBlocked, "This account may not poll a Room. Join with --guest."),
}
_BY_STATUS: dict[int, tuple[type[RoomError], str]] = {
    401: (RoomBlocked, f"The token was refused: it is revoked or unknown. {_REJOIN}"),
    403: (RoomBlocked, "The server denies this. Ask the Room's owner."),
    410: (RoomBlocked, f"The invite has expired or was revoked. {_REJOIN}"),
    426: (RoomBlocked, "The server wants a newer client. Update cw."),
}


def error_for(status: int, code: str, server_message: str) -> RoomError:
    response = f"HTTP {status} {code}".strip()
    known = _BY_CODE.get(code) or _BY_STATUS.get(status)
    if known:
        error_class, message = known
        return error_class(f"{message} ({response})", code)
    if status in (408, 429) or status >= 500:
        return TemporaryRoomError(f"The Room server is not answering properly ({response}). Try again later.", code)
    if status < 400:
        return RoomBlocked(f"The Room server redirects ({response}), and a token follows no redirect. {_REJOIN}", code)
    return RoomError(f"The Room server refused the request ({response}). {server_message}".strip(), code)
