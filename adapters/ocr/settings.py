"""The `[ocr]` table."""

from __future__ import annotations

from typing import Literal

from adapters.tables import Duration, Table


class VlmSettings(Table):
    base_url: str = "https://api.openai.com/v1"
    """Any OpenAI-compatible service. It receives pictures of the agent's window."""
    model: str
    """A model that takes images."""
    api_key_env: str = "OPENAI_API_KEY"
    """The variable that holds the key. Empty for a service that needs none."""
    prompt: str = "Transcribe all text in this picture exactly, line by line, from top to bottom. Add nothing."
    """What the model is asked."""
    timeout: Duration | None = None
    """The longest wait for the model, in place of `ocr.timeout`."""


class OcrSettings(Table):
    provider: Literal["auto", "rapidocr", "windows", "command", "vlm", "none"] = "auto"
    """The engine. `auto` tries `rapidocr`, `windows`, `command` and `vlm` in turn; `none` takes no pictures."""
    command: list[str] = []
    """A program and its arguments, with `{file}` for the picture, such as `["tesseract", "{file}", "-"]`."""
    parse: Literal["text", "jsonl"] = "text"
    """What `command` prints: plain text, or a JSON object a line with `text` and `box` (x, y, width, height)."""
    timeout: Duration = 120
    """The longest time for one picture."""
    python: str | None = None
    """The Python that has rapidocr installed, if it is not cw's own."""
    windows_lang: str | None = None
    """The language of the engine built into Windows, such as `zh-Hans`. By default the user's own."""
    vlm: VlmSettings | None = None
    """A vision model. No picture leaves the machine without this table."""
