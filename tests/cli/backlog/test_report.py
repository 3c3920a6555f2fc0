"""What a backlog run says in the morning: the report, the notice, `cw status` and `cw runs`."""

import re

from cw_tui.core.backlog.task import Attempt, Landing, Task
from cw_tui.store import tasks
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.lab.backlog import HONEST, Night
from tests.lab.receiver import Receiver


def headings(report):
    outside_quotes = re.sub(r"(?ms)^(`{3,}).*?^\1$", "", report)
    return re.findall(r"(?m)^#+ .*", outside_quotes)


def part(report, heading):
    return re.split(r"(?m)^##+ ", report.partition(f"# {heading}\n")[2])[0].strip()


def test_the_report_opens_with_what_landed_what_waits_and_what_to_type(box):
    paint = "echo >paint; echo 'Painted the door.'; echo '## Next'; done_ '<!-- CW:NOTE blue, like the *logo* -->'"
    night = Night(box, ["Paint <b>it</b>", "Price"], {"1": paint, "2": ["blocked 'Euro or dollar?'", HONEST]})
    night.work("-j", "3", expect=15)

    report = box.read("CW-REPORT.md")
    assert headings(report)[:5] == ["# cw report: Shop", "## Landed", "## Needs you", "## Next", "## The run"]
    assert headings(report).count("## Next") == 1
    assert part(report, "Landed") == r"- Task 1: Paint \<b\>it\</b\> (checked)"
    assert "Euro or dollar?" in part(report, "Needs you")
    assert part(report, "Next").startswith("- `cw inbox`")
    assert f"commit `{night.tasks()['1']['commit'][:10]}`, 1 round" in report
    assert r"The agent decided alone: blue, like the \*logo\*" in report and "Painted the door." in report
    assert box.cw("report", expect=0).stdout == box.cw("report", "agent-2", expect=0).stdout == report

    status = box.cw("status", expect=0).stdout
    assert status.count("1 of 2 landed, 1 parked") == status.count("cw inbox") == 1 and "agent-" not in status
    assert "tasks 1/2" in box.cw("status", "--line", expect=0).stdout
    assert "TODO.md: 1/2 on cw/todo" in box.cw("runs", expect=0).stdout

    box.cw("answer", "2", "Euro.", expect=0)
    assert part(box.cw("report", expect=0).stdout, "Next").startswith("- `cw run`")
    assert "cw inbox" not in box.cw("status", expect=0).stdout

    box.cw("run", expect=0)
    report = box.cw("report", "--save", expect=0).stdout
    assert "## Needs you" not in report and "You answered: Euro." in part(report, "2: Price")
    assert part(report, "Next").startswith("- `cw merge`")
    assert [path.name for path in box.project.glob("CW-REPORT*")] == ["CW-REPORT.md"]


def test_a_spent_budget_is_told_once_with_the_way_on(box):
    receiver = box.cleanup.enter_context(Receiver())
    night = Night(box, ["Paint", "Sweep", "Open"], guard={"max_rounds": 1}, notify={"webhook": receiver.url})
    night.work("-j", "2", expect=10)

    notice = receiver.bodies("/")[-1]["text"]
    for text in (notice, box.cw("status", expect=0).stdout, box.read("CW-REPORT.md"), box.cw("inbox").stdout):
        assert text.count("cw run --max-rounds N") == text.count("Allow more rounds.") == 1, text
    assert notice.count("1 of 3 tasks landed on cw/todo") == 1
    assert box.cw("inbox", "--json").stdout == "[]\n"


def test_with_5000_tasks_the_opening_stays_short_and_no_decision_is_lost(box):
    Night(box, ["Paint"]).work(expect=0)
    many = [Task(str(id), f"Page {id}", "", f"page {id}", "TODO.md", id, state="landed") for id in range(2, 5001)]
    for task in many:
        task.landing = Landing("a" * 40, "proven", summary="Added it.")
        task.attempt = Attempt(f"task-{task.id}", 1, "agent-1", rounds=2, cost_usd=0.25)
    many[-2].attempt.decisions = ["No footer."]
    (state,) = (box.root / "state").rglob("store.sqlite")
    with Store(Project(box.project, state.parent)) as store:
        tasks.save(store, 1, many)

    report = box.cw("report", expect=0).stdout

    assert report.splitlines().index("## Next") < 24
    assert "and 4,990 more" in part(report, "Landed")
    assert "No footer." in part(report, "4999: Page 4999")
    assert r"| 5000 | Page 5000 | landed | aaaaaaaaaa | proven | 2 | \$0.25 |" in report
    assert "5000 of 5000 landed" in box.cw("status", expect=0).stdout
