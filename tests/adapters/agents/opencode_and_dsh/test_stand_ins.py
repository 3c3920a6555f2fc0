"""What the real programs cannot be made to do: DSH 0.1, an opencode that hangs, and services that answer wrongly."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from adapters.agents.contract import State, Unavailable
from adapters.agents.dsh.agent import Dsh
from adapters.agents.opencode.agent import Opencode
from tests.adapters.agents.opencode_and_dsh.driving import driving
from tests.adapters.agents.opencode_and_dsh.records import DshSample, OpencodeSample, dsh_turn, frame
from tests.lab.waiting import eventually


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, reply = self.server.answer(self, json.loads(body or "{}"))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def early_dsh(box, then=""):
    program = box.bin / "dsh"
    program.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec echo 0.1.0-rc.8\n{then}\n')
    program.chmod(0o755)


@pytest.mark.parametrize("route", [None, "/proxy/session.prompt"])
async def test_the_old_route_is_taken_where_the_new_one_is_missing(box, web, route):
    sample = DshSample(box, "idle-v0")
    prompts = []

    def answer(request, envelope):
        if "session." not in request.path:
            return 404, b""
        if envelope["method"] == "session.prompt":
            prompts.append((request.path, request.headers["x-team"], envelope["payload"]))
            sample.append(frame(*dsh_turn(envelope["payload"]["content"][0]["text"], "Heard.")))
        return 200, b'{"result": {"ok": true}}'

    web.answer = answer
    options = {"http_endpoint": web.url, "http_mode": "steer", "http_headers": {"x-team": "a"}, "http_path": route}
    async with driving(Dsh, box, options=options) as cw:
        ended = await cw.turn("Go on")
        assert (ended.state, ended.answer, cw.agent.channel) == (State.IDLE, "Heard.", "http")
    payload = {"sessionId": sample.session, "mode": "steer", "content": [{"type": "text", "text": cw.dispatch.text}]}
    assert prompts == [(route or "/api/session.prompt", "a", payload)]


async def test_an_early_dsh_gets_the_whip_as_an_argument_and_is_found_by_its_tag(box):
    sample = DshSample(box, "idle-v0")
    early_dsh(box, 'printf "%s\\n" "$@" >arguments; until [ -e logged ]; do sleep 0.02; done')
    async with driving(Dsh, box, session="new") as cw:
        dispatch = await cw.send("--help me")
        sample.append(frame(*dsh_turn(dispatch.text, "Heard.")))
        box.write("logged", "")
        assert ((await cw.end_of_turn()).answer, cw.agent.session) == ("Heard.", sample.session)
    assert box.read("arguments").splitlines() == ["--profile", "headless", f" {dispatch.text}"]


def test_dsh_profile_tells_an_early_dsh_what_it_lacks_and_overwrites_nothing_unasked(box):
    assert "Install DSH" in box.cw("dsh-profile", expect=1).stderr
    early_dsh(box)
    home = ("--dsh-home", box.root / "elsewhere")
    folder = box.root / "elsewhere/profiles/jrpc"
    assert "cw dsh-profile --install" in box.cw("dsh-profile", *home, expect=1).stdout
    assert "--sdk-path" in box.cw("dsh-profile", *home, "--install", expect=1).stderr
    box.cw("dsh-profile", "--profile", "../up", expect=2)

    server = box.write("sdk/node_modules/@deepseek-ai/dsh-sdk-jsonrpc-server/lib/index.js", "")
    install = ("dsh-profile", *home, "--install", "--sdk-path", "sdk")
    assert (
        server.as_uri() in box.cw("dsh-profile", *home, "--print", "--sdk-path", "sdk", expect=0).stdout
        and not folder.exists()
    )
    folder.mkdir(parents=True)
    (folder / "package.json").write_text("mine")
    assert "--force" in box.cw(*install, expect=1).stderr and (folder / "package.json").read_text() == "mine"
    box.cw(*install, "--force", expect=0)
    assert "is ready" in box.cw("dsh-profile", *home, expect=0).stdout


@pytest.mark.parametrize("reply", [(200, b"<html>Welcome"), (200, b'{"result": 7}'), (500, b"\xff")])
async def test_a_service_that_is_not_the_agents_is_named_at_the_start(box, web, reply):
    web.answer = lambda *request: reply
    DshSample(box, "idle"), OpencodeSample(box, "idle")
    for adapter, channel, option in [(Dsh, "http", "http_endpoint"), (Opencode, "server", "server_url")]:
        with pytest.raises(Unavailable, match=web.url):
            async with driving(adapter, box, channel=channel, options={option: web.url}):
                pass


async def hanging_opencode(cw, sample, *reply):
    """Its turn is written to the store by the test."""
    dispatch = await cw.send()
    for message in [({"role": "user"}, {"type": "text", "text": dispatch.text}), *reply]:
        sample.add(*message)
    return await cw.until(lambda now: now.state is not State.WORKING and not now.resumes_itself)


async def test_an_opencode_that_answers_and_never_exits_is_ended_and_its_answer_stands(box):
    sample = OpencodeSample(box, "idle")
    box.write("hang", "#!/bin/sh\nsleep 600\n", executable=True)
    reply = {"role": "assistant", "time": {"completed": 1}, "finish": "stop"}, {"type": "text", "text": "Finished."}
    async with driving(Opencode, box, options={"opencode_bin": "./hang"}, memory={"since": 0}) as cw:
        ended = await hanging_opencode(cw, sample, reply)
    assert (ended.state, ended.answer) == (State.IDLE, "Finished.")
    await eventually(lambda: not box.processes("sleep"))


async def test_a_usage_limit_that_outlasts_the_turns_time_is_still_a_limit(box):
    sample = OpencodeSample(box, "idle")
    reset = int(time.time()) + 18_000
    wait = json.dumps({"type": "retry", "status": {"type": "retry", "attempt": 1, "next": reset * 1000}})
    box.write("hang", f"#!/bin/sh\necho '{wait}'; sleep 600\n", executable=True)
    async with driving(Opencode, box, options={"opencode_bin": "./hang"}, memory={"since": 0}, turn_timeout=2) as cw:
        ended = await hanging_opencode(cw, sample)
    assert (ended.state, ended.until) == (State.LIMITED, reset)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ["--agent=plan", "--model=scripted/scripted"]),
        (
            {"auto": True, "agent": "docs", "model": "a/b/c", "report_limits": False},
            ["--auto", "--agent=docs", "--model=a/b/c"],
        ),
    ],
)
async def test_a_whip_keeps_opencodes_agent_and_model_unless_others_are_set(box, options, flags):
    sample = OpencodeSample(box, "idle")
    sample.sql("UPDATE message SET data = replace(data, 'build', 'plan')")
    box.env["OPENCODE_CONFIG_CONTENT"] = '{"theme": "mine"}'
    box.write("echo", '#!/bin/sh\necho "$@"; echo "$OPENCODE_CONFIG_CONTENT"; exit 1\n', executable=True)
    async with driving(Opencode, box, options={"opencode_bin": "./echo", **options}) as cw:
        arguments, settings = (await cw.turn()).output.read_text().splitlines()
    assert arguments.split()[5:] == [f"--session={sample.session}", *flags]
    assert json.loads(settings).keys() == ({"theme"} if options else {"theme", "plugin"})


def test_the_token_goes_to_no_other_machine_and_is_not_printed(box):
    box.write("PLAN.md", "# Shop\n- [ ] paint\n")
    box.settings(agent={"adapter": "dsh", "options": {"token_url": "http://dsh.invalid/?token=hush"}})
    refused = box.cw("run", "--headless", expect=2).stderr
    assert "on this machine" in refused and "hush" not in refused
