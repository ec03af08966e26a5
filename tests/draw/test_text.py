import numpy as np
import pytest

from vocus.draw import text

builders = pytest.importorskip("fontTools.fontBuilder")
pens = pytest.importorskip("fontTools.pens.ttGlyphPen")


@pytest.fixture
def fonts(tmp_path, monkeypatch):
    """The only folder of fonts."""
    monkeypatch.setattr(text, "_FONT_FOLDERS", [str(tmp_path)])
    caches = (text.text_mask, text._font_with, text._system_fonts)
    for cached in caches:
        cached.cache_clear()
    yield tmp_path
    for cached in caches:
        cached.cache_clear()


def write_font(path, letter, height):
    """A font with one letter: a bar that is as wide as the font's size."""
    pen = pens.TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, height), (100, height), (100, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder = builders.FontBuilder(100)
    builder.setupGlyphOrder([".notdef", "bar"])
    builder.setupCharacterMap({ord(letter): "bar"})
    builder.setupGlyf({".notdef": pens.TTGlyphPen(None).glyph(), "bar": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (100, 0), "bar": (100, 0)})
    builder.setupHorizontalHeader(ascent=100, descent=0)
    builder.save(path)


def ink(words):
    return np.asarray(text.text_mask(words, 20)).sum() / 255


@pytest.mark.filterwarnings("error")
def test_each_script_comes_from_the_font_that_has_it(fonts):
    (fonts / "broken.ttf").write_bytes(b"nonsense")
    write_font(fonts / "one.ttf", "猫", 50)
    write_font(fonts / "other.TTF", "ก", 25)
    assert ink("猫") == pytest.approx(20 * 10, rel=0.05)
    assert ink("猫ก cat") - ink("cat") == pytest.approx(20 * 10 + 20 * 5, rel=0.05)


def test_letters_without_a_font_are_drawn_as_codes_with_a_warning(fonts):
    with pytest.warns(UserWarning, match="no installed font"):
        drawn = text.text_mask("猫 1", 20)
    assert drawn == text.text_mask("\\u732b 1", 20)
