"""Draws text in any script, by font fallback: letters that Pillow's own font lacks come from the system's."""

import os
import re
import unicodedata
import warnings
from functools import cache, lru_cache
from pathlib import Path
from typing import cast

from PIL import Image, ImageDraw, ImageFont

from vocus.draw.canvas import Color

_FONT_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"),
    *("$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts"),
)
_PLAIN = re.compile("(?i)sans|arial|segoe|gothic")
_STYLED = re.compile("(?i)bold|italic|oblique|light|thin|black|condensed|narrow|mono")
_BUILT_IN = ""  # in the place of a path
_LONGEST = 200  # characters


def draw_text(
    picture: Image.Image, at: tuple[float, float], text: str, color: Color, size: int, align: float = 0
) -> None:
    """Write one line that is vertically centered on `at`. `align` is 0 for left, 0.5 or 1 for right."""
    mask = text_mask(text, size)
    picture.paste(color, (round(at[0] - align * mask.width), round(at[1] - mask.height / 2)), mask)


@lru_cache(1024)
def text_mask(text: str, size: int) -> Image.Image:
    """One line of text, white on black. The result is shared, so leave it unchanged."""
    runs = [(part, _font(path, size)) for part, path in _runs(" ".join(text[:_LONGEST].splitlines()))]
    widths = [font.getlength(part) for part, font in runs]
    mask = Image.new("L", (round(sum(widths)) + 1, 2 * size))
    pen = ImageDraw.Draw(mask)
    for place, (part, font) in enumerate(runs):
        pen.text((sum(widths[:place]), round(1.35 * size)), part, 255, font, anchor="ls")
    return mask


def _runs(text: str) -> list[tuple[str, str]]:
    """Pieces with their fonts. A word stays in one font if it can, since many scripts join their letters."""
    text = unicodedata.normalize("NFC", text)
    if (whole := _font_for(text)) is not None:
        return [(text, whole)]
    runs: list[tuple[str, str]] = []
    for word in re.findall(r"\S+\s*|\s+", text):
        for piece in [word] if _font_for(word) is not None else word:
            part, path = piece, _font_for(piece)
            if path is None:
                warnings.warn(
                    "no installed font has all letters of a label, so they are drawn as codes. Install one: "
                    "on Debian and Ubuntu, fonts-noto-core and fonts-noto-cjk.",
                    stacklevel=1,
                )
                part, path = piece.encode("unicode_escape").decode(), _BUILT_IN
            if runs and runs[-1][1] == path:
                part = runs.pop()[0] + part
            runs.append((part, path))
    return runs


def _font_for(text: str) -> str | None:
    """The first font with every letter. Spaces and joiners have no shape to look for."""
    letters = frozenset(one for one in text if unicodedata.category(one) not in ("Zs", "Cf"))
    return _font_with(
        frozenset(one for one in letters if not "!" <= one <= "~"), any(map(str.isascii, letters))
    )


@lru_cache(1024)
def _font_with(letters: frozenset[str], needs_ascii: bool) -> str | None:
    if _has_glyphs(_BUILT_IN, letters):
        return _BUILT_IN
    wanted = letters | set("a1(" * needs_ascii)
    return next((path for path in _system_fonts() if _has_glyphs(path, wanted)), None)


def _has_glyphs(path: str, letters: frozenset[str]) -> bool:
    """A font draws all letters that it lacks alike, and so like a code that is no letter."""
    try:
        font = _font(path, 16).font_variant(layout_engine=ImageFont.Layout.BASIC)
        missing = bytes(font.getmask("\U0010ffff"))
        return all(bytes(font.getmask(letter)) != missing for letter in letters)
    except (OSError, ValueError):  # it is damaged, or has only bitmaps of other sizes
        return False


@lru_cache(64)
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return (
        ImageFont.truetype(path, size) if path else cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))
    )


@cache
def _system_fonts() -> list[str]:
    """The installed fonts, plain ones first. macOS's LastResort has a placeholder for every letter."""
    folders = (Path(os.path.expanduser(os.path.expandvars(folder))) for folder in _FONT_FOLDERS)
    paths = [
        path
        for folder in folders
        if folder.is_absolute()
        for path in folder.rglob("*.[oOtT][tT][fFcC]")
        if "LastResort" not in path.name
    ]
    paths.sort(key=lambda path: (bool(_STYLED.search(path.name)), not _PLAIN.search(path.name), path.name))
    return [str(path) for path in paths]
