"""In any order of runs, rewinds, undos and edits, the owner can get back every content that they had."""

import asyncio
import itertools
import stat

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from adapters.errors import Problem
from cw_tui.client.look.run_list import backup_entries, run_entries
from cw_tui.engine.checkpoints.destinations import RewindPlan
from cw_tui.engine.checkpoints.rewinding import rewind_files
from cw_tui.engine.request import Rewind
from cw_tui.store.database import Store
from cw_tui.store.project import Project

NAMES = st.sampled_from(["notes", "docs/draft", ".env"])
# An agent may also turn a folder into a file, and change what git ignores.
DEEDS = st.sampled_from(
    [
        "echo $$ >notes",
        "rm -rf notes docs",
        "rm -rf docs; echo $$ >docs",
        "echo .env >.gitignore; echo $$ >notes",
        "rm -f .gitignore; echo $$ >new",
    ]
)
SETTINGS = """
[agent]
adapter = "generic-cli"
options.command = ["sh", "../deed.sh"]
[evidence]
verify = ["false"]
"""


class Night(RuleBasedStateMachine):
    numbers = itertools.count()

    def __init__(self, box):
        super().__init__()
        self.box = box
        self.folder = box.write(f"night{next(self.numbers)}/cw.toml", SETTINGS).parent
        (self.folder / "PLAN.md").write_text("- [ ] work\n")
        self.had = set()
        self.rewinds = 0

    @initialize(name=NAMES, deed=DEEDS)
    def first_night(self, name, deed):
        self.edit(name, is_private=False)
        self.run(deed, is_fresh=True)

    @rule(name=NAMES, is_private=st.booleans())
    def edit(self, name, is_private):
        path = self.folder / name
        if path.parent.is_file():
            path.parent.unlink()
        path.parent.mkdir(exist_ok=True)
        text = f"version {next(self.numbers)}"
        # What the owner overwrites themselves, cw need not bring back.
        self.had -= {version for version in self.files() if version[0] == name}
        path.write_text(text)
        path.chmod(0o600 if is_private else 0o644)
        self.had.add((name, text, is_private))

    @rule(deed=DEEDS, is_fresh=st.booleans())
    def run(self, deed, is_fresh):
        self.box.write("deed.sh", deed)
        rounds = 1 if is_fresh else self.kept(run_entries)[0]["rounds"] + 1
        self.box.cw("run", "--max-rounds", rounds, *["--fresh"] * is_fresh, cwd=self.folder)

    @rule(deed=DEEDS)
    def edit_and_go_on(self, deed):
        """Chance alone seldom puts these two together, with a file that the agent then overwrites."""
        self.edit("notes", is_private=False)
        self.run(deed, is_fresh=False)

    @rule(data=st.data())
    def rewind(self, data):
        self.go_back(data.draw(st.sampled_from(self.ways_back())))
        self.rewinds += 1

    @precondition(lambda self: self.rewinds)
    @rule()
    def undo(self):
        self.go_back(Rewind(undo=True))

    @rule(data=st.data())
    def a_rewind_is_undone_exactly(self, data):
        before, backups = self.files(), len(self.kept(backup_entries))
        self.go_back(data.draw(st.sampled_from(self.ways_back())))
        if len(self.kept(backup_entries)) > backups:
            self.go_back(Rewind(undo=True))
        assert self.files() == before

    def teardown(self):
        found = self.files()
        for wish in self.ways_back():
            if self.had <= found:
                break
            self.box.sh("rm -rf notes docs .env .gitignore", cwd=self.folder)
            self.go_back(wish)
            found |= self.files()
        assert self.had <= found

    def ways_back(self):
        runs = self.kept(run_entries)
        rounds = [Rewind(round=number, run=run["run"]) for run in runs for number in range(run["rounds"] + 1)]
        return rounds + [Rewind(backup=each["backup"]) for each in self.kept(backup_entries)]

    def go_back(self, wish):
        """What the engine does for `cw rewind`, without the half second that it takes to start."""
        with Store(Project(self.folder)) as store:
            try:
                asyncio.run(rewind_files(store, RewindPlan(store, wish), []))
            except Problem as refusal:
                assert "in the way" in str(refusal) or "no rewind to undo" in str(refusal)

    def kept(self, entries):
        with Store(Project(self.folder)) as store:
            return entries(store)

    def files(self):
        paths = (self.folder / name for name in ("notes", "docs", "docs/draft", ".env", ".gitignore", "new"))
        return {
            (str(path.relative_to(self.folder)), path.read_text(), not path.stat().st_mode & stat.S_IROTH)
            for path in paths
            if path.is_file()
        }


def test_the_owner_can_get_back_every_content_that_they_had(box):
    quick = settings(max_examples=10, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Night(box), settings=quick)
