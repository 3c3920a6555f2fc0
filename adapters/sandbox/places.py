"""Where other programs are, and where they keep their credentials, caches and temporary files."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template

Environment = Mapping[str, str]

_VARIABLE = re.compile(r"\$(\w+)")
_DEFAULTS = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": ".local/share",
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GRADLE_USER_HOME": ".gradle",
    "npm_config_cache": ".npm",
}

_CREDENTIALS = {
    "keys": "~/.ssh ~/.gnupg $GNUPGHOME ~/.password-store ~/.pki $XDG_DATA_HOME/keyrings $XDG_DATA_HOME/kwalletd "
    "$XDG_CONFIG_HOME/op $XDG_CONFIG_HOME/sops ~/.Xauthority $XAUTHORITY",
    "git": "~/.git-credentials $XDG_CONFIG_HOME/git/credentials ~/.git-credential-cache $XDG_CACHE_HOME/git/credential "
    "~/.gcm ~/.netrc $NETRC $XDG_CONFIG_HOME/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/glab-cli",
    "clouds": "~/.aws $AWS_SHARED_CREDENTIALS_FILE ~/.azure $AZURE_CONFIG_DIR $XDG_CONFIG_HOME/gcloud $CLOUDSDK_CONFIG "
    "$GOOGLE_APPLICATION_CREDENTIALS ~/.boto ~/.s3cfg ~/.oci ~/.aliyun ~/.fly $XDG_CONFIG_HOME/doctl ~/.wrangler "
    "$XDG_CONFIG_HOME/.wrangler $XDG_CONFIG_HOME/rclone ~/.terraformrc ~/.terraform.d/credentials.tfrc.json "
    "~/.pulumi/credentials.json ~/.vault-token",
    "containers": "~/.docker $DOCKER_CONFIG $XDG_CONFIG_HOME/containers/auth.json ~/.kube $KUBECONFIG",
    "databases": "~/.pgpass ~/.my.cnf",
    "publishing": "~/.pypirc $XDG_CONFIG_HOME/pypoetry/auth.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml "
    "~/.gem/credentials $XDG_CACHE_HOME/huggingface/token $XDG_CACHE_HOME/huggingface/stored_tokens",
    "agents": "~/.claude ~/.claude.json $CLAUDE_CONFIG_DIR ~/.codex $CODEX_HOME $XDG_DATA_HOME/opencode ~/.dsh "
    "$DSH_HOME ~/.gemini ~/.cursor $XDG_CONFIG_HOME/cursor $XDG_CONFIG_HOME/Cursor $XDG_CONFIG_HOME/github-copilot",
    "browsers": "~/.mozilla $XDG_CONFIG_HOME/google-chrome $XDG_CONFIG_HOME/chromium ~/snap/firefox ~/snap/chromium",
    "shells": "~/.bash_history ~/.zsh_history $XDG_DATA_HOME/fish/fish_history",
}
# These also say which registry to use, so they stay readable unless they hold a login.
_REGISTRY_SETTINGS = "~/.npmrc $NPM_CONFIG_USERCONFIG ~/.yarnrc.yml"
_LOGIN = re.compile(rb"_auth|_password|npmAuth")

# By program. Never a folder of programs or settings, such as ~/.cargo/bin. Of `a|b`, the first that is set counts.
_CACHES = {
    "pip": "$PIP_CACHE_DIR|$XDG_CACHE_HOME/pip",
    "uv": "$UV_CACHE_DIR|$XDG_CACHE_HOME/uv",
    "poetry": "$XDG_CACHE_HOME/pypoetry/cache $XDG_CACHE_HOME/pypoetry/artifacts",
    "npm": "$NPM_CONFIG_CACHE|$npm_config_cache",
    "pnpm": "$XDG_CACHE_HOME/pnpm $PNPM_HOME/store|$XDG_DATA_HOME/pnpm/store",
    "yarn": "$YARN_CACHE_FOLDER|$XDG_CACHE_HOME/yarn ~/.yarn/berry",
    "bun": "~/.bun/install/cache",
    "deno": "$DENO_DIR|$XDG_CACHE_HOME/deno",
    "cargo": "$CARGO_HOME/registry $CARGO_HOME/git",
    "go": "$GOCACHE|$XDG_CACHE_HOME/go-build $GOMODCACHE|$GOPATH/pkg/mod $GOPATH/pkg/sumdb",
    "golangci-lint": "$XDG_CACHE_HOME/golangci-lint",
    "mvn": "~/.m2/repository",
    "gradle": "$GRADLE_USER_HOME/caches",
    "composer": "$XDG_CACHE_HOME/composer",
    "dotnet": "~/.nuget/packages",
    "ccache": "$CCACHE_DIR|$XDG_CACHE_HOME/ccache",
}

_TEMPORARY = "/tmp /var/tmp /run $TMPDIR $XDG_RUNTIME_DIR"
# Links to what a system keeps in /run: its name server's address, and on NixOS its programs.
_SYSTEM_FILES = "/etc/resolv.conf /run/current-system /run/opengl-driver"


def credentials(env: Environment) -> list[Path]:
    registry_settings = filter(_holds_login, _paths(_REGISTRY_SETTINGS, env))
    return [*_paths(" ".join(_CREDENTIALS.values()), env), *registry_settings]


def prepare_caches(env: Environment) -> list[Path]:
    """Creates those of the installed tools, since a confined command could not."""
    caches = []
    for program, templates in _CACHES.items():
        for cache in _paths(templates, env):
            if not os.path.exists(cache) and _is_installed(program, env.get("PATH")):
                with contextlib.suppress(OSError):
                    cache.mkdir(parents=True)
            caches.append(cache)
    return caches


def temporary_folders(env: Environment) -> list[Path]:
    """Most sockets lie in these too."""
    return list(_paths(_TEMPORARY, env))


def needed_by_programs(env: Environment) -> list[Path]:
    """What has to stay readable even if it lies in a temporary folder."""
    on_path = list(_paths("$PATH", env))
    installations = [folder.parent for folder in on_path if _is_in_environment(folder)]
    return [*_paths(f"~ {_SYSTEM_FILES}", env), *on_path, *installations]


def find_system_program(name: str) -> str | None:
    """The system's comes first, since PATH may begin with a folder of the project, which a command can write."""
    return shutil.which(name, path=os.defpath) or shutil.which(name)


@functools.cache
def _is_installed(program: str, path: str | None) -> bool:
    return shutil.which(program, path=path) is not None


def _is_in_environment(folder: Path) -> bool:
    return folder.name == ".bin" or os.path.isdir(folder.parent / "lib")


def _holds_login(file: Path) -> bool:
    try:
        return file.is_file() and bool(_LOGIN.search(file.read_bytes()))
    except OSError:
        return False


def _paths(templates: str, env: Environment) -> Sequence[Path]:
    names = ["HOME", *_VARIABLE.findall(templates)]
    return _expanded(templates, frozenset((name, env[name]) for name in names if env.get(name)))


@functools.lru_cache(maxsize=256)
def _expanded(templates: str, given: frozenset[tuple[str, str]]) -> Sequence[Path]:
    """Remembered, since each turn waits for it."""
    home = dict(given).get("HOME") or str(Path.home())
    defaults = {name: f"{home}/{default}" for name, default in _DEFAULTS.items()}
    variables = {"HOME": home, **defaults, **dict(given)}
    words = templates.replace("~", "${HOME}").split()
    values = [_first_that_is_set(word.split("|"), variables) for word in words]
    return tuple(Path(path) for value in values for path in value.split(os.pathsep) if os.path.isabs(path))


def _first_that_is_set(templates: Iterable[str], variables: Environment) -> str:
    for template in templates:
        with contextlib.suppress(KeyError):
            return Template(template).substitute(variables)
    return ""
