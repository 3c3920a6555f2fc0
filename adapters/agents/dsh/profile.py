"""The DSH profile that serves JSON-RPC. DSH 0.2 brings one, `sdk`; for earlier versions cw writes one."""

from __future__ import annotations

import json
from pathlib import Path

SHIPPED, OWN = "sdk", "jrpc"
SERVER_PACKAGE = "@deepseek-ai/dsh-sdk-jsonrpc-server"
_BASE_BUNDLE, _SDK_BUNDLE = "@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"


def folder_of(home: Path, name: str) -> Path:
    return home / "profiles" / name


def serves_jsonrpc(folder: Path) -> bool:
    files = (folder / name for name in ("package.json", "cordis.patch.yml"))
    written = b"".join(file.read_bytes() for file in files if file.is_file())
    return _SDK_BUNDLE.encode() in written or b"sdk-jsonrpc-server" in written


def files(name: str, server: Path | None) -> dict[str, str]:
    """`server` is the entry file of the server plugin, for a DSH that does not bring it."""
    bundles = [_BASE_BUNDLE] if server else [_BASE_BUNDLE, _SDK_BUNDLE]
    manifest = {
        "name": f"dsh-profile-{name}",
        "private": True,
        "dependencies": {},
        "dsh": {"profile": {"bundles": bundles}},
    }
    plugin = {"id": "sdk-jsonrpc-server", "name": server.as_uri()} if server else None
    patches = [{"id": "hmr", "disabled": True}, {"insert": [plugin]}] if plugin else []
    # JSON is YAML too, and quotes any path rightly.
    contents = {"package.json": manifest, "cordis.yml": [], "cordis.patch.yml": patches}
    return {file: json.dumps(content, indent=2) + "\n" for file, content in contents.items()}


def find_server(given: Path) -> Path | None:
    """In the file itself, the plugin's package, a folder where it is installed, or a built checkout of DSH."""
    packages = (given / "packages/sdk/server", given / "node_modules" / SERVER_PACKAGE, given)
    return next((path for path in (given, *(package / "lib/index.js" for package in packages)) if path.is_file()), None)
