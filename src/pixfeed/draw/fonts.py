"""Which font draws a text: the one given, else Source Sans Pro, else a system font that has its script."""

import functools
import os
import reprlib
import unicodedata
import warnings
from pathlib import Path

import font_source_sans_pro
from PIL import ImageFont
from PIL.ImageFont import FreeTypeFont

from pixfeed._util import checks

Font = str | os.PathLike[str] | FreeTypeFont

MAX_FONT_SIZE = 2048

_DEFAULT: str = font_source_sans_pro.font_files_ttf["SourceSansProSemibold"]
_SYSTEM_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "$WINDIR/Fonts",
)
_NEVER_A_CHARACTER = "\uffff"


class Typeface:
    """The checked `font` and `size` arguments of a drawing function."""

    def __init__(self, font: Font | None, size: int | None, default_size: int) -> None:
        if size is not None:
            self.size = checks.integer("size", size, least=1, most=MAX_FONT_SIZE)
        else:
            self.size = round(font.size) if isinstance(font, FreeTypeFont) else min(default_size, MAX_FONT_SIZE)
        self._given = None if font is None else _given_font(font, self.size)

    def font_for(self, text: str) -> FreeTypeFont:
        if self._given:
            return self._given
        if text.isascii():
            return _load(_DEFAULT, self.size)
        characters = frozenset(c for c in text if unicodedata.category(c)[0] not in "CZ")
        path = _covering_font(characters)
        if missing := "".join(sorted(c for c in characters if not _has_glyph(path, c))):
            warnings.warn(f"found no font with {reprlib.repr(missing)}; pass font= to draw it", stacklevel=3)
        return _load(path, self.size)


def _given_font(font: Font, size: int) -> FreeTypeFont:
    if isinstance(font, FreeTypeFont):
        return font if round(font.size) == size else font.font_variant(size=size)
    if not isinstance(font, str | os.PathLike):
        raise TypeError(f"font must be a path, a system font's file name or a FreeTypeFont, got {checks.shown(font)}")
    try:
        return ImageFont.truetype(font, size)
    except OSError as error:
        raise ValueError(
            f"font must be a TrueType or OpenType file, or the file name of a system font; got {os.fspath(font)!r} "
            f"({error})"
        ) from None


@functools.lru_cache(maxsize=32)
def _load(path: str, size: int) -> FreeTypeFont:
    return FreeTypeFont(path, size)


@functools.lru_cache(maxsize=1024)
def _covering_font(characters: frozenset[str]) -> str:
    """The first font that has all the characters, or failing that the one with the most."""
    missing = [c for c in characters if not _has_glyph(_DEFAULT, c)]
    if not missing:
        return _DEFAULT
    best, fewest = _DEFAULT, len(missing)
    for path in _system_fonts():
        lacking = sum(not _has_glyph(path, c) for c in characters)
        if lacking < fewest:
            best, fewest = path, lacking
        if not fewest:
            break
    return best


@functools.cache
def _system_fonts() -> list[str]:
    """Plain sans-serif faces first: styled variants have longer names."""
    folders = (Path(os.path.expandvars(os.path.expanduser(folder))) for folder in _SYSTEM_FOLDERS)
    files = [
        file for folder in folders for file in folder.rglob("*") if file.suffix.lower() in (".ttf", ".otf", ".ttc")
    ]
    files.sort(key=lambda file: ("Sans" not in file.stem, len(file.stem.removesuffix("-Regular")), file))
    return list(map(str, files))


@functools.lru_cache(maxsize=2**16)
def _has_glyph(path: str, character: str) -> bool:
    """Pillow has no such query, but a font draws every character that it lacks in the same way."""
    try:
        font = _probe(path)
        return bytes(font.getmask(character)) != bytes(font.getmask(_NEVER_A_CHARACTER))
    except OSError:  # a damaged font, or one of fixed-size bitmaps
        return False


@functools.lru_cache(maxsize=4)
def _probe(path: str) -> FreeTypeFont:
    return FreeTypeFont(path, 16, layout_engine=ImageFont.Layout.BASIC)
