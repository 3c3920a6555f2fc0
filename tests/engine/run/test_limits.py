"""The size limits of docs/safety.md, just inside and far past it, under a cap on memory and CPU time."""

import json
import os

import pytest

from tests.adapters.agents.claude_and_codex.records import append, claude_conversation
from tests.adapters.agents.opencode_and_dsh.test_unruly_agents import UNRULY
from tests.lab.actor import VERIFY, job
from tests.lab.capped import CAPPED_CW, capped
from tests.lab.judge_service import says, verdict
from tests.lab.receiver import Receiver

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
BLOCKED = "<!-- CW:BLOCKED no paint -->"
DONE = "<!-- CW:DONE -->"


def letters(count):
    """A shell command that prints them."""
    return f"head -c {count} /dev/zero | tr '\\0' x"


def padded(path, size):
    """With a comment in TOML and `.env`, and with a heading in Markdown."""
    text = path.read_bytes()
    path.write_bytes(text + b"# " + b"x" * (size - len(text) - 2))


@pytest.mark.parametrize(("name", "megabytes", "code"), [("PLAN.md", 5, 1), ("cw.toml", 1, 2), (".env", 1, 1)])
def test_a_file_that_people_write(box, judge_service, name, megabytes, code):
    service = judge_service(verdict("continue", next_prompt="Paint."))
    job(box, judge={"kind": "llm", "llm": service.table})
    box.write(".env", "not a setting\nDEEPSEEK_API_KEY=dummy-key\n")
    padded(box.project / name, megabytes * MB)
    assert capped(box, "judge", expect=3).startswith("verdict  continue (llm judge")
    assert service.requests[0]["headers"]["authorization"] == "Bearer dummy-key"
    os.truncate(box.project / name, 8 * GB)
    assert f"{name} is over {megabytes} MB" in capped(box, "judge", expect=code)


@pytest.mark.parametrize(
    ("inside", "tasks", "piece", "cause"),
    [
        ("- [ ] a\n" * 50_000, 50_000, "- a\n", "has over 50,000 lines"),
        ("- - [ ] a\n" * 20_000, 20_000, "|" * 3000 + "\n" + "|-" * 2999 + "|\n", "has over 50,000 list items"),
        ("- " * 20 + "[ ] a", 1, ">" * 200 + "\n", "nests lists or quotes over 20 deep"),
        ("> # a\nb\n" * 1000 + "- [ ] a", 1, "> # a\n" + "b" * 250 + "\n", "too many quotes and lists"),
        ("- [ ] " + "x <s> <!-- " * 400_000, 1, "- " * 20 + "-" * 100_000 + "a\n", "too many quotes and lists"),
    ],
    ids=["lines", "blocks", "depth", "quotes", "long-lines"],
)
def test_the_shape_of_a_plan(box, inside, tasks, piece, cause):
    job(box, plan=inside)
    assert f"tasks    0/{tasks}\n" in capped(box, "judge", expect=3)
    box.write("PLAN.md", piece * (5 * MB // len(piece)))
    assert cause in capped(box, "judge", expect=1)


@pytest.mark.parametrize(
    ("inside", "past", "cause"),
    [
        ("[[agents]]\n" * 1000, "[[agents]]\n" * 90_000, "agents: has over 1,000 entries"),
        ("agent.options" + ".a" * 18 + " = 1", "a" + ".a" * 500_000 + " = 1", "A key has over 20 parts (at line 1)"),
        ("", "a" * 1_000_000 + " = 1", "aaa… no such setting"),
    ],
    ids=["agents", "key-parts", "key-length"],
)
def test_the_shape_of_the_settings(box, inside, past, cause):
    box.write("cw.toml", inside)
    assert "would be sent" in capped(box, "whip", "Go.", "--all", "--dry-run", expect=0)
    box.write("cw.toml", past)
    refusal = capped(box, "whip", "Go.", "--all", "--dry-run", expect=2)
    assert cause in refusal and len(refusal) < 500


def test_a_manifest_in_which_the_verify_commands_are_sought(box):
    padded(makefile := box.write("Makefile", "test:\n\ttest -f paint\n"), 5 * MB)
    assert "verify  make test" in capped(box, "paint it", "--plan-only", expect=0)
    os.truncate(makefile, 8 * GB)
    assert "Makefile is over 5 MB" in capped(box, "paint it", "--plan-only", expect=0)


def test_a_goal(box):
    assert "Nothing was started" in capped(box, "<!-- " * 2000, "--plan-only", expect=0)
    assert "The goal is over 10,000 characters" in capped(box, "do", *["word " * 20_000] * 5, expect=2)


def test_the_owners_whip(box):
    actor = job(box)
    capped(box, "whip", "x" * 100_000, expect=0)
    # The system allows little more in one argument.
    assert "The whip is over 100,000 bytes" in capped(box, "whip", "x" * 130_000, expect=2)
    assert ["x" * 100_000 in whip for whip in actor.whips] == [True]


def test_a_hooks_input(box):
    payload = json.dumps({"session_id": "s", "cwd": str(box.project), "hook_event_name": "Stop"}).ljust(16 * MB)
    assert capped(box, "hook", "claude-stop", stdin=payload, expect=0) == "{}\n"
    endless = box.run("sh", "-c", 'yes | "$@"', "sh", *CAPPED_CW, "hook", "claude-stop")
    assert (endless.returncode, endless.stdout) == (1, "{}\n")
    assert "input is over 16 MB" in endless.stderr


def test_an_mcp_frame_and_a_report(box):
    def frame(number, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    def report(number, **arguments):
        return frame(number, "tools/call", name="overseer_report", arguments=arguments)

    client = {"name": "test", "version": "1"}
    frames = [
        frame(1, "initialize", protocolVersion="2024-11-05", capabilities={}, clientInfo=client),
        report(2, summary="x" * 100_000, files=["a"] * 1000).ljust(4 * MB - 1),
        report(3, summary="x" * 4_000_000),
        report(4, summary="x", files=["a"] * 500_000),
    ]
    box.write("frames", "\n".join(frames) + "\n")
    # The server leaves when its input ends, so that stays open until the last reply.
    client = f"cat frames; head -c {200 * MB} /dev/zero; echo; until [ $(wc -l <replies) = 5 ]; do sleep 0.1; done"
    box.write("replies", "")
    done = box.run("sh", "-c", f'({client}) | "$@" >replies', "sh", *CAPPED_CW, "mcp", "--serve")
    replies = {reply["id"]: json.dumps(reply) for reply in map(json.loads, box.read("replies").splitlines())}
    assert "Your report is recorded" in replies[2]
    assert "at most 100000 characters" in replies[3] and "at most 1000 items" in replies[4]
    assert "error" in replies[None] and "is over 4 MB" in done.stderr


def test_another_machines_answer(box):
    def answer(padding):
        said = json.dumps({"schema": 1, "projects": [], "errors": []})
        box.write("../bin/ssh", f"#!/bin/sh\necho '{said}'; {letters(padding)}", executable=True)
        return capped(box, "status", "--host", "far.invalid", expect=0).partition("far.invalid")[2]

    assert "No project has had a run" in answer(16 * MB - 100)
    assert "Its answer is over 16 MB" in answer(50 * MB)


@pytest.mark.parametrize(
    ("before", "after", "code", "said"),
    [(99_900, 4_000_000, 3, "It is so."), (3_000_000, 0, 4, "needs-human"), (0, 100 * MB, 4, "a reply of over 4 MB")],
)
def test_a_models_reply(box, judge_service, before, after, code, said):
    found = json.dumps({"status": "continue", "reason": "It is so.", "next_prompt": "Paint."})
    job(box, judge={"kind": "llm", "llm": judge_service(says("x" * before + found + " " * after)).table})
    assert said in capped(box, "judge", expect=code)


@pytest.mark.parametrize(("size", "code", "said"), [(290_000, 0, "done"), (7 * MB, 15, "the diff is over 300 KB")])
def test_the_diff_for_the_review(box, judge_service, size, code, said):
    service = judge_service(verdict("done"))
    job(box, [f"{letters(size)} >notes; finish paint; finish sweep"], judge={"review": True, "llm": service.table})
    assert said in capped(box, "run", expect=code)
    assert ["x" * size in str(request) for request in service.requests] == [True] * (code == 0)


def test_a_rounds_diff_and_a_file_in_a_checkpoint(box):
    turns = [f"{letters(8 * MB)} >a; {letters(8 * MB)} >b; truncate -s 8G disk", "for f in c d e f g; do cp a $f; done"]
    job(box, turns, guard={"max_rounds": 2})
    capped(box, "run", expect=10)
    diff = capped(box, "diff", "1", expect=0)
    assert diff.count("+" + "x" * 8 * MB) == 2 and "A large or unreadable file, not stored" in diff
    assert capped(box, "diff", "2", expect=1).startswith("cw: That round's diff is over 20 MB")


def test_ignored_files_in_a_proofs_copy(box):
    box.write(".gitignore", "data/\n")
    box.write("check.sh", f"echo data/* >>{box.root}/seen; {VERIFY}\n")
    box.write("data/small", "x")
    os.truncate(box.write("data/disk", ""), 64 * GB)
    job(box, ["finish paint; finish sweep; echo 'exit 0' >>check.sh"], verify="sh check.sh")
    capped(box, "run", expect=0)
    assert set(box.read("../seen").splitlines()) == {"data/disk data/small", "data/small"}


def test_a_notification(box):
    with Receiver() as receiver:
        box.settings(notify={"webhook": f"http://{receiver.host}/"})
        for length in (50_000, 100_000):
            capped(box, "toast", "--all", "--text", "z" * length, expect=0)
    assert [body["text"].count("z") for body in receiver.bodies("/")] == [50_000, 49_999]


def test_a_verify_commands_output(box):
    job(box, verify=[f"echo first; {letters(3990)}; false", f"{letters(200 * MB)}; echo last; false"])
    whole, cut = (check["output"] for check in json.loads(capped(box, "judge", "--json", expect=3))["verify"])
    assert whole == "first\n" + "x" * 3990
    assert cut.rstrip().endswith("xlast") and len(cut) <= 4000


def test_a_turns_output_and_its_answer(box):
    turns = [f"echo first; {letters(8 * MB - 100)}", f"echo first; {letters(200 * MB)}; echo; echo '{BLOCKED}'"]
    job(box, turns, guard={"max_blocked_rounds": 1}, journal={"store_answers": True})
    assert "no paint" in capped(box, "run", expect=14)
    outputs = sorted(box.root.glob("state/**/stdout*"), key=lambda path: path.stat().st_mtime)
    whole, cut = (path.read_text() for path in outputs if path.stat().st_size)
    assert whole == "first\n" + "x" * (8 * MB - 100)
    assert cut.startswith("first\n") and cut.endswith(f"{BLOCKED}\n") and len(cut) < 9 * MB
    assert [len(each["answer"]) for each in json.loads(box.read(".cyber/state.json"))["rounds"]][1] == 200_000


def goes_by_the_agents_word(box, **agent):
    """`cw judge` then exits 0 if it finds the done marker, and else 4."""
    box.write("PLAN.md", "- [x] paint\n")
    box.settings(agent=agent, judge={"rule": {"trust_agent_done": True}})


def answers_in(box, file):
    goes_by_the_agents_word(box, adapter="generic-cli", options={"command": ["true"], "answer_file": str(file)})


@pytest.mark.parametrize(
    ("rest", "code"),
    [("x" * 99_900, 0), ("x" * 10 * MB, 4), ("> # a\nb\n" * 12_000, 4)],
    ids=["inside", "past", "quotes"],
)
def test_how_far_from_an_answers_end_a_marker_counts(box, rest, code):
    answers_in(box, box.write("../answer", f"{DONE}\n\n{rest}"))
    capped(box, "judge", expect=code)


def test_an_answer_file(box):
    with (answer := box.write("../answer", "")).open("ab") as file:
        file.truncate(8 * GB)
        file.write(f"\n\n{DONE}\n".encode())
    answers_in(box, answer)
    capped(box, "judge", expect=0)


@pytest.mark.parametrize(("size", "code"), [(8 * MB - 10 * KB, 0), (50 * MB, 4)])
def test_a_line_of_a_transcript(box, size, code):
    transcript = claude_conversation(box, "idle")
    last = [record for record in map(json.loads, transcript.read_text().splitlines()) if record["type"] == "assistant"]
    last[-1]["message"]["content"] = [{"type": "text", "text": f"{'x' * size}\n\n{DONE}"}]
    append(transcript, last[-1])
    box.write("../bin/claude", "#!/bin/sh\necho '2.1.0 (Claude Code)'", executable=True)
    goes_by_the_agents_word(box, adapter="claude")
    capped(box, "judge", expect=code)
    if code == 0:
        os.truncate(transcript, 64 * GB)  # the last turn now lies further back than cw looks
        capped(box, "judge", expect=4)


@pytest.mark.parametrize("order", ["flood", "endless"])
def test_noise_on_an_agents_pipe(box, order):
    box.settings(agent={"adapter": "acp", "options": {"command": UNRULY}})
    assert "floods" in capped(box, "whip", order, expect=1)
