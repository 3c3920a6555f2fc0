"""Draws what `tmux capture-pane -e` printed as a PNG, cell by cell, as a terminal would."""

import subprocess
from functools import cache

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len, split_graphemes
from rich.color import blend_rgb
from rich.console import Console
from rich.style import Style
from rich.text import Text

from cw_tui.tui.themes import DARK

FONT_SIZE = 20
CELL_WIDTH = 12
CELL_HEIGHT = 24
BASELINE = 19
MARGIN = 12
EMOJI_SIZE = 109  # the only size that the colour font has


@cache
def _font(pattern, size=FONT_SIZE):
    found = subprocess.run(["fc-match", "-f", "%{file}", pattern], capture_output=True, text=True, check=True)
    return ImageFont.truetype(found.stdout, size)


def draw_screen(screen, size, path, palette=DARK):
    columns, rows = size
    image = Image.new("RGB", (columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN))
    image.paste(palette.background_color, (0, 0, *image.size))
    console = Console()
    for row, line in enumerate(Text.from_ansi(screen).split("\n")):
        column = 0
        for text, style, _ in line.render(console):
            for start, end, cells in split_graphemes(text)[0]:
                corner = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
                image.paste(_cell(text[start:end], style or Style(), palette), corner)
                column += cells
    image.quantize(256, dither=Image.Dither.NONE, method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


@cache
def _cell(glyph, style, palette):
    foreground, background = _colours(style, palette)
    is_wide = cell_len(glyph) == 2
    size = (2 * CELL_WIDTH if is_wide else CELL_WIDTH, CELL_HEIGHT)
    if is_wide and "\U0001f000" <= glyph < "\U00020000":
        return _emoji(glyph, background).resize(size)
    font = "Noto Sans Mono CJK SC" if is_wide else "DejaVu Sans Mono"
    if style.bold:
        font += ":bold"
    cell = Image.new("RGB", size, background)
    pen = ImageDraw.Draw(cell)
    pen.text((0, BASELINE), glyph, foreground, _font(font), anchor="ls")
    if style.underline:
        pen.line((0, BASELINE + 2, cell.width, BASELINE + 2), foreground)
    return cell


def _colours(style, palette):
    foreground = style.color.get_truecolor(palette) if style.color else palette.foreground_color
    background = style.bgcolor.get_truecolor(palette, foreground=False) if style.bgcolor else palette.background_color
    if style.reverse:
        foreground, background = background, foreground
    if style.dim:
        foreground = blend_rgb(foreground, background, 0.4)
    return foreground, background


def _emoji(glyph, background):
    image = Image.new("RGB", (136, 136), background)
    ImageDraw.Draw(image).text((0, 4), glyph, font=_font("Noto Color Emoji", EMOJI_SIZE), embedded_color=True)
    return image
