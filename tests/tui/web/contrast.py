"""Contrast as WCAG defines it, of two colours and of the pixels that a tab shows."""

import json
from typing import NamedTuple

READABLE = 4.5

# For each word, its background and the colours of its pixels.
# It goes as JSON, since Playwright is slow to pass many small values.
READ_PIXELS = """
await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
const canvas = document.querySelector(".xterm-text-layer");
const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", { willReadFrequently: true });
copy.drawImage(canvas, 0, 0);
const width = canvas.width / terminal.cols;
const height = canvas.height / terminal.rows;
return JSON.stringify(rows.flatMap((row, y) => [...row.translateToString().matchAll(/[a-z]{3,}/gi)].map((word) => {
    const area = [word.index * width, y * height, word[0].length * width, height];
    const pixels = new Uint32Array(copy.getImageData(...area).data.buffer);
    const background = pixels[word[0].length * width + 1];
    const rgb = (pixel) => [pixel & 255, (pixel >> 8) & 255, (pixel >> 16) & 255];
    return [word[0], rgb(background), [...new Set(pixels)].map(rgb)];
})));
"""


class Word(NamedTuple):
    contrast: float
    text: str


def contrast(one, other):
    darker, lighter = sorted([_luminance(one), _luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour):
    shares = [channel / 255 for channel in colour]
    red, green, blue = (share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def faintest_word(tab, theme_background):
    """None until the screen is drawn on this background."""
    words = json.loads(tab.run(READ_PIXELS))
    backgrounds = [f"#{bytes(background).hex()}" for _, background, _ in words]
    if backgrounds.count(theme_background) <= len(words) / 2:
        return None
    is_canvas_behind = any(len(colours) == 1 for _, _, colours in words)  # an invisible word stays so, and times out
    if is_canvas_behind:
        return None
    return min(
        Word(max(contrast(background, colour) for colour in colours), text) for text, background, colours in words
    )
