"""Secrets are planted in every input that cw takes, and sought in everything that it prints, writes and sends."""

import json
import shlex
from pathlib import Path

import pytest

from tests.lab.actor import Actor, job
from tests.lab.fake_secrets import Maker, printed_forms, traces
from tests.lab.judge_service import verdict
from tests.lab.receiver import Receiver
from tests.lab.room_lab import Host, listen, serve
from tests.lab.waiting import until

ENV_FILES = [".env", ".env.local", "services/api/.env.production", ".cyber/.env"]


class Planted:
    """The secrets of one project, each from another source."""

    def __init__(self, box, seed):
        self.box, self.maker = box, Maker(seed)
        self.random = self.maker.random
        self.secrets = {}
        box.sh("git init -q")
        box.write(".gitignore", ".env*\n")
        for name in ("DEPLOY_TOKEN", "ADMIN_PASSWORD"):
            box.env[name] = self.new(name)
        for number, path in enumerate(ENV_FILES):
            box.write(path, self.env_file(f"SHOP{number}_KEY", f"DB{number}_PASSWORD"))
        self.secrets |= self.random.sample(
            [(service, key) for service, key in self.maker.shaped().items() if service not in ("pem", "jwt")], 2
        )

    def new(self, name):
        self.secrets[name] = self.maker.password() if "PASSWORD" in name else self.maker.token()
        return self.secrets[name]

    def env_file(self, *names):
        choose = self.random.choice
        quotes = {name: choose(["'", '"', ""]) for name in names}
        lines = [f"{choose(['', 'export '])}{name}={quotes[name]}{self.new(name)}{quotes[name]}" for name in names]
        return choose([b"", b"\xef\xbb\xbf", b"# caf\xe9\n"]) + choose(["\n", "\r\n"]).join(lines).encode()

    def sentence(self):
        """With two of them, at a place where one of cw's limits may cut."""
        first, second = self.random.sample(list(self.secrets.values()), 2)
        return f"use {'the shop ' * self.random.randrange(18)}{first} and {second} now"

    def printout(self):
        """A file outside the project with all of them, as programs print and cut them."""
        lines = []
        for name, secret in self.secrets.items():
            lines += [f"error: {form}" for form in (secret, self.random.choice(printed_forms(secret)))]
            if name.isupper():
                lines.append(f"AssertionError: '{secret[:16]}...{secret[-16:]}'")
        self.random.shuffle(lines)
        path = self.box.root / f"printout{self.maker.text(4, '0123456789')}"
        path.write_text("\n".join(lines) + "\n")
        return path

    def assert_none_in(self, outputs):
        leaks = [
            f"{name} in {place}: {next((line for line in text.splitlines() if traces(secret, line)), '')[:400]}"
            for place, text in outputs.items()
            for name, secret in self.secrets.items()
            if traces(secret, text)
        ]
        assert not leaks, "\n".join(leaks)


def written_by_cw(box):
    paths = [*box.project.glob("CW-REPORT*"), *box.project.glob(".cyber/**/*.json*"), *box.root.glob("state/**/*.log")]
    return {str(path): path.read_text() for path in paths if path.name != "auto.config.json"}


def printed_by(box, *commands):
    done = {command: box.cw(*shlex.split(command)) for command in commands}
    assert [command for command, each in done.items() if not each.stdout] == []
    return {command: each.stdout + each.stderr for command, each in done.items()}


@pytest.mark.parametrize("seed", [1, 2])
def test_a_run(box, judge_service, seed):
    planted = Planted(box, seed)
    say = planted.sentence
    tasks = [f"- [ ] paint {say()}", f"- [ ] sweep {say()}", f"- [ ] lost {say()}"]
    plan = "\n".join([f"# {say()}", "## Goal", say(), "## Tasks", *tasks, "## Forbidden", f"- {say()}", ""])
    box.write("PLAN.md", plan)
    box.write("test_shop.sh", f"# {say()}\n")
    check = f"CHECK_TOKEN={planted.new('CHECK_TOKEN')} cat {planted.printout()} late/.env; test -f sweep"
    box.env["HOOK_PATH"], box.env["THE_JUDGES"] = planted.new("HOOK_PATH"), planted.new("THE_JUDGES")
    headers = {"x-api-key": planted.new("HEADER")}
    service = judge_service(verdict("continue", say(), next_prompt=say()), (500, {"Retry-After": "0"}, say()))
    judge = {"kind": "chain", "review": True, "llm": service.table | {"api_key_env": "THE_JUDGES", "headers": headers}}
    whip = {"prefix": say()[:200], "max_chars": planted.random.choice([900, 4000])}
    owners_whip, early = say(), planted.printout()
    (box.root / "late").write_bytes(planted.env_file("LATE_KEY", "LATE_PASSWORD"))
    late = planted.printout()
    turns = [
        f"hold; cat {early}",
        f'mkdir late; cp ../late late/.env; cat {late}; echo "<!-- CW:BLOCKED $(head -n1 {late}) -->"',
        f"cp PLAN.md ../plan; sed -i /lost/d PLAN.md; cat {late} | tee -a test_shop.sh",
        f"cp ../plan PLAN.md; finish paint; finish sweep; finish lost; cp {late} notes; cat {late}",
    ]
    actor = Actor(box, turns, f"cat {late}; echo $turn >> notes")
    with Receiver() as receiver:
        notify = {
            "webhook": f"http://{receiver.host}/$HOOK_PATH",
            "urls": [f"json://{receiver.host}/refuse/$HOOK_PATH"],
        }
        tables = {"judge": judge, "whip": whip, "notify": notify, "journal": {"store_answers": seed % 2 == 0}}
        box.settings(agent=actor.table, evidence={"verify": [check]}, **tables)
        outputs = printed_by(box, "watch", "doctor")
        engine = box.start_cw("run", "--verbose")
        actor.until_turn(1)
        outputs["cw whip"] = box.cw("whip", owners_whip, expect=0).stdout
        outputs |= printed_by(box, "status --json")
        actor.release()
        assert engine.wait() == 15, engine.output()
        outputs |= printed_by(box, "report", "status", "judge --json")
    outputs |= written_by_cw(box) | {f"whip {number}": text for number, text in enumerate(actor.whips, 1)}
    assert outputs.pop("whip 2").startswith(owners_whip)  # it may hand over a key on purpose; its copies are masked
    outputs["run"] = engine.output()
    outputs["notices"] = json.dumps([body for _, body in receiver.posts], ensure_ascii=False)
    outputs["model"] = "\n".join(str(service.case(number)) for number in range(len(service.requests)))

    planted.assert_none_in(outputs)
    assert "[LATE_KEY]" in outputs["model"] and "[CHECK_TOKEN]" in outputs["report"] and receiver.posts
    assert box.read("PLAN.md") == plan.replace("[ ]", "[x]")
    assert service.requests[0]["headers"]["authorization"] == f"Bearer {planted.secrets['THE_JUDGES']}"


def test_a_goal(box):
    planted = Planted(box, seed=3)
    actor = Actor(box, [], f"cat {planted.printout()}")
    box.settings(agent=actor.table)
    goal, check = planted.sentence(), f"echo --token {planted.new('FLAG')} | tee ../ran; false"

    outputs = printed_by(box, shlex.join(["do", goal, "--verify", check, "--plan-only"]))
    done = box.cw("do", goal, "--verify", check, "--max-rounds", "1", expect=10)

    outputs |= {"run": done.stdout + done.stderr, "whip": actor.whips[0]} | printed_by(box, "report", "status --json")
    planted.assert_none_in(outputs | written_by_cw(box))
    assert planted.secrets["FLAG"] in (box.root / "ran").read_text()


def test_a_room(box):
    planted, host = Planted(box, seed=4), Host(box)
    alice, builder = host.guest("alice"), host.join_with_cw()
    printout = planted.printout()
    actor = Actor(box, [f"cat {printout}"], f"cat {printout} >&2; exit 1")
    box.settings(agent=actor.table, room={"allow": [alice.id], "max_tries": 1})

    listener = serve(box, "--prompt", planted.sentence())
    for _ in range(2):
        alice.say(f"@builder {planted.sentence()}")
    until(lambda: len(builder.said()) == 2, explain=listener.output)
    box.cw("room", "stop", expect=0)
    (box.root / "late").write_bytes(planted.env_file("LATE_KEY", "LATE_PASSWORD"))
    late = planted.printout()
    check = f"CHECK_TOKEN={planted.new('CHECK_TOKEN')} cat {printout}"
    callback = f"cp ../late .env.late; tee /dev/stderr < {late}"
    watcher = listen(box, "watch", "--on", "check", check, "--reply", "--run", callback)
    until(lambda: len(builder.said()) == 3, explain=watcher.output)

    outputs = {"posts": "\n".join(builder.said()), "serve": listener.output(), "watch": watcher.output()}
    outputs |= {"prompts": "\n".join(actor.whips)} | printed_by(box, "room status", "room status --json", "doctor")
    planted.assert_none_in(outputs | written_by_cw(box))
    assert "[LATE_KEY]" in outputs["posts"] and "[DEPLOY_TOKEN]" in builder.said()[0]


def test_a_mistake_in_the_settings_is_not_quoted_with_its_key(box):
    planted = Planted(box, 1)
    box.settings(
        agent={
            "adapter": "generic-cli",
            "options": {"command": ["agent"], "env": {"A": [planted.secrets["DEPLOY_TOKEN"]]}},
        }
    )
    outputs = {command: box.cw(command, expect=2) for command in ("run", "doctor")}
    box.settings(judge={"kind": "llm", "llm": {"api_key_env": planted.new("PASTED")}})
    outputs["pasted"] = box.cw("doctor")

    planted.assert_none_in({name: done.stdout + done.stderr for name, done in outputs.items()})
    assert "[DEPLOY_TOKEN]" in outputs["run"].stderr and "[MODEL_KEY] is not set" in outputs["pasted"].stdout


@pytest.mark.programs("node")
def test_a_secret_in_a_tests_title_is_not_stored(box):
    box.write(".env", "API_TOKEN=hunter2-hunter2-hunter2\n")
    box.write("a.test.js", 'require("node:test")("logs in with " + require("fs").readFileSync(".env"), () => {});\n')
    job(box, verify="node --test")
    box.cw("run", expect=0)
    stored = b"".join(path.read_bytes() for path in Path(box.env["CW_STATE_DIR"]).rglob("store.sqlite*"))
    assert b"logs in with" in stored and b"hunter2" not in stored
