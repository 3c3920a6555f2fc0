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

FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, BASELINE, MARGIN = 20, 12, 24, 19, 12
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
    ink = style.color.get_truecolor(palette) if style.color else palette.foreground_color
    paper = style.bgcolor.get_truecolor(palette, foreground=False) if style.bgcolor else palette.background_color
    ink, paper = (paper, ink) if style.reverse else (ink, paper)
    ink = blend_rgb(ink, paper, 0.4) if style.dim else ink
    is_wide = cell_len(glyph) == 2
    cell = Image.new("RGB", (CELL_WIDTH * (1 + is_wide), CELL_HEIGHT), paper)
    if is_wide and "\U0001f000" <= glyph < "\U00020000":
        emoji = Image.new("RGB", (136, 136), paper)
        ImageDraw.Draw(emoji).text((0, 4), glyph, font=_font("Noto Color Emoji", EMOJI_SIZE), embedded_color=True)
        return emoji.resize(cell.size)
    family = "Noto Sans Mono CJK SC" if is_wide else "DejaVu Sans Mono"
    pen = ImageDraw.Draw(cell)
    pen.text((0, BASELINE), glyph, ink, _font(family + (":bold" if style.bold else "")), anchor="ls")
    if style.underline:
        pen.line((0, BASELINE + 2, cell.width, BASELINE + 2), ink)
    return cell
