"""The DSH profile that serves JSON-RPC. DSH 0.2 brings one, `sdk`; for earlier versions cw writes one."""

from __future__ import annotations

import json
from pathlib import Path

SHIPPED = "sdk"
OWN = "jrpc"
SERVER_PACKAGE = "@deepseek-ai/dsh-sdk-jsonrpc-server"
_BASE_BUNDLE = "@deepseek-ai/dsh-base"
_SDK_BUNDLE = "@deepseek-ai/dsh-sdk-app"
_SERVER_PLUGIN_ID = "sdk-jsonrpc-server"


def folder_of(home: Path, name: str) -> Path:
    return home / "profiles" / name


def serves_jsonrpc(folder: Path) -> bool:
    paths = [folder / "package.json", folder / "cordis.patch.yml"]
    content = b"".join(path.read_bytes() for path in paths if path.is_file())
    return _SDK_BUNDLE.encode() in content or _SERVER_PLUGIN_ID.encode() in content


def files(name: str, server: Path | None) -> dict[str, str]:
    """The profile's files by name. `server` is the entry file of the server plugin, for a DSH that lacks it."""
    patches: list[object] = []
    if server:
        bundles = [_BASE_BUNDLE]
        patches.append({"id": "hmr", "disabled": True})
        patches.append({"insert": [{"id": _SERVER_PLUGIN_ID, "name": server.as_uri()}]})
    else:
        bundles = [_BASE_BUNDLE, _SDK_BUNDLE]
    manifest = {
        "name": f"dsh-profile-{name}",
        "private": True,
        "dependencies": {},
        "dsh": {"profile": {"bundles": bundles}},
    }
    # JSON is YAML too, and quotes any path correctly.
    contents = {"package.json": manifest, "cordis.yml": [], "cordis.patch.yml": patches}
    return {file: json.dumps(content, indent=2) + "\n" for file, content in contents.items()}


def find_server(given: Path) -> Path | None:
    """`given` is the entry file, the plugin's package, a folder where it is installed, or a built checkout of DSH."""
    candidates = [
        given,
        given / "packages/sdk/server/lib/index.js",
        given / "node_modules" / SERVER_PACKAGE / "lib/index.js",
        given / "lib/index.js",
    ]
    return next((path for path in candidates if path.is_file()), None)
