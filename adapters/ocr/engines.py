"""The OCR engines, and trying them in turn."""

from __future__ import annotations

import asyncio
import base64
import importlib.util
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from adapters.agents.contract import Availability
from adapters.channels.desktop.windows import powershell
from adapters.model_api import ModelError, complete
from adapters.ocr.page import Page
from adapters.ocr.settings import OcrSettings, VlmSettings
from adapters.process.commands import run
from adapters.text import one_line

HERE = Path(__file__).parent
PROBE_TIMEOUT = 10
REMEDIES = {
    "rapidocr": "Install cw with its `ocr` extra, or set ocr.python to a Python that has rapidocr and onnxruntime.",
    "windows": "It needs Windows, and the OCR pack for ocr.windows_lang.",
    "command": 'Set ocr.command to an installed program, such as ["tesseract", "{file}", "-"].',
    "vlm": "Set ocr.vlm.model, and put the key in the variable that ocr.vlm.api_key_env names.",
}


class OcrFailed(Exception):
    """The message names each engine that was tried, its fault and the remedy."""


def configured(settings: OcrSettings) -> list[str]:
    """The engines to try, in order. One that is named is tried even if it seems absent, to say what is wrong."""
    if settings.provider != "auto":
        return [] if settings.provider == "none" else [settings.provider]
    present = {
        "rapidocr": settings.python or importlib.util.find_spec("rapidocr"),
        "windows": sys.platform == "win32",
        "command": settings.command,
        "vlm": settings.vlm,
    }
    return [engine for engine, there in present.items() if there]


async def recognise(picture: Path, settings: OcrSettings) -> Page:
    faults = []
    for engine in configured(settings):
        try:
            return await _recognise(engine, picture, settings)
        except OcrFailed as fault:
            faults.append(_explained(engine, fault))
    raise OcrFailed(" ".join(faults) or _why_none(settings))


async def ocr_availability(settings: OcrSettings) -> Availability:
    """Loads no model and calls no service."""
    engines = configured(settings)
    faults = await asyncio.gather(*(_fault(engine, settings) for engine in engines))
    usable = tuple(engine for engine, fault in zip(engines, faults, strict=True) if not fault)
    detail = " ".join(filter(None, faults)) if engines else _why_none(settings)
    return Availability(bool(usable), channels=usable, detail=detail)


async def _fault(engine: str, settings: OcrSettings) -> str:
    try:
        if engine == "vlm":
            _vlm(settings)
        elif engine == "command":
            if not shutil.which(program := _command(settings, "")[0]):
                raise OcrFailed(f"{program} was not found")
        else:
            await _output(_own_script(engine, settings, "check"), PROBE_TIMEOUT)
    except OcrFailed as fault:
        return _explained(engine, fault)
    return ""


async def _recognise(engine: str, picture: Path, settings: OcrSettings) -> Page:
    if engine == "vlm":
        return Page.from_text(await _ask_model(picture, settings))
    argv = _command(settings, str(picture)) if engine == "command" else _own_script(engine, settings, str(picture))
    printed = await _output(argv, settings.timeout)
    if engine == "command" and settings.parse == "text":
        return Page.from_text(printed)
    try:
        return Page.from_jsonl(printed)
    except ValueError as error:
        raise OcrFailed(f'it printed no JSON lines with "text", but: {one_line(printed, 80)}') from error


def _own_script(engine: str, settings: OcrSettings, picture: str) -> list[str]:
    """In a process of its own, an engine can be timed out, and its memory is given back."""
    if engine == "windows":
        language = ["-Language", settings.windows_lang] if settings.windows_lang else []
        return powershell(HERE / "windows.ps1", "-Picture", picture, *language)
    return [os.path.expanduser(settings.python or sys.executable), str(HERE / "rapid.py"), picture]


def _command(settings: OcrSettings, picture: str) -> list[str]:
    if not settings.command:
        raise OcrFailed("no command is set")
    argv = [part.replace("{file}", picture) for part in settings.command]
    return argv if any("{file}" in part for part in settings.command) else [*argv, picture]


async def _output(argv: Sequence[str], timeout: float) -> str:
    try:
        done = await run(argv, timeout=timeout)
    except OSError as error:
        raise OcrFailed(f"{argv[0]} does not start: {error.strerror}") from error
    if done.exit_code is None:
        raise OcrFailed(f"no answer in {timeout:g} s")
    if not done.ok:
        raise OcrFailed(one_line(done.stderr.strip().rpartition("\n")[2]) or f"exit {done.exit_code}")
    return done.stdout.removeprefix("\ufeff")


def _vlm(settings: OcrSettings) -> tuple[VlmSettings, dict[str, str]]:
    """The model's settings, and the headers for it."""
    if (vlm := settings.vlm) is None:
        raise OcrFailed("no model is set")
    if not vlm.api_key_env:
        return vlm, {}
    if not (key := os.environ.get(vlm.api_key_env, "").strip()):
        raise OcrFailed(f"{vlm.api_key_env} is not set")
    return vlm, {"Authorization": f"Bearer {key}"}


async def _ask_model(picture: Path, settings: OcrSettings) -> str:
    vlm, headers = _vlm(settings)
    image = {"url": f"data:image/png;base64,{base64.b64encode(picture.read_bytes()).decode()}"}
    content = [{"type": "text", "text": vlm.prompt}, {"type": "image_url", "image_url": image}]
    request = {"model": vlm.model, "temperature": 0, "messages": [{"role": "user", "content": content}]}
    try:
        return (await complete(vlm.base_url, headers, request, vlm.timeout or settings.timeout)).text
    except ModelError as error:
        raise OcrFailed(str(error)) from error


def _explained(engine: str, fault: OcrFailed) -> str:
    return f'The OCR engine "{engine}" failed ({fault}). {REMEDIES[engine]}'


def _why_none(settings: OcrSettings) -> str:
    if settings.provider == "none":
        return 'OCR is turned off by ocr.provider = "none".'
    return f"No OCR engine is set up. {REMEDIES['rapidocr']}"
