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
from adapters.model_api import ModelError, complete
from adapters.ocr.page import OcrPage
from adapters.ocr.settings import OcrSettings, VlmSettings
from adapters.powershell import powershell_argv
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
    """The message names each engine that was tried, its error and the remedy."""


def configured(settings: OcrSettings) -> list[str]:
    """The engines to try, in order. One that is named is tried even if it seems absent, to say what is wrong."""
    if settings.provider == "none":
        return []
    if settings.provider != "auto":
        return [settings.provider]
    is_present = {
        "rapidocr": bool(settings.python or importlib.util.find_spec("rapidocr")),
        "windows": sys.platform == "win32",
        "command": bool(settings.command),
        "vlm": settings.vlm is not None,
    }
    return [engine for engine in is_present if is_present[engine]]


async def recognise(picture: Path, settings: OcrSettings) -> OcrPage:
    errors = []
    for engine in configured(settings):
        try:
            return await _recognise_with(engine, picture, settings)
        except OcrFailed as error:
            errors.append(_explain(engine, error))
    raise OcrFailed(" ".join(errors) or _why_no_engine(settings))


async def ocr_availability(settings: OcrSettings) -> Availability:
    """Loads no model and calls no service."""
    engines = configured(settings)
    if not engines:
        return Availability(False, detail=_why_no_engine(settings))
    errors = await asyncio.gather(*(_why_unusable(engine, settings) for engine in engines))
    usable = tuple(engine for engine, error in zip(engines, errors, strict=True) if not error)
    detail = " ".join(error for error in errors if error)
    return Availability(bool(usable), channels=usable, detail=detail)


async def _why_unusable(engine: str, settings: OcrSettings) -> str:
    """Empty for an engine that is ready."""
    try:
        if engine == "vlm":
            _vlm_headers(_require_vlm(settings))
        elif engine == "command":
            program = _custom_argv(settings, "")[0]
            if not shutil.which(program):
                raise OcrFailed(f"{program} was not found")
        else:
            await _run_engine(_script_argv(engine, settings, "check"), PROBE_TIMEOUT)
    except OcrFailed as error:
        return _explain(engine, error)
    return ""


async def _recognise_with(engine: str, picture: Path, settings: OcrSettings) -> OcrPage:
    if engine == "vlm":
        return OcrPage.from_text(await _ask_model(picture, settings))
    if engine == "command":
        output = await _run_engine(_custom_argv(settings, str(picture)), settings.timeout)
        if settings.parse == "text":
            return OcrPage.from_text(output)
    else:
        output = await _run_engine(_script_argv(engine, settings, str(picture)), settings.timeout)
    try:
        return OcrPage.from_jsonl(output)
    except ValueError as error:
        raise OcrFailed(f'it printed no JSON lines with "text", but: {one_line(output, 80)}') from error


def _script_argv(engine: str, settings: OcrSettings, picture: str) -> list[str]:
    """In a process of its own, an engine can be timed out, and its memory is given back."""
    if engine == "windows":
        language = ["-Language", settings.windows_lang] if settings.windows_lang else []
        return powershell_argv(HERE / "windows.ps1", "-Picture", picture, *language)
    python = os.path.expanduser(settings.python or sys.executable)
    return [python, str(HERE / "rapid.py"), picture]


def _custom_argv(settings: OcrSettings, picture: str) -> list[str]:
    if not settings.command:
        raise OcrFailed("no command is set")
    if any("{file}" in part for part in settings.command):
        return [part.replace("{file}", picture) for part in settings.command]
    return [*settings.command, picture]


async def _run_engine(argv: Sequence[str], timeout: float) -> str:
    try:
        result = await run(argv, timeout=timeout)
    except OSError as error:
        raise OcrFailed(f"{argv[0]} does not start: {error.strerror}") from error
    if result.exit_code is None:
        raise OcrFailed(f"no answer in {timeout:g} s")
    if not result.ok:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise OcrFailed(one_line(last_line) or f"exit {result.exit_code}")
    return result.stdout.removeprefix("\ufeff")


def _require_vlm(settings: OcrSettings) -> VlmSettings:
    if settings.vlm is None:
        raise OcrFailed("no model is set")
    return settings.vlm


def _vlm_headers(vlm: VlmSettings) -> dict[str, str]:
    if not vlm.api_key_env:
        return {}
    key = os.environ.get(vlm.api_key_env, "").strip()
    if not key:
        raise OcrFailed(f"{vlm.api_key_env} is not set")
    return {"Authorization": f"Bearer {key}"}


async def _ask_model(picture: Path, settings: OcrSettings) -> str:
    vlm = _require_vlm(settings)
    headers = _vlm_headers(vlm)
    encoded = base64.b64encode(picture.read_bytes()).decode()
    content = [
        {"type": "text", "text": vlm.prompt},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded}"}},
    ]
    request = {"model": vlm.model, "temperature": 0, "messages": [{"role": "user", "content": content}]}
    try:
        completion = await complete(vlm.base_url, headers, request, vlm.timeout or settings.timeout)
    except ModelError as error:
        raise OcrFailed(str(error)) from error
    return completion.text


def _explain(engine: str, error: OcrFailed) -> str:
    return f'The OCR engine "{engine}" failed ({error}). {REMEDIES[engine]}'


def _why_no_engine(settings: OcrSettings) -> str:
    if settings.provider == "none":
        return 'OCR is turned off by ocr.provider = "none".'
    return f"No OCR engine is set up. {REMEDIES['rapidocr']}"
