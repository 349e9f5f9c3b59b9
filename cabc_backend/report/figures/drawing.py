"""Shapes and texts as SVG 1.1, which browsers, KNIME's image port and vector editors all read.

A figure is as wide as a narrow pane, so that its text is never scaled down; a wide page has two side by side.
Writing the few shapes directly keeps the report quick: importing a plotting library takes longer than most runs.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

WIDTH, FONT, LINE = 460, 12, 17  # in pixels

# The palette of Okabe and Ito, which stays distinct under the common kinds of colour blindness.
BLUE, RED, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
INK, GREY, PALE, FAINT = "#1d2329", "#66707a", "#b9c0c8", "#eceef1"
PALETTE = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, INK)
DASHED, DOTTED = "6 4", "1.5 3"

_DOUBT, _BEHIND_DOUBT = "#8a3b00", "#fdf1e4"
# Upper limits of the widths of Arial's letters, in em.
_LETTERS = dict.fromkeys("ijlftI.,:;|!'/[]\\ ", 0.28) | dict.fromkeys("r()-", 0.34) | dict.fromkeys("MWmw@%…→", 1.0)

Point = tuple[float, float]


class Pen(NamedTuple):
    """How something is drawn. `mark` is its sign in a legend: "line", "dot" or "box"."""

    colour: str
    dash: str = ""
    width: float = 2
    mark: str = "line"


CHANCE = Pen(GREY, DOTTED, 1.2)


def dot(colour: str, size: float = 8) -> Pen:
    """A pen for dots of this diameter."""
    return Pen(colour, width=size, mark="dot")


def box(colour: str) -> Pen:
    """A pen for areas."""
    return Pen(colour, mark="box")


def distinct_pen(number: int) -> Pen:
    """One of 21 lines that can be told apart."""
    return Pen(PALETTE[number % len(PALETTE)], ("", DASHED, DOTTED)[number // len(PALETTE) % 3])


def blend(low: str, high: str, share: float) -> str:
    """The colour that lies this share of the way from one to another."""
    channels = zip(bytes.fromhex(low[1:]), bytes.fromhex(high[1:]), strict=True)
    return "#" + bytes(round(start + share * (end - start)) for start, end in channels).hex()


def width_of(words: str, size: float = FONT) -> float:
    """About how many pixels a text takes, and rather more than fewer."""
    return size * sum(_LETTERS.get(letter) or _other_width(letter) for letter in words)


def _other_width(letter: str) -> float:
    if letter.isascii():
        return 0.74 if letter.isupper() else 0.58
    return 1.05 if unicodedata.east_asian_width(letter) in "WF" else 0.75


def fitted(name: str, room: float, size: float = FONT) -> str:
    """A name in at most `room` pixels. The middle goes: names differ at their ends."""
    words, kept = name, min(len(name), int(room / size / 0.28)) // 2
    while kept and width_of(words, size) > room:
        words, kept = f"{name[:kept]}…{name[-kept:]}", kept - 1
    return words


def _wrapped(words: str, size: float) -> list[str]:
    room = WIDTH - 16
    lines: list[str] = []
    for word in words.split():
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(fitted(word, room, size))
    return lines


def _as_xml(words: str) -> str:
    """XML has no way to write most control characters."""
    return escape("".join(letter if letter.isprintable() else " " for letter in words), quote=False)


class Drawing:
    """Shapes in pixels from the top left corner. `bottom` is where the next part of the figure can start."""

    def __init__(self) -> None:
        self.shapes: list[str] = []
        self.bottom = 0.0

    def text(
        self,
        x: float,
        y: float,
        words: str,
        anchor: str = "start",
        colour: str = INK,
        size: float = FONT,
        turn: int = 0,
    ) -> None:
        """A line of text whose middle is at the height `y`, turned by `turn` degrees to the left."""
        turned = f' transform="rotate({-turn} {x:.1f} {y:.1f})"' if turn else ""
        self.shapes.append(
            f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}" text-anchor="{anchor}" fill="{colour}" '
            f'font-size="{size:g}"{turned}>{_as_xml(words)}</text>'
        )

    def lines(self, runs: Iterable[Iterable[Point]], pen: Pen) -> None:
        """A line through each run of points."""
        dash = f' stroke-dasharray="{pen.dash}"' if pen.dash else ""
        self._stroke("".join(map(_path, runs)), pen, dash)

    def dots(self, points: Iterable[Point], pen: Pen, opacity: float = 1) -> None:
        """Dots, as very short lines with round ends."""
        path = "".join(f"M{x:.1f} {y:.1f}h.01" for x, y in points)
        self._stroke(path, pen, f' stroke-linecap="round" opacity="{opacity:g}"')

    def _stroke(self, path: str, pen: Pen, more: str) -> None:
        if path:
            self.shapes.append(
                f'<path d="{path}" fill="none" stroke="{pen.colour}" stroke-width="{pen.width:g}"{more}/>'
            )

    def area(self, outline: Iterable[Point], colour: str, opacity: float = 1) -> None:
        """A filled polygon."""
        if path := _path(outline):
            self.shapes.append(f'<path d="{path}z" fill="{colour}" opacity="{opacity:g}"/>')

    def rectangle(self, left: float, top: float, right: float, bottom: float, colour: str, opacity: float = 1) -> None:
        self.area([(left, top), (right, top), (right, bottom), (left, bottom)], colour, opacity)

    def legend(self, entries: Iterable[tuple[str, Pen]]) -> None:
        """Add rows of signs and labels at the bottom."""
        x, y = 8.0, self.bottom + 12
        for name, pen in entries:
            label = fitted(name, WIDTH - 50)
            if x > 8 and x + 24 + width_of(label) > WIDTH:
                x, y = 8, y + LINE
            if pen.mark == "line":
                self.lines([[(x, y), (x + 18, y)]], pen)
            elif pen.mark == "dot":
                self.dots([(x + 12, y)], dot(pen.colour))
            else:
                self.rectangle(x + 6, y - 6, x + 18, y + 6, pen.colour)
            self.text(x + 23, y, label)
            x += 35 + width_of(label)
        self.bottom = y + 10

    def figure(self, name: str, title: str, caption: str) -> "Figure":
        """The finished figure, under its file's stem."""
        return Figure(name, title, caption, "\n".join(self.shapes), self.bottom)


def _path(points: Iterable[Point]) -> str:
    corners = "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
    return corners and f"M{corners}"


class Figure(NamedTuple):
    """A figure. Its title is saved with it, and its caption stands only on the page."""

    name: str
    title: str
    caption: str
    shapes: str
    height: float

    def svg(self, doubt: str) -> str:
        """The same text serves as a file and inside the page. A `doubt` stands between title and plot."""
        title, banner, y = Drawing(), Drawing(), 4.0
        for line in _wrapped(self.title, 14):
            title.text(8, y + 9, line, size=13)
            y += LINE + 1
        if lines := _wrapped(doubt, FONT):
            banner.rectangle(4, y + 2, WIDTH - 4, y + 6 + LINE * len(lines), _BEHIND_DOUBT)
            for number, line in enumerate(lines):
                banner.text(8, y + 12.5 + LINE * number, line, colour=_DOUBT)
            y += 8 + LINE * len(lines)
        height = round(y + self.height + 8)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" version="1.1" width="{WIDTH}" height="{height}" '
            f'viewBox="0 0 {WIDTH} {height}" font-family="Arial, Helvetica, sans-serif" stroke-linejoin="round">\n'
            f'<title>{_as_xml(self.title)}</title>\n<rect width="{WIDTH}" height="{height}" fill="#fff"/>\n'
            f'<g font-weight="bold">{"".join(title.shapes)}</g>{"".join(banner.shapes)}\n'
            f'<g transform="translate(0 {y + 4:g})">\n{self.shapes}\n</g>\n</svg>\n'
        )


def widest(labels: Sequence[str], size: float = FONT) -> float:
    """The pixels that the longest of some labels needs."""
    return max((width_of(label, size) for label in labels), default=0)
