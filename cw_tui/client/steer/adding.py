"""Adding a task to the present run, from one sentence of the owner's."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from adapters.files import write_atomically
from adapters.text import is_utf8, plain
from cw_tui.client.agent_names import agent_names, require_agent
from cw_tui.client.steer import control
from cw_tui.config.backlog import task_file_name
from cw_tui.config.loading import from_stored
from cw_tui.config.plan_file import read_plan
from cw_tui.config.task_file import task_file_text
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.following import known_tasks
from cw_tui.core.backlog.formats.adding import Added, list_with_task, own_words, plan_with_task
from cw_tui.core.backlog.formats.wording import without_waits
from cw_tui.core.backlog.listed import BadTaskFile
from cw_tui.core.stops import Stop
from cw_tui.core.units import listed, one_spaced
from cw_tui.engine.ownership import require_owner
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import Card, Status, project_status

SENTENCE_LIMIT = 500


def add_task(project: Project, sentence: str, agent: str | None) -> str:
    """Blocks, and returns a receipt. Raises `Problem` to refuse, with nothing changed. A backlog ignores `agent`."""
    require_owner(project, "Adding a task")
    status = project_status(project)
    if status["mode"] == "poke":
        raise Problem("A poke has no tasks, so none can be added.")
    if status["mode"] not in ("plan", "backlog"):
        raise Problem("There is no run yet to add a task to.")
    words = _words_of(sentence)
    if status["mode"] == "backlog":
        return _add_to_backlog(project, status, words)
    return _add_to_plan(project, status, _card_of(status, agent), words)


def _words_of(sentence: str) -> str:
    if len(sentence) > SENTENCE_LIMIT:
        raise UsageProblem(f"The sentence is over {SENTENCE_LIMIT} characters. Shorten it, or write it in the file.")
    if not is_utf8(sentence):
        raise UsageProblem("The sentence is not UTF-8 text. Type it again.")
    words = own_words(one_spaced(plain(one_spaced(sentence))))
    if not any(character.isalnum() for character in without_waits(words)):
        raise UsageProblem("The task is empty. Write what should be done.")
    return words


def _add_to_backlog(project: Project, status: Status, words: str) -> str:
    with Store(project) as store:
        run = runs.get_run(store, status["run"] or 0)
        known = known_tasks(Backlog(tasks.load(store, run["id"])))
        loaded = from_stored(runs.run_document(store, run["id"], "settings"))
    path = Path(run["plan_flag"] or "")
    name = task_file_name(project.root, path)
    task_file_text(path, name)  # for its errors only, since it drops the BOM and changes the line ends
    tag = loaded.settings.backlog.tag
    added = _write(path, name, lambda text: list_with_task(text, name, words, tag=tag, known=known))
    return _receipt(added, name)


def _card_of(status: Status, agent: str | None) -> Card:
    names = agent_names(status)
    if agent:
        require_agent(agent, names)
    elif len(names) != 1:
        raise Problem(f"Choose the agent whose plan gets the task: {listed(names, 6, ', ')}.")
    return status["agents"][names.index(agent) if agent else 0]


def _add_to_plan(project: Project, status: Status, card: Card, words: str) -> str:
    if not card["plan"]:
        raise Problem(f"{card['name']} has no plan to add a task to.")
    path = Path(card["cwd"], card["plan"])
    name = task_file_name(project.root, path)
    opened = plain(read_plan(path)[0])
    has_contract = status["stop_reason"] != Stop.DONE or status["engine"]["alive"]
    if not has_contract:
        return _receipt(_write(path, name, lambda text: plan_with_task(text, words)), name)
    try:
        added = plan_with_task(opened, words)
    except BadTaskFile as error:
        raise UsageProblem(f"{name} {error}") from None
    control.save_plan(project, card["name"], opened, added.text)
    return _receipt(added, name)


def _write(path: Path, name: str, with_task: Callable[[str], Added]) -> Added:
    try:
        added = with_task(path.read_bytes().decode())
        write_atomically(path.resolve(), added.text)
    except BadTaskFile as error:
        raise UsageProblem(f"{name} {error}") from None
    except OSError as error:
        raise Problem(f"Cannot add the task to {name}: {error.strerror}. Check its folder's permissions.") from error
    return added


def _receipt(added: Added, name: str) -> str:
    return f"Added task {added.id} to {name}."
