"""`cw pr`, with the real gh, a loopback mock of GitHub's API and a bare repository as the remote."""

import json
import re

import pytest

from cw_tui.client.backlog.pull_request_text import text_for
from cw_tui.core.backlog.task import Landing, Task
from tests.cli.backlog.test_merge import night_with_a_review, sign_with_ssh
from tests.lab.backlog import BRANCH, HONEST, Night
from tests.lab.loopback import Response, WebServer
from tests.lab.sandbox import CW

# gh speaks plain HTTP to this host, so the mock can stand in as its proxy.
HOST = "github.localhost"
SHOP = {"id": "R_1", "name": "shop", "owner": {"login": "ann"}, "defaultBranchRef": {"name": "main"}}


class GitHubApi(WebServer):
    def __init__(self):
        super().__init__()
        self.pulls = []
        self.repositories = set()
        self.refuses_pulls = False

    def respond(self, request):
        if not request.to("POST graphql"):
            return Response(404, {"message": "Not Found"})
        if request.headers.get("Authorization") != "token dummy":
            return Response(401, {"message": "Bad credentials"})
        asked = json.loads(request.body)
        variables = asked.get("variables") or {}
        self.repositories |= {variables.get("owner")} - {None}
        return Response(200, self._answer(asked["query"], variables), {"content-type": "application/json"})

    def _answer(self, query, variables):
        if "createPullRequest" in query:
            if self.refuses_pulls:
                return {"errors": [{"message": "must be a collaborator"}]}
            return {"data": {"createPullRequest": {"pullRequest": self._create(variables["input"])}}}
        if "updatePullRequest" in query:
            [pull] = [pull for pull in self.pulls if pull["id"] == variables["id"]]
            pull["body"] = variables["body"]
            return {"data": {"updatePullRequest": {"pullRequest": {"id": pull["id"]}}}}
        if "pullRequests(" in query:
            found = {"nodes": self.pulls, "totalCount": len(self.pulls), "pageInfo": {"hasNextPage": False}}
            return {"data": {"repository": SHOP | {"pullRequests": found}}}
        return {"data": {"repo_000" if "repo_000" in query else "repository": SHOP | {"viewerPermission": "WRITE"}}}

    def _create(self, fields):
        number = len(self.pulls) + 1
        known = {"id": f"PR_{number}", "url": f"http://{HOST}/ann/shop/pull/{number}", "state": "OPEN"}
        self.pulls.append(fields | known | {"isCrossRepository": False})
        return known


@pytest.fixture
def github(box):
    with GitHubApi() as api:
        box.env |= {"GH_HOST": HOST, "GH_TOKEN": "dummy", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
        box.env |= {"HTTP_PROXY": api.url, "HTTPS_PROXY": api.url}
        yield api


def add_remote(box, name="origin", owner="ann"):
    box.sh(f"""
        git init -q --bare ~/{name}.git
        git remote add {name} http://{HOST}/{owner}/shop.git
        git remote set-url --push {name} ~/{name}.git
    """)


def pushed(box, name="origin"):
    return box.sh(f"git -C ~/{name}.git for-each-ref '--format=%(objectname)' refs/heads/{BRANCH}").strip()


@pytest.mark.programs("gh", "tmux")
def test_the_panel_opens_one_after_a_question(box, github):
    night = Night(box, ["Paint"])
    night.work()
    terminal = box.tmux(CW, "status", "--watch")
    terminal.until("review and merge")
    terminal.press("V", "p")
    terminal.until("cw pushes cw/todo to your remote")
    terminal.press("y")
    terminal.until("There is no remote origin to push to.")

    add_remote(box)
    night.git("push -q origin main")
    terminal.press("p", "y")

    terminal.until("/ann/shop/pull/1")
    assert (len(github.pulls), pushed(box)) == (1, night.git(f"rev-parse {BRANCH}"))


@pytest.mark.programs("gh")
def test_a_pull_request_has_the_evidence_and_no_conversation_and_follows_the_branch(box, github):
    turns = {"1": "echo 1 >one.txt; done_ 'Private musings.'"}
    night = night_with_a_review(box, ["Paint <b>", "Raise"], turns)
    add_remote(box)
    night.git("push -q origin main")

    said = box.cw("pr", expect=0).stdout

    [pull] = github.pulls
    assert pull["url"] in said
    assert (pull["title"], pull["headRefName"], pull["baseRefName"]) == ("Shop", BRANCH, "main")
    assert pushed(box) == night.git(f"rev-parse {BRANCH}")
    assert "- **1** Paint \\<b\\> (checked)\n" in pull["body"]
    assert re.search(r"- \*\*2\*\* Raise \(\w+, \*\*awaits review\*\*\)", pull["body"])
    assert "`python -m pytest -q`" in pull["body"]
    assert "Private musings" not in pull["body"]

    pull["body"] += "\n\nAnn: please look at the paint."
    box.cw("drop", "2", expect=0)
    assert "Updated" in box.cw("pr", expect=0).stdout
    assert len(github.pulls) == 1
    assert pushed(box) == night.git(f"rev-parse {BRANCH}")
    assert "Raise" not in pull["body"]
    assert pull["body"].endswith("Ann: please look at the paint.")

    box.sh(f"git clone -q -b {BRANCH} ~/origin.git ~/bob; cd ~/bob; git commit -q --allow-empty -m Bob; git push -q")
    bobs = pushed(box)
    assert "has commits that yours lacks" in box.cw("pr", expect=1).stderr
    night.git(f"fetch -q ~/origin.git {BRANCH}:refs/remotes/origin/{BRANCH}")
    assert "has commits that yours lacks" in box.cw("pr", expect=1).stderr
    assert pushed(box) == bobs


@pytest.mark.programs("gh")
def test_what_is_missing_is_named_before_anything_is_pushed(box, github):
    night = Night(box, ["Paint"])
    night.work()
    box.sh("mkdir ~/only-git; ln -s $(command -v git) ~/only-git")
    assert "needs gh" in box.cw("pr", expect=1, env={"PATH": str(box.home / "only-git")}).stderr
    assert "git remote add origin" in box.cw("pr", expect=1).stderr
    add_remote(box)
    assert "gh auth login" in box.cw("pr", expect=1, env={"GH_TOKEN": "", "GH_HOST": ""}).stderr
    assert "HTTP 401" in box.cw("pr", expect=1, env={"GH_TOKEN": "expired"}).stderr
    assert "git push -u origin main" in box.cw("pr", expect=1).stderr
    assert pushed(box) == ""

    night.git("push -q origin main")
    github.refuses_pulls = True
    assert re.search("Pushed .* must be a collaborator", box.cw("pr", expect=1).stderr)
    night.git(f"merge -q {BRANCH}")
    assert "nothing to pull" in box.cw("pr", expect=1).stderr


@pytest.mark.programs("gh", "ssh-keygen")
def test_signed_commits_go_to_the_upstream_remote_and_stay_the_same_until_they_are_merged(box, github):
    night = Night(box, ["Paint", "Sweep"], {"2": ["blocked 'Which broom?'", HONEST]})
    add_remote(box, "origin", "stranger")
    add_remote(box, "work")
    box.sh("git push -qu work main:trunk; git commit -q --allow-empty -m Unpushed")
    sign_with_ssh(box)
    night.work(expect=15)

    box.sh("mv ~/key ~/lost")
    assert "git cannot sign" in box.cw("pr", expect=1).stderr
    assert pushed(box, "work") == ""
    box.sh("mv ~/lost ~/key")
    assert "1 commit of yours that work/trunk lacks" in box.cw("pr", expect=0).stderr
    first = pushed(box, "work")
    assert (github.repositories, github.pulls[0]["baseRefName"], pushed(box)) == ({"ann"}, "trunk", "")

    box.cw("answer", "2", "The secret one.", expect=0)
    box.cw("run", expect=0)
    box.cw("pr", expect=0, env={"GIT_COMMITTER_DATE": "2031-01-01T00:00:00Z"})
    second = pushed(box, "work")
    assert night.git(f"log '--format=%G? %P' -1 {second}") == f"G {first}"
    assert "secret" not in github.pulls[0]["body"]
    box.cw("merge", expect=0)
    assert night.git("rev-parse main") == second


def test_the_text_of_the_longest_backlog_fits_a_pull_request():
    landing = Landing("abc", "proven", ["test_a.py::test_`b`"])
    tasks = [Task(str(number), "Paint " * 50, "", "", "", state="landed", landing=landing) for number in range(5000)]
    text = text_for(tasks, ["make test"])
    assert len(text) < 65_536
    assert "`` test_a.py::test_`b` ``" in text
    assert "more: see the commits" in text
    assert "**5000 proven**" in text


def test_a_commit_that_the_owner_has_amended_away_is_not_pushed(box, github):
    night = Night(box, ["Paint"])
    add_remote(box)
    box.sh("echo secret >key; git add key; git commit -qm Key")
    night.work()
    box.sh("git rm -q key; git commit -q --amend --allow-empty -m Key")
    assert "no longer has" in box.cw("pr", expect=1).stderr
    assert not pushed(box)
