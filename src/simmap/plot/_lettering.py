"""Users' names in figures: shown as typed, in a font that has their script, and cut to fit."""

from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from simmap._core.notes import DataWarning, Note, warn

RULER_DPI = 200
LONGEST_NAME = 120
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


def shorten(name: object, limit: int = 32) -> str:
    """A name on one line. Long ones lose their middle, since ids tend to differ at the ends."""
    text = " ".join(str(name).split())
    if len(text) <= limit:
        return text
    tail = (limit - 1) // 2
    return f"{text[: limit - 1 - tail]}…{text[len(text) - tail :]}"


def extent(text: str, size: float) -> tuple[float, float]:
    """The width and height in points that `text` takes at this font size."""
    probe = Text(text=text, fontsize=size, figure=_ruler())
    literal(probe)
    box = probe.get_window_extent()
    return box.width * 72 / RULER_DPI, box.height * 72 / RULER_DPI


def wrap(words: Iterable[str], size: float, width: float) -> str:
    """Join words into lines of at most `width` points, shortening any that is wider alone."""
    lines: list[str] = []
    for word in words:
        if lines and extent(f"{lines[-1]} {word}", size)[0] <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(fit(word, size, width))
    return "\n".join(lines)


def fit(name: object, size: float, width: float) -> str:
    """Shorten a name until it is at most `width` points wide."""
    text = shorten(name, LONGEST_NAME)
    while len(text) > 3 and (taken := extent(text, size)[0]) > width:
        text = shorten(name, max(3, int(len(text) * width / taken)))
    # Tick labels are rewritten at each draw, which would undo what `literal` spells out.
    return drawable(text, FontProperties())[0]


@cache
def _ruler() -> Figure:
    figure = Figure(figsize=(1, 1), dpi=RULER_DPI)
    FigureCanvasAgg(figure)
    return figure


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
