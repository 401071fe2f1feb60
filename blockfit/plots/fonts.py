"""Fonts for the characters that Matplotlib's own, DejaVu Sans, lacks."""

import functools
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

OWN = "DejaVu Sans"


class _Installed(NamedTuple):
    family: str
    characters: np.ndarray


@functools.cache
def family_with(character: str) -> str | None:
    """The name of an installed font that has the character, if there is one."""
    if character.isascii() or _has(OWN, character):
        return OWN
    candidates = (_registered(file) for file, font in _installed().items() if ord(character) in font.characters)
    return next((family for family in candidates if _has(family, character)), None)


def is_truetype(family: str) -> bool:
    """The others have PostScript outlines, which Matplotlib would mislabel as TrueType in a PDF."""
    with suppress(ValueError):
        return not _font(family).get_ps_font_info()
    return True


def _has(family: str, character: str) -> bool:
    return bool(_font(family).get_char_index(ord(character)))


def _font(family: str) -> Any:
    """Of a family's files, the one that Matplotlib would draw with."""
    from matplotlib.font_manager import FontProperties, findfont, get_font

    return get_font(findfont(FontProperties(family=[family])))


@functools.cache
def _registered(file: str) -> str:
    """Matplotlib's list of fonts is as old as its first use."""
    from matplotlib.font_manager import fontManager

    fontManager.addfont(file)
    return _installed()[file].family


@functools.cache
def _installed() -> dict[str, _Installed]:
    """Upright and not bold, the sans-serif ones first. Those of coloured bitmaps cannot be drawn."""
    from matplotlib.font_manager import findSystemFonts
    from matplotlib.ft2font import FT2Font, StyleFlags

    fonts = {}
    for file in findSystemFonts():
        with suppress(OSError, RuntimeError):
            if (font := FT2Font(file)).scalable and font.style_flags == StyleFlags.NORMAL:
                fonts[file] = _Installed(font.family_name, np.fromiter(font.get_charmap(), np.int32))
    return dict(sorted(fonts.items(), key=lambda each: ("Sans" not in each[1].family, each[0])))
