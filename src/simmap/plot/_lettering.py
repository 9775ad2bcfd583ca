"""Users' names in figures: shown as typed, whole, and in a font that has their script."""

from collections.abc import Iterable
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from simmap._core.notes import DataWarning, Note, warn

RULER_DPI = 200
# Longer than this, a name is a paragraph that got into the wrong cell.
LONGEST_NAME = 200
# In font sizes.
LINE_PITCH = 1.2
NO_FONT = Note(
    "No installed font has some characters of these names, so the figure shows their "
    "code points. Install a font for their script, such as one of the Noto fonts.",
    DataWarning,
)


def literal(*texts: Text) -> None:
    """Show these texts as typed (`$x_1$` is no formula), in fonts that have their characters."""
    for text in texts:
        shown, font = drawable(text.get_text(), text.get_fontproperties())
        text.set(text=shown, fontproperties=font, parse_math=False, usetex=False)


def drawable(text: str, font: FontProperties) -> tuple[str, FontProperties]:
    """Add fallback families to `font`, and spell out the characters that no installed font has."""
    own = _characters(font_manager.findfont(font))
    absent = sorted({letter for letter in text if ord(letter) not in own} - {"\n"})
    if not absent:
        return text, font
    families = {letter: _family_with(letter) for letter in absent}
    lost = {ord(letter): f"[U+{ord(letter):04X}]" for letter in absent if not families[letter]}
    if lost:
        warn(NO_FONT)
    extended = font.copy()
    extended.set_family([*dict.fromkeys([*font.get_family(), *filter(None, families.values())])])
    return text.translate(lost), extended


def one_line(name: object) -> str:
    """A name without its line breaks. One past all reason loses its middle."""
    text, half = " ".join(str(name).split()), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[:half]}…{text[-half:]}"


def shown(name: object) -> str:
    """A name for a tick label. Those are rewritten at each draw, which would undo `literal`."""
    text = one_line(name)
    return text if text.isascii() else drawable(text, FontProperties())[0]


def needs_fallback(text: str) -> bool:
    return not set(map(ord, text)) <= _characters(font_manager.findfont(FontProperties()))


def text_width(text: str, size: float) -> float:
    """The points that a line takes. Kerning and ligatures can only make it a little shorter."""
    font_file = font_manager.findfont(FontProperties())
    return sum(_advance(letter, size, font_file) for letter in text)


def text_height(text: str, size: float) -> float:
    """The points from the lowest letter to the highest. Some scripts stand taller than Latin."""
    return _measured("".join(sorted(set(f"{text}lp") - {"\n"})), size)[1]


def wrap(words: Iterable[str], size: float, width: float) -> str:
    """Join words into lines of at most `width` points. One that is wider alone stays whole."""
    lines: list[str] = []
    for word in map(shown, words):
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


@lru_cache(maxsize=4096)
def _advance(letter: str, size: float, font_file: str) -> float:
    return _measured(f"|{letter}|", size)[0] - _measured("||", size)[0]


def _measured(text: str, size: float) -> tuple[float, float]:
    text, font = drawable(text, FontProperties(size=size))
    width, height, _ = RendererAgg(1, 1, RULER_DPI).get_text_width_height_descent(text, font, False)
    return width * 72 / RULER_DPI, height * 72 / RULER_DPI


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())


@cache
def _family_with(letter: str) -> str | None:
    for family, path in _upright_fonts():
        if FT2Font(path).get_char_index(ord(letter)):
            return family
    return None


@cache
def _upright_fonts() -> list[tuple[str, str]]:
    """One file for each installed family, sans-serif ones first."""
    files = {
        entry.name: entry.fname
        for entry in font_manager.fontManager.ttflist
        # Last Resort claims every character and draws a box for each.
        if entry.style == "normal" and entry.weight == 400 and "Last Resort" not in entry.name
    }
    return sorted(files.items(), key=lambda font: ("Sans" not in font[0], font[0]))
