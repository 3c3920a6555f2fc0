"""Recognising compiled files."""

from __future__ import annotations

MAGIC_LENGTH = 4
# ELF, Mach-O, and Mach-O for several architectures.
_MAGIC_NUMBERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def starts_like_a_program(content: bytes) -> bool:
    return content.startswith(_MAGIC_NUMBERS)


def is_compiled(path: str, content: bytes) -> bool:
    """A program, object file or library."""
    return path.endswith((".o", ".a", ".obj", ".exe")) or starts_like_a_program(content)
