"""Each option of the generic-cli adapter."""

import json

from tests.lab.actor import job


def one_turn(box, **options):
    """Returns what the engine printed, and the answer that it judged."""
    job(box, agent={"options": options}, guard={"max_rounds": 1, "max_retries": 0})
    printed = box.cw("run", expect=10).stdout
    return printed, json.loads(box.read(".cyber/state.json"))["rounds"][1]["answer"]


def test_the_whip_on_stdin_with_the_session_the_folder_and_the_environment(box):
    script = 'grep -c "Make the check pass"; echo "$1 $2 $COLOUR $CW_PROJECT"'
    command = ["sh", "-c", script, "-", "{session}", "{cwd}"]
    printed, answer = one_turn(box, command=command, use_stdin=True, session="s1", env={"COLOUR": "blue"}, echo=True)
    assert answer == f"1\ns1 {box.project} blue {box.project}" and answer in printed


def test_a_command_as_one_string_gets_the_whip_as_its_last_argument(box):
    box.write("session", "kept\n")
    _, answer = one_turn(box, command="printf '\\033[1m%.16s ' {session}", session_file="session")
    assert answer == "kept [Cyber Overseer]"


def test_the_answer_from_a_file(box):
    assert one_turn(box, command=["sh", "-c", "echo noise; echo said >reply"], answer_file="reply")[1] == "said"


def test_the_answer_from_another_command(box):
    assert one_turn(box, command=["true"], read_command=["echo", "read"])[1] == "read"


def test_its_own_time_limit(box):
    assert "time limit" in one_turn(box, command=["sh", "-c", "sleep 999"], timeout="1s")[0]


def test_an_old_answer_file_does_not_speak_for_a_new_turn(box):
    box.write("reply", "<!-- CW:DONE -->")
    assert one_turn(box, command=["sh", "-c", "echo crashed; exit 1"], answer_file="reply")[1] == "crashed"


def test_only_the_last_four_turns_keep_their_output(box):
    script = "echo >>count; wc -l <count"
    job(box, agent={"options": {"command": ["sh", "-c", script]}}, guard={"max_rounds": 6})
    box.cw("run", expect=10)
    outputs = (box.root / "state").rglob("turns/*/stdout")
    assert sorted(int(output.read_text()) for output in outputs) == [3, 4, 5, 6]
