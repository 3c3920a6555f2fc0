"""A desktop toast. Its words reach the system's notifier as arguments or variables, never as script."""

from __future__ import annotations

import html
import os
import shutil
import sys
from dataclasses import dataclass, field

from adapters.errors import Problem
from adapters.process.commands import run
from adapters.text import one_line

TIMEOUT_SECONDS = 10

_APPLESCRIPT = """on run {marker, theTitle, theText}
display notification theText with title theTitle%s
end run"""

_POWERSHELL = """$ErrorActionPreference = 'Stop'
$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$null = [Windows.Data.Xml.Dom.XmlDocument, Windows.Data.Xml.Dom.XmlDocument, ContentType = WindowsRuntime]
$document = New-Object Windows.Data.Xml.Dom.XmlDocument
$document.LoadXml($env:CW_TOAST_XML)
$toast = New-Object Windows.UI.Notifications.ToastNotification $document
$manager::CreateToastNotifier($env:CW_TOAST_APP).Show($toast)"""
# Windows drops a toast from an application that it does not know.
_POWERSHELL_APP = r"{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe"


@dataclass(frozen=True)
class Toast:
    title: str
    text: str
    app_id: str | None = None
    long: bool = True
    silent: bool = False


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)


def has_desktop() -> bool:
    if sys.platform in ("darwin", "win32"):
        return "SSH_CONNECTION" not in os.environ
    return any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))) and bool(shutil.which("notify-send"))


def command_for(toast: Toast, platform: str = sys.platform) -> Command:
    return {"darwin": _macos, "win32": _windows}.get(platform, _freedesktop)(toast)


async def show(toast: Toast) -> None:
    """Raises `Problem`."""
    command = command_for(toast)
    program = command.argv[0]
    try:
        done = await run(command.argv, env=command.env, timeout=TIMEOUT_SECONDS)
    except OSError as error:
        package = " (on Debian: libnotify-bin)" if program == "notify-send" else ""
        raise Problem(f"No toast: {program} does not start ({error.strerror}). Install it{package}.") from error
    if not done.ok:
        said = one_line(done.stderr) or ("no answer" if done.exit_code is None else f"exit {done.exit_code}")
        raise Problem(f"No toast: {program} failed ({said}). Run cw in a desktop session, or set notify.toast = false.")


def _freedesktop(toast: Toast) -> Command:
    # The daemon reads the body as markup, and notify-send first reads backslash escapes in it.
    body = html.escape(toast.text, quote=False).replace("\\", "\\\\")
    options = [f"--app-name={toast.app_id or 'cw'}"]
    options += ["--expire-time=0"] * toast.long + ["--hint=boolean:suppress-sound:true"] * toast.silent
    return Command(["notify-send", *options, "--", toast.title, body])


def _macos(toast: Toast) -> Command:
    script = _APPLESCRIPT % ("" if toast.silent else ' sound name "Glass"')
    # The first plain argument ends osascript's options, so a title may begin with a dash.
    return Command(["osascript", "-e", script, "cw", toast.title, toast.text])


def _windows(toast: Toast) -> Command:
    texts = "".join(f"<text>{html.escape(part)}</text>" for part in (toast.title, toast.text))
    xml = (
        f'<toast duration="{"long" if toast.long else "short"}">'
        f'<visual><binding template="ToastGeneric">{texts}</binding></visual>'
        f'<audio silent="{str(toast.silent).lower()}"/></toast>'
    )
    argv = ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL.replace("\n", "; ")]
    return Command(argv, {"CW_TOAST_XML": xml, "CW_TOAST_APP": toast.app_id or _POWERSHELL_APP})
