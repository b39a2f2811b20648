"""Arithmetic that carries f(x + h) − f(x) through a traced formula, without ever subtracting."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from glmkit.kernels.elementary import log, log1p


@dataclass(frozen=True)
class Change:
    """A value at x, and its step from there to x + h. Any other operand is a constant."""

    start: Any
    step: Any

    def __add__(self, other: Any) -> Change:
        if isinstance(other, Change):
            return Change(self.start + other.start, self.step + other.step)
        return Change(self.start + other, self.step)

    def __sub__(self, other: Any) -> Change:
        return self + other * -1.0

    def __mul__(self, other: Any) -> Change:
        if isinstance(other, Change):
            step = self.step * (other.start + other.step) + self.start * other.step
            return Change(self.start * other.start, step)
        return Change(self.start * other, self.step * other)

    def __truediv__(self, other: Change) -> Change:
        ratio = self.start / other.start
        return Change(ratio, (self.step - ratio * other.step) / (other.start + other.step))

    def log(self) -> Change:
        return Change(log(self.start), log1p(self.step / self.start))

    __radd__, __rmul__ = __add__, __mul__
