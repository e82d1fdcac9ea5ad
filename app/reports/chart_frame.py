"""What every chart has: axes with round ticks, their labels, and a legend."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from markupsafe import Markup

# Small enough that text stays legible when the chart is as narrow as a phone.
WIDTH, HEIGHT = 420, 270
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, WIDTH - 18, 26, HEIGHT - 42
_FONT_SIZE = 12
_LETTER_WIDTH = 6.6


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]
    label: str
    log: bool = False

    @classmethod
    def around(
        cls, values: Sequence[float] | np.ndarray, label: str, log: bool = False, snug: bool = False
    ) -> Self:
        """An axis that holds `values`. Unless it is `snug`, it ends on round numbers."""
        low, high = (float(np.min(values)), float(np.max(values))) if len(values) else (1.0, 1.0)
        if log:
            high = max(high, 2 * low)
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            steps = (1, 2, 5) if high / low < 100 else (1,)
            ticks = [step * 10.0**power for power in powers for step in steps]
            return cls(low, high, [(t, _number(t)) for t in ticks if low <= t <= high], label, True)
        if high - low <= 1e-6 * abs(high):
            low, high = (low - 1, high + 1) if low else (0, 1)
        whole = bool(np.all(np.mod(values, 1) == 0))
        step = _round_step(high - low, whole)
        if not snug:
            low, high = math.floor(low / step) * step, math.ceil(high / step) * step
        return cls(low, high, _ticks(low, high, step), label)

    @classmethod
    def between(cls, start: float, end: float, label: str) -> Self:
        """An axis from exactly `start` to `end`, which may be the lower of the two."""
        low, high = sorted((start, end))
        return cls(start, end, _ticks(low, high, _round_step(high - low, False)), label)

    def share(self, value: float) -> float:
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return float(value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Frame:
    x: Axis
    y: Axis
    legend: Mapping[str, str] = field(default_factory=dict)  # colours by name
    grid: bool = True

    def across(self, value: float) -> float:
        return _LEFT + self.x.share(value) * (_RIGHT - _LEFT)

    def down(self, value: float) -> float:
        return _BOTTOM - self.y.share(value) * (_BOTTOM - _TOP)

    def svg(self, title: str, shapes: Iterable[Markup]) -> Markup:
        return element(
            "svg",
            Markup().join([*self._axes(), *shapes, *self._legend()]),
            viewBox=f"0 0 {WIDTH} {HEIGHT}",
            width="100%",
            role="img",
            aria_label=title,
            font_size=_FONT_SIZE,
            fill="currentColor",
        )

    def _axes(self) -> Iterable[Markup]:
        for value, text in self.y.ticks:
            y = self.down(value)
            yield _rule(f"M{_LEFT - 4} {y:.1f}H{_RIGHT if self.grid else _LEFT}", 0.13)
            yield _text(text, _LEFT - 7, y + 4, "end")
        taken = -math.inf
        for value, text in sorted(self.x.ticks):
            x, half = self.across(value), _LETTER_WIDTH * len(text) / 2
            middle = min(x, WIDTH - half)
            yield _rule(f"M{x:.1f} {_BOTTOM}v4", 0.4)
            if middle - half > taken:
                yield _text(text, middle, _BOTTOM + 17)
                taken = middle + half + 3
        box = "" if self.grid else f"V{_TOP}H{_LEFT}z"
        yield _rule(f"M{_LEFT} {_BOTTOM}H{_RIGHT}{box}", 0.4)
        yield _text(self.x.label, (_LEFT + _RIGHT) / 2, HEIGHT - 6)
        upright = _text(self.y.label, -(_TOP + _BOTTOM) / 2, 11)
        yield element("g", upright, transform="rotate(-90)")

    def _legend(self) -> Iterable[Markup]:
        x = float(_LEFT)
        for name, colour in self.legend.items():
            yield element("circle", "", cx=x + 4, cy=9, r=4, fill=colour)
            yield _text(name, x + 12, 13, "start")
            x += 24 + _LETTER_WIDTH * len(name)


def element(tag: str, content: str, **attributes: object) -> Markup:
    """An SVG element. Content and values are escaped, unless they are `Markup` already."""
    pairs = (
        Markup(' {}="{}"').format(name.replace("_", "-"), _plain(value))
        for name, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(tag, Markup().join(pairs), content)


def _plain(value: object) -> object:
    return round(value, 2) if isinstance(value, float) else value


def _text(text: str, x: float, y: float, anchor: str = "middle") -> Markup:
    return element("text", text, x=x, y=y, text_anchor=anchor, fill_opacity=0.72)


def _rule(path: str, opacity: float) -> Markup:
    return element("path", "", d=path, fill="none", stroke="currentColor", stroke_opacity=opacity)


def _round_step(span: float, whole: bool) -> float:
    """The smallest 1, 2 or 5 times a power of ten that cuts `span` into at most six parts."""
    power = 10.0 ** math.floor(math.log10(span / 6))
    step = next(times * power for times in (1, 2, 5, 10) if 6.000001 * times * power >= span)
    return max(step, 1) if whole else step


def _ticks(low: float, high: float, step: float) -> list[tuple[float, str]]:
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    values = [at * step for at in range(first, last + 1)]
    decimals = max(-math.floor(math.log10(step)), 0)
    return [(at, f"{at:.{decimals}f}" if decimals else _number(at)) for at in values]


def _number(value: float) -> str:
    for size, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
