"""Fonts for figures, fallback fonts for characters such as Chinese ones, and measuring text."""

import warnings
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from matplotlib import font_manager, get_data_path
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from otbrun.core.errors import say

_SHIPPED = Path(get_data_path()) / "fonts" / "ttf"
# STIX matches a paper's Times and keeps legends narrow. matplotlib also embeds it four times as fast as its default
# font.
PRINT = _SHIPPED / "STIXGeneral.ttf"
SCREEN = _SHIPPED / "DejaVuSans.ttf"
POINTS_PER_INCH = 72
_reported: set[str] = set()


def fonts_for(text: str, first: Path = PRINT) -> list[Path]:
    """Return `first`, followed by installed fonts for the characters of `text` that it lacks.

    If no font has a character, print a warning, once for each such character.
    """
    fonts, lacking = [first], _lacking(first, set(text) - {"\n"})
    while lacking:
        best = min([SCREEN, *_installed()], key=lambda font: len(_lacking(font, lacking)))
        if _lacking(best, lacking) == lacking:
            break
        fonts.append(best)
        lacking = _lacking(best, lacking)
    if new := [character for character in dict.fromkeys(text) if character in lacking - _reported]:
        _reported.update(new)
        say(
            f"No installed font has {''.join(new):.20}, so figures show boxes there; "
            "install one, such as Debian's fonts-wqy-microhei, or give the run a --label",
        )
    return fonts


def families_for(text: str) -> list[str]:
    return list(map(_family, fonts_for(text)))


@lru_cache(maxsize=4096)
def text_width(text: str, size: float, has_maths: bool = False) -> float:
    """Return the width of `text` in inches, at a font `size` in points."""
    font = font_manager.FontProperties(family=families_for(text), size=size, math_fontfamily="stix")
    with warnings.catch_warnings(action="ignore"):  # `fonts_for` has already warned of missing characters
        return text_to_path.get_text_width_height_descent(text, font, ismath=has_maths)[0] / POINTS_PER_INCH


@cache
def _family(font: Path) -> str:
    if font.parent != _SHIPPED:
        font_manager.fontManager.addfont(font)  # matplotlib's cached font list omits fonts installed later
    return FT2Font(str(font)).family_name


def _lacking(font: Path, characters: set[str]) -> set[str]:
    return {character for character in characters if ord(character) not in _characters(font)}


@cache
def _characters(font: Path) -> frozenset[int]:
    return frozenset(FT2Font(str(font)).get_charmap())


@cache
def _installed() -> list[Path]:
    """Return the installed fonts, best first.

    Regular styles come first. Among those, TrueType fonts come first, because every PDF reader supports them.
    """
    ranks = {}
    for path in map(Path, font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):
            font = FT2Font(str(path))
            if font.scalable:
                profile = font.get_sfnt_table("maxp")
                has_truetype_outlines = profile is not None and profile["version"] == (1, 0)
                ranks[path] = font.style_name not in ("Regular", "Book"), not has_truetype_outlines, path
    return sorted(ranks, key=ranks.__getitem__)
