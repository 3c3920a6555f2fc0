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
class ToastCommand:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)


def has_desktop() -> bool:
    if sys.platform in ("darwin", "win32"):
        return "SSH_CONNECTION" not in os.environ
    has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return has_display and shutil.which("notify-send") is not None


def command_for(toast: Toast, platform: str = sys.platform) -> ToastCommand:
    if platform == "darwin":
        return _macos_command(toast)
    if platform == "win32":
        return _windows_command(toast)
    return _freedesktop_command(toast)


async def show(toast: Toast) -> None:
    """Raises `Problem`."""
    command = command_for(toast)
    program = command.argv[0]
    try:
        result = await run(command.argv, env=command.env, timeout=TIMEOUT_SECONDS)
    except OSError as error:
        package = " (on Debian: libnotify-bin)" if program == "notify-send" else ""
        raise Problem(f"No toast: {program} does not start ({error.strerror}). Install it{package}.") from error
    if result.ok:
        return
    ending = "no answer" if result.exit_code is None else f"exit {result.exit_code}"
    cause = one_line(result.stderr) or ending
    raise Problem(f"No toast: {program} failed ({cause}). Run cw in a desktop session, or set notify.toast = false.")


def _freedesktop_command(toast: Toast) -> ToastCommand:
    # The daemon reads the body as markup, and notify-send first reads backslash escapes in it.
    body = html.escape(toast.text, quote=False).replace("\\", "\\\\")
    options = [f"--app-name={toast.app_id or 'cw'}"]
    if toast.long:
        options.append("--expire-time=0")
    if toast.silent:
        options.append("--hint=boolean:suppress-sound:true")
    return ToastCommand(["notify-send", *options, "--", toast.title, body])


def _macos_command(toast: Toast) -> ToastCommand:
    script = _APPLESCRIPT % ("" if toast.silent else ' sound name "Glass"')
    # The first plain argument ends osascript's options, so a title may begin with a dash.
    return ToastCommand(["osascript", "-e", script, "cw", toast.title, toast.text])


def _windows_command(toast: Toast) -> ToastCommand:
    texts = "".join(f"<text>{html.escape(part)}</text>" for part in (toast.title, toast.text))
    duration = "long" if toast.long else "short"
    xml = (
        f'<toast duration="{duration}">'
        f'<visual><binding template="ToastGeneric">{texts}</binding></visual>'
        f'<audio silent="{str(toast.silent).lower()}"/></toast>'
    )
    argv = ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL.replace("\n", "; ")]
    return ToastCommand(argv, {"CW_TOAST_XML": xml, "CW_TOAST_APP": toast.app_id or _POWERSHELL_APP})
