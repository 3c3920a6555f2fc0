"""Pull requests on GitHub, through the owner's `gh`."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from adapters.errors import Problem
from adapters.git.attended import owners_environment
from adapters.text import one_line

_NOT_LOGGED_IN = 4
_LONGEST_CAUSE = 400
_PLAIN_OUTPUT = {"GH_PROMPT_DISABLED": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0", "NO_COLOR": "1"}
_CREDENTIALS = re.compile(r"^(https?://)[^/]*@")
# Before 2.82.1, `gh pr edit` asks for a field that GitHub has removed.
_SET_TEXT = """mutation($id: ID!, $body: String!) {
  updatePullRequest(input: {pullRequestId: $id, body: $body}) { pullRequest { id } }
}"""


@dataclass(frozen=True)
class PullRequest:
    id: str
    url: str
    text: str


def require_gh() -> None:
    if shutil.which("gh") is None:
        raise Problem("A pull request needs gh, GitHub's command-line program. Install it, then run `gh auth login`.")


@dataclass(frozen=True)
class GitHub:
    """Its methods raise `Problem`."""

    top: Path
    address: str | None
    """The repository's. None leaves it to gh, which also knows ssh's aliases, but may choose any of the remotes."""

    def find(self, head: str, base: str) -> PullRequest | None:
        """The open one. A stranger's fork may have a branch of the same name."""
        fields = "id,url,body,isCrossRepository"
        output = self._pr("list", f"--head={head}", f"--base={base}", "--state=open", f"--json={fields}")
        try:
            own = [found for found in json.loads(output) if not found["isCrossRepository"]]
        except ValueError:
            raise Problem("`gh pr list` has printed something other than JSON. Try it yourself.") from None
        return PullRequest(own[0]["id"], own[0]["url"], own[0]["body"]) if own else None

    def create(self, head: str, base: str, title: str, text: str) -> str:
        """Returns its address."""
        return self._pr("create", f"--head={head}", f"--base={base}", f"--title={title}", "--body-file=-", stdin=text)

    def set_text(self, pull_request: PullRequest, text: str) -> None:
        fields = (f"--raw-field=query={_SET_TEXT}", f"--raw-field=id={pull_request.id}", "--field=body=@-")
        self._gh("api", "graphql", f"--hostname={urlsplit(pull_request.url).hostname}", *fields, stdin=text)

    def _pr(self, *arguments: str, stdin: str = "") -> str:
        repository = ["--repo", _CREDENTIALS.sub(r"\1", self.address)] if self.address else []
        return self._gh("pr", *arguments, *repository, stdin=stdin)

    def _gh(self, *arguments: str, stdin: str = "") -> str:
        environment = owners_environment() | _PLAIN_OUTPUT
        environment.pop("GH_REPO", None)
        result = subprocess.run(
            ["gh", *arguments],
            cwd=self.top,
            env=environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if result.returncode == _NOT_LOGGED_IN:
            raise Problem("gh is not logged in. Run `gh auth login`.")
        if result.returncode:
            raise Problem(f"gh failed: {one_line(result.stderr, _LONGEST_CAUSE)}")
        return result.stdout.strip()
