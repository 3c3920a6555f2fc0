"""Each HTTP client behind the owner's proxy. The name below exists only at the proxy."""

import socket

import pytest

from adapters.model_api import ModelError, complete
from adapters.proxies import proxy_for
from adapters.room.client import RoomClient
from adapters.room.errors import RoomBlocked, TemporaryRoomError
from cw_tui.config.notify import NotifySettings
from cw_tui.engine.output.notices import send_notice
from tests.lab.judge_service import says
from tests.lab.ports import free_port
from tests.lab.room_lab import Server
from tests.lab.socks_proxy import Socks

NAME = "service.invalid"
BOTH_WAYS = NotifySettings(webhook=f"http://{NAME}/hook", urls=[f"json://{NAME}/service"])


async def ask_model(base_url=f"http://{NAME}/v1"):
    return (await complete(base_url, {}, {}, 60)).text


async def ask_room():
    async with RoomClient(f"http://{NAME}", "token") as client:
        return await client.whoami()


@pytest.mark.parametrize(
    ("variable", "scheme"), [("all_proxy", "socks5"), ("ALL_PROXY", "socks"), ("http_proxy", "socks5h")]
)
async def test_a_model_and_a_room_are_reached_through_socks(box, judge_service, variable, scheme):
    box.env["no_proxy"] = "localhost,[::1],::1/128,10.0.0.0/8"
    with Socks(judge_service(says("Hello.")).server_port) as proxy:
        box.env[variable] = f"{scheme}://{proxy.address}/"
        assert await ask_model() == "Hello."
        with Server(lambda request: (200, {"instance": {}})) as room:
            proxy.target_port = room.port
            assert await ask_room() == {"instance": {}}
    assert proxy.asked == [NAME, NAME]


async def test_notices_go_through_socks_but_not_those_for_this_machine(box, receiver):
    with Socks(receiver.server_port) as proxy:
        box.env["all_proxy"] = f"socks5://{proxy.address}"
        settings = BOTH_WAYS.model_copy(update={"urls": [*BOTH_WAYS.urls, f"json://{receiver.host}/local"]})
        assert await send_notice(settings, "title", "text") == []
    assert sorted(path for path, _ in receiver.posts) == ["/hook", "/local", "/service"]
    assert proxy.asked == [NAME, NAME]


def test_no_proxy_exempts_a_host(box):
    box.env |= {"all_proxy": "socks5://127.0.0.1:1", "no_proxy": f".{NAME}"}
    assert (proxy_for(f"https://api.{NAME}"), proxy_for("https://other.invalid")) == (None, "socks5h://127.0.0.1:1")


async def test_a_proxy_of_an_unknown_kind_is_named_without_its_password(box, judge_service):
    box.env["all_proxy"] = "socks4://me:dummy-pass-77@127.0.0.1:1"
    with pytest.raises(ModelError) as model:
        await ask_model()
    with pytest.raises(RoomBlocked) as room:
        await ask_room()
    said = [str(model.value), str(room.value), *await send_notice(BOTH_WAYS, "title", "text"), box.cw("doctor").stdout]

    assert [("all_proxy is not an address" in text, "dummy-pass" in text) for text in said] == [(True, False)] * 5
    assert await ask_model(judge_service(says("Near.")).table["base_url"]) == "Near."


@pytest.mark.parametrize("hangs_up", [False, True])
async def test_a_proxy_that_is_down_or_speaks_no_socks_is_named(box, monkeypatch, hangs_up):
    with Socks(0) as proxy:
        monkeypatch.setattr(
            proxy, "finish_request", lambda client, _: client.shutdown(socket.SHUT_WR) or client.recv(9)
        )
        box.env["all_proxy"] = f"socks5://{proxy.address if hangs_up else f'127.0.0.1:{free_port()}'}"
        with pytest.raises(ModelError, match="through the proxy"):
            await ask_model()
        with pytest.raises(TemporaryRoomError, match="through the proxy"):
            await ask_room()
        warnings = await send_notice(BOTH_WAYS, "title", "text")
    assert ["through the proxy" in warning for warning in warnings] == [True, True]
