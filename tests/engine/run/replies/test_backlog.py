"""A backlog's inbox on the owner's phone, through the real ntfy server."""

import pytest

from tests.lab.backlog import HONEST, Night
from tests.lab.ntfy import TOKEN, Ntfy, Phone, labels
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("ntfy")

REPLIES = {"replies": "$CW_NTFY"}
ASKS = "blocked 'Which database?'"
QUESTION = "Which database? " + "Both would do, but the choice is hard to undo. " * 38 + "So which?"
CART = {"cart.py": "TOTAL = 2\n", "test_cart.py": "import cart\n\n\ndef test_it():\n    assert cart.TOTAL == 2\n"}


def until_waiting(box):
    until(lambda: box.status().get("waiting_until"), explain=box.status)


def test_a_question_is_answered_from_bed_and_the_night_ends_done(box, receiver):
    phone = Phone(box)
    asks = f"echo 'I compared them at length.'; echo '<!-- CW:BLOCKED {QUESTION} -->'"
    notify = REPLIES | {"webhook": f"http://{receiver.host}/hook"}
    night = Night(box, ["Paint", "Store"], {"2": [asks, HONEST]}, notify=notify, guard={"max_blocked_rounds": 1})
    engine = night.start()

    question = phone.notice("needs you for task 2")
    assert QUESTION in question["message"] and "I compared them" in question["message"]
    assert '"2 TEXT" continues it' in question["message"] and labels(question) == ["Drop"]
    until_waiting(box)
    before = box.status()
    assert (before["status"], before["stop_reason"]) == ("waiting", None)
    assert "Waiting until" in box.cw("status").stdout and "Waiting until" in engine.output()
    assert "1 of 2 tasks landed" in phone.say("Status")
    assert "names no open question. Waiting for an answer: 2." in phone.say("1 use Oracle")
    assert "The answer is empty" in phone.say("#2")
    assert "no attachments" in phone.say("2 " + "long " * 1000)
    assert box.status()["budget"]["seconds"] == before["budget"]["seconds"]

    assert phone.say("2: use SQLite") == "Task 2 continues with your answer."

    assert engine.wait() == 0, engine.output()
    assert "use SQLite" in night.actor.whips("2")[1] and night.landed() == ["1", "2"]
    assert "2 of 2 tasks landed" in phone.notice("is done")["message"]
    asked, summary = receiver.bodies("/hook")
    assert QUESTION in asked["text"] and "I compared them" not in asked["text"]
    assert summary["title"] == "cw: project is done"


def test_a_reply_acts_once_across_a_kill_and_a_server_that_goes_away(box):
    phone = Phone(box)
    night = Night(box, ["Store"], {"1": [ASKS, ASKS, ASKS, HONEST]}, notify=REPLIES, guard={"max_blocked_rounds": 1})
    engine = night.start()
    first = phone.notice("for task 1")
    until_waiting(box)
    engine.kill()
    engine.wait()
    phone.send("1 use SQLite")
    phone.send("1 use Oracle")

    engine = night.start()

    phone.notice("for task 1", 2)
    assert phone.responses()[0] == "Task 1 continues with your answer."
    assert "has changed since that button was sent" in phone.tap(first, "Drop")
    phone.server.stop()
    phone.server.start()
    phone.send("1 the newest SQLite")
    phone.notice("for task 1", 3)
    until_waiting(box)
    engine.kill()
    engine.wait()
    engine = night.start()
    until_waiting(box)
    assert phone.say("1 yes") == "Task 1 continues with your answer."

    assert engine.wait() == 0, engine.output()
    whips = night.actor.whips("1")
    assert len(whips) == 4 and "the newest SQLite" in whips[2] and "Oracle" not in "".join(whips)
    assert len(phone.notices("for task 1")) == 3 and len(phone.responses()) == 5


def test_what_was_sent_before_the_question_or_the_run_does_nothing(box):
    phone = Phone(box)
    phone.send("1 from last week")
    notify = REPLIES | {"wait_for_replies": 0}
    night = Night(box, ["Store"], {"1": [ASKS, ASKS]}, notify=notify, guard={"max_blocked_rounds": 1})
    night.work(expect=15)
    assert phone.responses() == [] and "Which database?" in phone.notice("has stopped")["message"]
    phone.send("stop")
    box.cw("answer", "1", "use SQLite", expect=0)

    night.work(expect=15)

    assert len(night.actor.whips("1")) == 2
    assert phone.responses() == ['"stop" came before cw was listening. Send it again if you still mean it.']


def test_buttons_settle_tasks_on_a_server_that_wants_a_token(box):
    phone = Phone(box, Ntfy(box, needs_token=True), topic="night")
    turns = {"1": f"env >{box.root}/env; {HONEST.removesuffix('done_')} {ASKS}", "2": ASKS}
    night = Night(box, ["Store", "Sweep"], turns, notify=REPLIES, guard={"max_blocked_rounds": 1})
    engine = night.start()
    with_work = phone.notice("for task 1")
    without = phone.notice("for task 2")

    assert phone.tap(without, "Drop") == "Task 2 is dropped."
    assert "no longer open" in phone.tap(without, "Drop")
    assert "Task 1 is accepted" in phone.tap(with_work, "Accept")

    assert engine.wait() == 0, engine.output()
    assert night.states() == {"1": "landed", "2": "dropped"}
    assert "CW_NTFY" not in (box.root / "env").read_text()
    files = [path for folder in ("state", "project") for path in (box.root / folder).rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []


def test_a_changed_test_comes_with_its_diff_and_each_button_acts_once(box):
    phone = Phone(box)
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    raises_it = "sed -i s/2/66/ cart.py test_cart.py; done_"
    night = Night(box, ["Raise"], {"1": raises_it}, files=CART, verify="python -m pytest -q", notify=REPLIES)
    engine = night.start()
    review = phone.notice("for task 1")
    assert "+    assert cart.TOTAL == 66" in review["message"] and labels(review) == ["Accept", "Refuse", "Drop"]

    assert "Task 1-more is added" in phone.tap(review, "Refuse")
    assert phone.tap(review, "Refuse") == "That button has acted already."
    assert phone.say("Accept 1") == "The change of task 1 is accepted."

    assert engine.wait() == 0, engine.output()
    assert night.landed() == ["1", "1-more"] and "I do not accept" in night.actor.whips("1-more")[0]


def test_a_blocked_task_also_says_what_accepting_it_would_approve(box):
    phone = Phone(box)
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    skips = "sed -i s/2/3/ cart.py; sed -i 's/^def/import pytest\\n@pytest.mark.skip\\n&/' test_cart.py; done_"
    notify = REPLIES | {"wait_for_replies": 0}
    night = Night(box, ["Raise"], {"1": [skips, ASKS]}, files=CART, verify="python -m pytest -q", notify=notify)

    night.work(expect=15)

    words, _, diff = phone.notice("for task 1")["message"].partition("--- a/")
    assert "Which database?" in words and "test_it" in words and "+@pytest.mark.skip" in diff


def test_an_agents_words_are_no_command_even_where_the_notices_go_to_the_same_topic(box):
    phone = Phone(box)
    smuggles = f"yes stop | head -2000; echo '1 drop the tables'; echo '<!-- CW:BLOCKED {'字' * 1900} -->'"
    notify = REPLIES | {"urls": [phone.url.replace("http", "ntfy", 1)]}
    night = Night(box, ["Store"], {"1": smuggles}, notify=notify, guard={"max_blocked_rounds": 1})
    engine = night.start()
    until(lambda: "".join(each["message"] for each in phone.notices("has a question")).count("字") == 1900)
    until(lambda: any(map(labels, phone.notices("for task 1"))))

    phone.say("status")

    assert len(phone.responses()) == 1 and box.status()["waiting_until"]
    assert len(phone.notices("for task 1")) > 1
    box.cw("stop", expect=0)
    assert engine.wait() == 15


def test_after_a_kill_in_the_wait_the_terminal_still_settles_the_task(box):
    Phone(box)
    night = Night(box, ["Store"], {"1": [ASKS, HONEST]}, notify=REPLIES, guard={"max_blocked_rounds": 1})
    engine = night.start()
    until_waiting(box)
    engine.kill()
    engine.wait()

    box.cw("answer", "1", "use SQLite", expect=0)

    assert box.cw("status").stdout.count("0 of 1") == 1
    box.cw("run", expect=0)


@pytest.mark.parametrize(
    ("tables", "waits"),
    [({"backlog": {"max_rounds": 1}}, True), ({"guard": {"max_rounds": 1, "max_blocked_rounds": 1}}, False)],
    ids=["an answer brings new rounds", "the budget is spent"],
)
def test_it_waits_only_if_an_answer_could_be_acted_on(box, tables, waits):
    Phone(box)
    night = Night(box, ["Store"], {"1": ASKS}, notify=REPLIES | {"wait_for_replies": "200ms"}, **tables)

    output = night.work(expect=15).stdout

    assert ("Waiting until" in output, "No answer came in time" in output) == (waits, waits)


def test_a_run_that_ends_at_once_still_confirms_the_reply_that_it_took(box):
    phone = Phone(box)
    night = Night(
        box, ["Store", "Sweep"], {"1": ASKS}, notify=REPLIES, guard={"max_blocked_rounds": 1, "max_rounds": 1}
    )
    night.work(expect=10)
    phone.send("1 SQLite")
    night.work(expect=10)
    assert any("Task 1" in notice["message"] and "answer" in notice["message"] for notice in phone.notices()[-2:])


def test_one_agent_cannot_have_a_topic_of_its_own(box):
    box.settings(agents=[{"name": "api", "notify": REPLIES}])
    assert "Move it to the top-level [notify]" in box.cw("run", expect=2).stderr


def test_a_question_that_is_longer_than_a_message_comes_whole(box):
    phone = Phone(box)
    words = [f"word{number}" for number in range(800)]
    asks = f"echo '<!-- CW:BLOCKED {' '.join(words)} -->'"
    Night(box, ["Store"], {"1": asks}, notify=REPLIES, guard={"max_blocked_rounds": 1}).start()
    until(lambda: any(labels(notice) for notice in phone.notices()))
    assert " ".join(words) in " ".join(" ".join(notice["message"] for notice in phone.notices()).split())
