import json
import logging
import shlex
import xml.etree.ElementTree as ET

import pytest
from requests import Session
from requests.adapters import HTTPAdapter

from adapters.notify import network, sender
from adapters.notify.toast import Toast, command_for
from cw_tui.config.notify import NotifySettings
from cw_tui.engine.output.notices import send_notice
from tests.lab.ports import free_port
from tests.lab.room_lab import Server
from tests.lab.sandbox import CW
from tests.lab.waiting import until

SECRET = "s3cr3tT0ken"
ODD = "-n <b>\"a\" & 'b'</b> $(touch made) C:\\new 完成"


async def test_a_webhook_gets_the_notice_under_each_key_that_chat_services_read(box, receiver):
    settings = NotifySettings(webhook=f"http://{receiver.host}/hook")

    assert await send_notice(settings, "shop: done", "4/4 \x1b[31m完成\x1b[0m") == []

    message = "shop: done\n4/4 完成"
    expected = {"msgtype": "text", "title": "shop: done", "text": message, "content": message, "message": message}
    assert receiver.posts == [("/hook", expected)]


async def test_apprise_urls_reach_their_services_in_each_ones_format(box, receiver):
    box.env["TOPIC"] = "night"
    urls = [f"ntfy://{receiver.host}/$TOPIC?mode=private", f"gotify://{receiver.host}/{SECRET}"]

    assert await send_notice(NotifySettings(urls=urls), "shop: stalled", "3 rounds changed nothing") == []

    posts = dict(receiver.posts)
    assert len(receiver.posts) == 2
    assert {"topic": "night", "title": "shop: stalled", "message": "3 rounds changed nothing"}.items() <= posts[
        "/"
    ].items()
    assert posts["/message"]["message"] == "3 rounds changed nothing"


def test_the_addresses_in_the_manual_are_ones_that_apprise_understands(request):
    import apprise

    manual = (request.config.rootpath / "docs/notifications.md").read_text()
    table = manual.partition("| Service | Address |")[2].partition("\n\n")[0]
    urls = table.split("`")[1::2]
    assert len(urls) >= 5
    assert [url for url in urls if not apprise.Apprise().add(url)] == []


async def test_each_failure_warns_without_its_secret_and_the_others_still_go(box, receiver, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    urls = [
        f"json://user:{SECRET}@127.0.0.1:{free_port()}/{SECRET}",
        f"nosuchservice://{SECRET}",
        f"json://{receiver.host}/fine",
        "${NOT_SET}",
    ]
    settings = NotifySettings(webhook=f"http://{receiver.host}/refuse/{SECRET}?key={SECRET}", urls=urls)

    warnings = await send_notice(settings, "title", "text")

    assert [warning.removeprefix("The notice did not reach ") for warning in warnings] == [
        "notify.webhook: it answered HTTP 500.",
        "notify.urls[1]: the service refused it or cannot be reached.",
        "notify.urls[2]: apprise does not understand the address; check its scheme and its tokens.",
        "notify.urls[4]: $NOT_SET is not set.",
    ]
    assert len(receiver.bodies("/fine")) == 1
    assert SECRET not in caplog.text + "".join(capfd.readouterr())


async def test_a_webhook_that_never_answers_is_given_up(box, receiver, monkeypatch):
    monkeypatch.setattr(network, "REQUEST_SECONDS", 1)
    monkeypatch.setattr(network, "START_SECONDS", 200)

    warnings = await send_notice(NotifySettings(webhook=f"http://{receiver.host}/hang"), "title", "text")

    assert warnings == ["The notice did not reach notify.webhook: no answer within 1 s."]


async def test_an_agents_words_call_nobody_in_a_chat(box, receiver):
    await send_notice(NotifySettings(webhook=f"http://{receiver.host}/"), "t", "<!channel> @everyone me@example.org")

    text = receiver.posts[0][1]["text"]
    assert "<!channel>" not in text and "@everyone" not in text and "me@example.org" in text
    assert text.replace("\u200b", "") == "t\n<!channel> @everyone me@example.org"


@pytest.mark.parametrize(
    "table",
    [{"webhook": f"hooks.example.org/{SECRET}"}, {"webhook": [SECRET]}, {"urls": [SECRET]}, {"urls": {"a": SECRET}}],
)
def test_a_mistyped_address_is_refused_without_being_quoted(box, table):
    box.settings(notify=table)

    error = box.cw("toast", "--script", expect=2).stderr

    assert f"notify.{next(iter(table))}" in error and SECRET not in error


def test_the_owner_tries_every_way_before_the_night(box, receiver):
    box.settings(notify={"webhook": f"http://{receiver.host}/hook", "urls": [f"json://{receiver.host}/refuse"]})

    done = box.cw("toast", "--all", "--text", "hello", expect=1)

    assert done.stdout == "Sent to notify.webhook.\n"
    assert "did not reach notify.urls[1]" in done.stderr
    assert receiver.bodies("/hook")[0]["text"] == "Cyber Overseer\nhello"


def test_script_prints_the_command_with_the_flags_over_the_settings(box):
    box.settings(notify={"toast": {"title": "mine", "app_id": "old", "silent": True, "duration": "short"}})

    printed = box.cw("toast", "--script", "--title", "it's", "--text", "a b", "--appid", "new", expect=0).stdout

    silent = "--hint=boolean:suppress-sound:true"
    assert shlex.split(printed) == ["notify-send", "--app-name=new", silent, "--", "it's", "a b"]


def test_on_macos_and_windows_the_words_are_never_part_of_the_script():
    mac, windows = (command_for(Toast("title " + ODD, ODD), platform) for platform in ("darwin", "win32"))

    assert mac.argv[-2:] == ["title " + ODD, ODD]
    assert "touch" not in mac.argv[2] + " ".join(windows.argv)
    assert [text.text for text in ET.fromstring(windows.env["CW_TOAST_XML"]).iter("text")] == ["title " + ODD, ODD]


async def test_with_no_desktop_auto_is_silent_and_true_warns(box):
    box.env["PATH"] = str(box.bin)

    assert await send_notice(NotifySettings(), "title", "text") == []
    [warning] = await send_notice(NotifySettings(toast=True), "title", "text")
    assert "notify-send does not start" in warning and "libnotify-bin" in warning


@pytest.mark.programs("tmux")
@pytest.mark.parametrize("beep", [True, False])
def test_the_bell_rings_in_a_terminal_unless_it_is_turned_off(box, beep):
    box.settings(notify={"beep": beep})
    terminal = box.tmux()

    terminal.enter(f"{CW} toast --all")
    terminal.until("nothing left this machine")

    until(lambda: terminal("display-message", "-p", "#{window_bell_flag}") == f"{beep:d}\n")


@pytest.mark.programs("Xvfb", "dbus-daemon", "dunst", "notify-send")
async def test_a_real_notification_daemon_shows_the_words_as_they_are(box):
    display = box.start("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-nolisten", "unix")
    box.env["DISPLAY"] = ":" + until(lambda: [line for line in display.output().split("\n") if line.isdigit()])[0]
    box.env["DBUS_SESSION_BUS_ADDRESS"] = address = f"unix:path={box.root}/bus"
    bus_settings = box.write(
        "bus.conf",
        f'<busconfig><type>session</type><listen>{address}</listen><policy context="default">'
        '<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>',
    )
    bus = box.start("dbus-daemon", f"--config-file={bus_settings}", "--nofork", "--print-address")
    until(lambda: address in bus.output())
    assert "No toast: notify-send failed" in box.cw("toast", expect=1).stderr
    daemon = box.start("dunst", "-config", box.write("dunstrc", "[global]\nmarkup = full\n"))
    until(lambda: box.run("dunstctl", "count").returncode == 0, explain=daemon.output)

    box.cw("toast", f"--title={ODD}", f"--text={ODD}", expect=0)
    assert await send_notice(NotifySettings(), "shop: done", "4/4") == []

    box.sh("dunstctl close-all")
    shown = {
        item["summary"]["data"]: item["body"]["data"] for item in json.loads(box.sh("dunstctl history"))["data"][0]
    }
    assert shown.keys() == {ODD, "shop: done"}
    markup = ET.fromstring(f"<body>{shown[ODD]}</body>")
    assert (markup.text, list(markup)) == (ODD, [])
    assert not (box.project / "made").exists()


async def test_a_refusal_inside_http_200_is_no_delivery(box):
    answers = {
        "dingtalk": {"errcode": 310000, "errmsg": f"sign not match {SECRET}"},
        "feishu": {"code": 19021, "msg": "sign match fail"},
        "slack": {"ok": False, "error": "channel_not_found"},
        "wecom-fine": {"errcode": 0, "errmsg": "ok"},
        "feishu-fine": {"StatusCode": 0, "code": 0, "msg": "success"},
        "bark-fine": {"code": 200, "message": "sent"},
        "wxpusher-fine": {"code": 1000, "success": True},
        "slack-fine": b"ok",
    }
    with Server(lambda request: (200, answers[request.path[1:]])) as service:
        urls = [f"json://127.0.0.1:{service.port}/{name}" for name in answers]
        warnings = await send_notice(NotifySettings(webhook=f"{service.base}/dingtalk", urls=urls), "title", "text")

    assert [warning.removeprefix("The notice did not reach ") for warning in warnings] == [
        "notify.webhook: it refused the message (errcode 310000).",
        "notify.urls[1]: it refused the message (errcode 310000).",
        "notify.urls[2]: it refused the message (code 19021).",
        "notify.urls[3]: it refused the message (channel_not_found).",
    ]


@pytest.mark.parametrize("url", [f"dingtalk://{SECRET}", f"wecombot://{SECRET}", f"feishu://{SECRET}"])
def test_apprises_own_plugins_are_held_to_the_answer(monkeypatch, url):
    """Their hosts are fixed, so the request is turned to a local server just before it would leave."""
    send = HTTPAdapter.send
    monkeypatch.setattr(Session, "send", Session.send)  # so that it is restored
    with Server(lambda request: (200, {"errcode": 93000})) as service:

        def send_locally(adapter, request, **settings):
            request.url = service.base
            return send(adapter, request, **settings)

        monkeypatch.setattr(HTTPAdapter, "send", send_locally)
        sender.intercept_apprise_requests()
        assert sender.send_to_service(url, "title", "text", 15) == "it refused the message (errcode 93000)"
