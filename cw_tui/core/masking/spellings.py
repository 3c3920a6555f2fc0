"""The ways in which programs print a value."""

from __future__ import annotations

import base64
import html
import json
import re
import unicodedata
from urllib.parse import quote, quote_plus


def escaped_spellings(value: str) -> set[str]:
    in_json = json.dumps(value)[1:-1]
    in_url = quote(value, safe="")
    return {
        in_json,
        json.dumps(value, ensure_ascii=False)[1:-1],
        json.dumps(in_json)[1:-1],  # JSON in JSON
        in_json.replace("/", "\\/"),  # PHP
        re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", in_json),  # Go
        repr(value)[1:-1],
        repr(value.encode())[2:-1],
        in_url,
        re.sub("%..", lambda match: match[0].lower(), in_url),
        quote(value),
        quote(value, safe="!*'()"),  # JavaScript
        quote_plus(value),
        html.escape(value),
        html.escape(value, quote=False),
        value.replace("'", "'\\''"),  # sh -x
        value.replace("'", "'\"'\"'"),  # shlex
        re.sub(r'[$`"\\]', r"\\\g<0>", value),  # a shell's double quotes
        re.sub(r"[^\w@%+=:./#~-]", r"\\\g<0>", value),  # printf %q
        re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", value),  # Markdown
        value.replace("$", "$$"),  # make and Compose
        unicodedata.normalize("NFC", value),
    }


def base64_spellings(value: str) -> set[str]:
    """The part of its encoding that does not depend on its neighbours, as in `Authorization: Basic`."""
    data = value.encode()
    spellings = set()
    for skipped in range(3):  # base64 encodes groups of three bytes, and the value may start anywhere in one
        aligned = data[skipped:]
        whole_groups = aligned[: len(aligned) // 3 * 3]
        spellings.add(base64.b64encode(whole_groups).decode())
    return spellings
