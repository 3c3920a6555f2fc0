"""Reading an invite, and where its token may go."""

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.errors import UsageProblem
from adapters.room.invite import Invite, parse_invite
from tests.lab import room_wire_examples as wire

PAIR = f"ROOM={wire.ROOM} TOKEN={wire.INVITE_TOKEN}"


@pytest.mark.parametrize(
    ("text", "base", "room"),
    [
        (PAIR, "http://127.0.0.1:1", wire.ROOM),
        (f"\ufeffJoin us!\r\n`{PAIR}\r\nBASE=http://127.0.0.1:80/`.\r\n", "http://127.0.0.1", wire.ROOM),
        (f"{PAIR} BASE=https://SharedNet.ai.", "https://www.sharednet.ai", wire.ROOM),
        (f"See https://rooms.example:8443/join/{wire.INVITE_TOKEN}.", "https://rooms.example:8443", None),
    ],
)
def test_invites_as_people_paste_them(text, base, room):
    assert parse_invite(text) == Invite(base, wire.INVITE_TOKEN, room)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hello", "names no Room"),
        (PAIR[:-1], "cut short"),
        (f"{PAIR} BASE=http://rooms.example", "unencrypted"),
        (f"{PAIR} BASE=http://127.0.0.1.example", "unencrypted"),
        (f"{PAIR} BASE=http://127.0.0.1@rooms.example", "bare origin"),
        (f"{PAIR} BASE=https://rooms.example/join/{wire.INVITE_TOKEN}", "bare origin"),
        (f"{PAIR} BASE=https://rooms.example:x", "bare origin"),
    ],
)
def test_a_bad_invite_is_refused_without_repeating_its_token(text, cause):
    with pytest.raises(UsageProblem, match=cause) as raised:
        parse_invite(text)
    assert "I" * 20 not in str(raised.value)


PIECES = [*PAIR.split(), " BASE=", "http://", "https://", "127.0.0.1", "a.example", "/join/", wire.INVITE_TOKEN, "::1"]


@settings(max_examples=400)
@given(st.sampled_from(["", f"{PAIR} BASE=https://"]), st.lists(st.sampled_from([*PIECES, *" \n:/@[]?#.-09é\ufeff"])))
def test_any_invite_is_read_or_explained_and_never_sends_a_token_in_the_clear(start, pieces):
    try:
        invite = parse_invite(start + "".join(pieces))
    except UsageProblem as refusal:
        assert wire.INVITE_TOKEN not in str(refusal)
    else:
        address = httpx.URL(invite.base)
        assert address.scheme == "https" or address.host == "127.0.0.1"
        assert (address.userinfo, address.path, invite.token[:4]) == (b"", "/", "rit_")
