import pytest
from rich.color import blend_rgb
from textual.constants import DIM_FACTOR

from cw_tui.tui import themes
from tests.tui.web.contrast import READABLE, contrast


@pytest.mark.parametrize("palette", [themes.ON_BLACK, themes.DARK, themes.LIGHT], ids=["default", "dark", "light"])
def test_all_16_colours_and_dim_text_can_be_read(palette):
    background = palette.background_color
    dim = blend_rgb(background, palette.foreground_color, DIM_FACTOR)
    colours = [dim, *(palette.ansi_colors[number] for number in range(16))]

    assert [colour.hex for colour in colours if contrast(colour, background) < READABLE] == []
