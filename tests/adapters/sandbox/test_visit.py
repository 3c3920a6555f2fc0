"""Git and the guarded files, for a command in the real sandbox."""

import hashlib
import zlib
from types import SimpleNamespace

import pytest

from adapters.sandbox.bubblewrap import confined
from adapters.sandbox.confinement import Confinement
from adapters.sandbox.git import git_variables
from adapters.sandbox.visit import enter, leave

pytestmark = pytest.mark.programs("bwrap")

COMMIT = "echo new >new.txt; git add new.txt; git commit -qm New"
LAYOUTS = {
    "the owner's checkout": "",
    "a checkout with packed refs": "git gc -q",
    "a worktree on a branch": "git worktree add -q -b cw/cart ../copy",
    "a detached worktree": "git worktree add -q --detach ../copy",
    "a shared clone": "git clone -q --shared . ../copy; git -C ../copy branch other",
}
in_every_layout = pytest.mark.parametrize("layout", LAYOUTS)


class Place:
    def __init__(self, box, layout="the owner's checkout"):
        self.box = box
        self.scratch = box.root / "scratch"
        box.sh("git init -q -b main .; echo a >a.txt; git add -A; git commit -qm Start; git branch other")
        box.sh("git branch cw/other; git tag v1; git update-ref refs/cw/tasks/1 HEAD")
        box.sh(f"git worktree add -q --detach ../neighbour; {LAYOUTS[layout]}")
        self.top = box.root / "copy" if (box.root / "copy").exists() else box.project

    def start(self, script, cwd=None, **options):
        """Runs the script, and settles nothing."""
        cwd = cwd or self.top
        confinement = Confinement().adding(writable=[cwd], hidden=[self.box.project / "secret"])
        confinement = enter(confinement, cwd, cwd, self.scratch, **options)
        return self.box.run(*confined(confinement, ["sh", "-ec", script], git_variables(self.box.env)), cwd=cwd)

    def visit(self, script, **options):
        """Returns the notices."""
        done = self.start(script, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return leave(self.scratch)

    def git(self, arguments):
        return self.box.sh(f"git {arguments}", cwd=self.top).strip()

    def repository_files(self):
        folders = (self.box.project / ".git", self.top / ".git")
        files = (file for folder in folders for file in (folder, *folder.rglob("*")) if file.is_file())
        return {file: file.read_bytes() for file in files}


@in_every_layout
def test_commits_staged_changes_and_stashes_reach_the_repository(box, layout):
    place = Place(box, layout)
    branch = place.git("branch --show-current")

    script = f"""{COMMIT}; git commit -q --amend -m Amended; git log --oneline other; git diff v1
    echo b >a.txt; git stash -q; git stash pop -q; git stash push -q -m Later
    git mv a.txt b.txt; git status --short >status"""
    assert place.visit(script) == []

    assert place.git("log --format=%s") == "Amended\nStart"
    assert place.git("branch --show-current") == branch
    assert place.git("status --short") == (place.top / "status").read_text().strip()
    assert place.git("stash list --format=%gs").endswith(": Later")
    assert place.git("show stash:a.txt") == "b"
    place.git("fsck --strict")
    assert leave(place.scratch) == []


@in_every_layout
def test_nothing_else_of_the_repository_can_be_changed(box, layout):
    place = Place(box, layout)
    place.visit(COMMIT)
    before = place.repository_files()
    refused = [
        "git branch -f other HEAD",
        "git update-ref refs/heads/other HEAD",
        "git branch -D other",
        "git tag -f v1",
        "git config core.fsmonitor evil",
        "echo evil >$common/hooks/pre-commit",
        "echo evil >>$common/info/exclude",
        "mv .git moved",
        f"echo evil >{box.project}/.git/worktrees/neighbour/HEAD",
    ]
    if layout != "a shared clone":
        refused += ["git branch -f cw/other HEAD", "git update-ref refs/cw/tasks/1 HEAD"]
    without_effect = [
        "echo evil >$own/config.worktree",
        "rm -rf $common/objects/* $common/borrowed/* $common/refs/heads/other $common/packed-refs",
        "echo /tmp >$own/commondir",
    ]
    lines = [
        "own=$(git rev-parse --git-dir); common=$(git rev-parse --git-common-dir)",
        *(f"if ({command}); then echo 'allowed: {command}'; fi" for command in refused),
        *(f"({command}) || true" for command in without_effect),
    ]

    done = place.start("\n".join(lines))
    leave(place.scratch)

    assert (done.returncode, done.stdout) == (0, "")
    assert place.repository_files() == before


def test_the_first_commit_and_a_merge_that_takes_two_turns(box):
    place = Place(box)
    box.sh("git switch -q --orphan fresh")
    place.visit("echo mine >a.txt; git add a.txt; git commit -qm First")
    place.visit("! git merge -q --allow-unrelated-histories main")
    assert place.git("status --short") == "AA a.txt"

    place.visit("echo both >a.txt; git commit -qam Merged")

    assert len(place.git("log -1 --format=%p").split()) == 2
    assert place.git("status --short") == ""
    assert not (box.project / ".git/MERGE_HEAD").exists()


def test_a_new_branch_is_kept_and_an_old_one_is_not_taken_over(box):
    place = Place(box)
    assert place.visit(f"git switch -qc feature; {COMMIT}") == []
    assert place.git("log -1 --format='%s %D'") == "New HEAD -> feature"

    place.git("gc -q")
    [notice] = place.visit("git switch -q other")

    assert "HEAD is detached" in notice
    assert place.git("branch --show-current") == ""
    assert place.git("status --short") == ""


@pytest.mark.parametrize("layout", ["the owner's checkout", "a checkout with packed refs", "a worktree on a branch"])
@pytest.mark.parametrize("tidy_up", ["git gc", "git pack-refs --all"])
def test_a_new_branch_is_kept_although_the_agent_tidies_up(box, layout, tidy_up):
    place = Place(box, layout)
    place.visit(f"git switch -qc feature; {COMMIT}; git switch -q -; {tidy_up} || true")
    assert place.git("log -1 --format=%s feature") == "New"


def test_a_large_commit_starts_no_upkeep_that_could_only_fail(box):
    place = Place(box)
    box.sh("git config gc.auto 1; git config gc.autoDetach false")
    done = place.start("seq 1000 | split -l 1 -a 3; git add -A; git commit -qm Generated")
    assert (done.returncode, done.stderr) == (0, "")


def test_what_the_owner_stages_meanwhile_stays(box):
    place = Place(box)
    place.start(COMMIT)
    box.sh("echo mine >mine.txt; git add mine.txt")
    leave(place.scratch)
    assert place.git("status --short") == "A  mine.txt"


def test_when_the_owner_commits_meanwhile_neither_commit_is_lost(box):
    place = Place(box)
    place.start(COMMIT)
    box.sh("git commit -q --allow-empty -m Mine")

    [notice] = leave(place.scratch)

    assert place.git("log -1 --format=%s") == "Mine"
    assert place.git(f"log -1 --format=%s {notice.split()[-1].rstrip('.')}") == "New"


def test_packed_objects_are_brought_over_and_forged_or_missing_ones_are_not(box):
    place = Place(box)
    place.visit(f"{COMMIT}; git repack -qdl; git prune-packed")
    assert place.git("show HEAD:new.txt") == "new"

    name = hashlib.sha1(b"blob 7\0honest\n").hexdigest()
    box.write("forged", zlib.compress(b"blob 7\0forged\n"))
    [notice] = place.visit(
        f"mkdir -p .git/objects/{name[:2]}; mv forged .git/objects/{name[:2]}/{name[2:]}\n"
        "echo honest >b.txt; git add b.txt; git commit -qm Forged; git rm -q --cached b.txt"
    )

    assert "Not all that git did" in notice
    assert place.git("log -1 --format=%s") == "New"
    assert box.run("git", "cat-file", "-e", name).returncode != 0


def test_git_works_from_a_folder_of_the_repository_which_cannot_become_one(box):
    place = Place(box)
    (box.project / "shop").mkdir()
    [notice] = place.visit(f"{COMMIT}; git init -q .", cwd=box.project / "shop")
    assert "renamed it to .git.from-sandbox" in notice
    assert place.git("ls-tree -r --name-only HEAD") == "a.txt\nshop/new.txt"


def test_no_nested_repository_gets_to_run_a_program_for_the_owner(box):
    place = Place(box)
    box.sh("git -c protocol.file.allow=always submodule -q add ../neighbour library; git clone -q . vendor")
    box.sh("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),empty; mkdir empty; git commit -qm Nested")
    trap = f"config core.fsmonitor 'touch {box.root}/sprung'"

    place.visit(f"""git status; git -C library log
    for folder in library vendor; do
        if git -C $folder {trap} || rm -rf $folder/.git || mv $folder moved; then exit 1; fi
    done
    for folder in empty new; do git clone -q . $folder; git -C $folder {trap}; git add $folder; done""")

    place.git("status")
    assert not (box.root / "sprung").exists()


@pytest.mark.parametrize(
    "name",
    [
        ".claude/settings.local.json",
        ".mcp.json",
        ".codex/config.toml",
        "opencode.json",
        "hooks/pre-commit",
        "shared.git",
    ],
)
@pytest.mark.parametrize("before", ["missing", "present"])
def test_settings_in_the_project_cannot_be_changed_or_planted(box, name, before):
    place = Place(box)
    box.sh("git config core.hooksPath hooks; git config include.path ../shared.git")
    if before == "present":
        box.write(name, "# mine\n")

    done = place.start(f"mkdir -p $(dirname {name}); echo '# planted' >{name}")
    notices = leave(place.scratch)

    if before == "present":
        assert "Read-only" in done.stderr
        assert (box.read(name), notices) == ("# mine\n", [])
    else:
        assert not (box.project / name).exists()
        assert len(notices) == 1
        assert len(list(box.project.glob("*.from-sandbox"))) == 1


def test_links_neither_reveal_nor_redirect(box):
    place = Place(box)
    box.write("secret/key", "the key")
    box.write("PLAN.md", "# Plan")
    (box.home / ".env").write_text("mine")
    (box.project / ".claude").symlink_to("secret")

    script = f"if cat secret/key; then exit 1; fi; ln -sf secret/key PLAN.md; ln -s {box.home} .cyber"
    notices = place.visit(script, read_by_cw=[box.project / "PLAN.md"])

    assert len(notices) == 2
    assert not (box.project / "PLAN.md").exists()
    assert (box.home / ".env").read_text() == "mine"


@pytest.mark.parametrize("program", ["git", "bwrap", "perl"])
def test_no_program_that_cw_starts_can_be_planted_in_an_activated_venv(box, program):
    place = Place(box)
    box.write(".venv/bin/pytest", "")
    box.env["PATH"] = f"{box.project}/.venv/bin:{box.env['PATH']}"

    place.visit(f"{COMMIT}; cd .venv/bin; echo 'touch {box.root}/sprung' | tee {program} ruff; chmod +x {program}")

    assert {file.name for file in box.project.glob(".venv/bin/*")} == {f"{program}.from-sandbox", "pytest", "ruff"}
    assert not (box.root / "sprung").exists()


def test_the_index_is_brought_over_once_the_owners_git_lets_go_of_it(box, monkeypatch):
    place = Place(box)
    place.start(COMMIT)
    lock = box.write(".git/index.lock", "")
    monkeypatch.setattr("adapters.sandbox.git_return.time", SimpleNamespace(sleep=lambda _: lock.unlink()))

    assert leave(place.scratch) == []
    assert place.git("status --short") == ""
