"""The functions of η that a family needs under one link: derived, stabilised and written out."""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from derivations.algebra import invert
from derivations.codegen import emit
from derivations.codegen.predictor import Predictor
from derivations.codegen.printing import source
from derivations.codegen.rewrite import plain
from derivations.codegen.stabilize import TOLERATED_ULPS, choices, stabilize
from derivations.codegen.subject import STATISTIC, Subject, Term
from derivations.domain import is_discrete
from derivations.links import ETA

# Slopes steer Firth's method and the delta method, so nine digits need no polynomial to help them.
SLOPE_ULPS = 4.1e6
# A mean that changes by less than this share between the grid's last two points has converged.
CONVERGED = 1e-9


@dataclass(frozen=True, eq=False)
class Operations:
    """Source text for one family under one link. Functions are named `prefix`_operation."""

    subject: Subject
    predictor: Predictor
    prefix: str

    @property
    def eta(self) -> sp.Symbol:
        return self.predictor.grid.variable

    @property
    def arguments(self) -> list[str]:
        return ["eta", "y", *map(str, self.subject.constants.values())]

    def at(self, expression: sp.Expr) -> sp.Expr:
        """A function of the density's parameter, as a function of η."""
        return self.predictor.at(expression, self.subject.constants, self.subject.form.parameter)

    def slope(self, expression: sp.Expr, order: int = 1) -> sp.Expr:
        derivative = expression.diff(self.eta, order)
        return sp.factor_terms(derivative)

    @functools.cached_property
    def natural(self) -> sp.Expr:
        return self.at(self.subject.form.natural_parameter)

    @functools.cached_property
    def mean(self) -> sp.Expr:
        """E[T]."""
        return self.at(self.subject.form.mean)

    @functools.cached_property
    def information(self) -> sp.Expr:
        return self.slope(self.natural) * self.slope(self.mean)

    @functools.cached_property
    def is_canonical(self) -> bool:
        return bool(self.slope(self.natural, 2) == 0)

    @functools.cached_property
    def terms(self) -> list[Term]:
        """The pieces of the loss, in η, to differentiate."""
        return self.subject.terms(self.natural, self.at(self.subject.form.log_partition))

    @functools.cached_property
    def regular_terms(self) -> list[Term]:
        """The same pieces up to constants, to evaluate."""
        form, regular = self.subject.form, self.subject.regular
        parts = (form.natural_parameter, form.log_partition)
        return self.subject.terms(*(self.at(regular(part)) for part in parts))

    def stable(self, pieces: Mapping[str, sp.Expr], ulps: float = TOLERATED_ULPS) -> dict[str, str]:
        """Text for functions of η that are computed together."""
        grid = self.predictor.grid
        texts = stabilize([choices(piece, grid, ulps) for piece in pieces.values()], grid)
        return {
            name: repr(float(piece)) if piece.is_Rational else text
            for (name, piece), text in zip(pieces.items(), texts, strict=True)
        }

    def mixtures(self, quantities: Mapping[str, Sequence[sp.Expr]]) -> dict[str, str]:
        """Assignments of each quantity's pieces, and then of their weighted sum."""
        labels = [term.label for term in self.terms]
        texts = self.stable(
            {
                f"{name}_{label}": piece
                for name, pieces in quantities.items()
                for label, piece in zip(labels, pieces, strict=True)
            }
        )
        for name, pieces in quantities.items():
            parts = []
            for term, piece in zip(self.terms, pieces, strict=True):
                label = f"{name}_{term.label}"
                factor = texts.pop(label) if piece.is_Rational else label
                weight = self.in_statistic(term.weight)
                if piece != 0:
                    parts.append(factor if weight == "1" else f"weighted({weight}, {factor})")
            texts[name] = " + ".join(parts) or "0.0"
        return texts

    def in_statistic(self, expression: sp.Expr) -> str:
        """Text for a function of T(y), which is called y where it is y, and otherwise t."""
        name = sp.Symbol(self.statistic_name)
        return source(expression.xreplace({STATISTIC: name, **self.subject.constants}))

    @property
    def statistic_name(self) -> str:
        return "y" if self.subject.form.sufficient_statistic == self.subject.form.y else "t"

    def call(self, target: str, function: str) -> str:
        return f"{target} = {function}({', '.join(self.arguments)})"

    def define(
        self, name: str, summary: str, texts: Mapping[str, str], result: str, *preamble: str
    ) -> str:
        """A function of one row. It starts by finding T(y), if it uses it."""
        if any(re.search(r"\bt\b", text) for text in (*texts.values(), result)):
            preamble += (self.call("(t,)", "statistic"),)
        return emit.function(
            f"{self.prefix}_{name}", self.arguments, summary, texts, result, preamble
        )

    def loss(self, gradient: bool) -> dict[str, str]:
        """Assignments that end with `loss`, and with `gradient` if it is wanted."""
        if self.subject.is_quadratic:
            scale = self.in_statistic(1 / (2 * self.subject.form.variance))
            rate = {"natural_slope": self.slope(self.natural)} if gradient else {}
            texts = self.stable({"mean": self.mean, **rate})
            texts |= {
                "residual": f"mean - {self.statistic_name}",
                "loss": f"residual**2 * ({scale})",
            }
            return texts | ({"gradient": "natural_slope * residual"} if gradient else {})
        quantities = {"loss": [term.loss for term in self.regular_terms]}
        if gradient:
            quantities["gradient"] = [self.slope(term.loss) for term in self.terms]
        texts = self.mixtures(quantities)
        if self.subject.centre:
            texts |= self.stable({"log_mean": self.at(sp.log(self.subject.form.parameter))})
            arguments = ", ".join([texts.pop("loss"), "log_mean", *self.arguments[1:]])
            texts["loss"] = f"centred({arguments})"
        return texts

    def score(self) -> str:
        valid = emit.inside(self.predictor.grid)
        guard = [f"if not {valid}:", f"{emit.INDENT}return inf, nan"] if valid else []
        summary = "The loss and its derivative in eta."
        return self.define("score", summary, self.loss(gradient=True), "loss, gradient", *guard)

    def observed(self) -> str:
        if self.subject.is_quadratic:
            pieces = {"information": self.information, "bend": self.slope(self.natural, 2)}
            texts = self.stable({"mean": self.mean, **pieces})
            texts["curvature"] = f"information + bend * (mean - {self.statistic_name})"
        else:
            texts = self.mixtures({"curvature": self.curvatures})
        return self.define("observed", "The second derivative of the loss.", texts, "(curvature,)")

    @functools.cached_property
    def curvatures(self) -> list[sp.Expr]:
        return [self.slope(term.loss, 2) for term in self.terms]

    def single(self, name: str, summary: str, variable: str, expression: sp.Expr) -> str:
        """A function that is free of y."""
        if isinstance(expression, sp.Piecewise):
            texts = {variable: source(expression)}
        else:
            texts = self.stable({variable: expression})
        return self.define(name, summary, texts, f"({variable},)")

    def slopes(self, response_mean: sp.Expr | None) -> str:
        finite = is_smooth(response_mean)
        pieces = {"mean_slope": self.slope(response_mean)} if finite else {}
        pieces["information_slope"] = self.slope(self.information)
        summary = "The derivatives in eta of E[y] and of the expected curvature."
        result = f"{'mean_slope' if finite else 'nan'}, information_slope"
        return self.define("slopes", summary, self.stable(pieces, SLOPE_ULPS), result)

    def misfit(self, expected: str, closed_deviance: bool) -> str:
        """`expected` names the function for the expected curvature."""
        calls = [self.call("loss, gradient", f"{self.prefix}_score")]
        summary = "The unit deviance and the squared Pearson residual."
        if self.subject.is_quadratic:
            calls = [self.call("loss, _", f"{self.prefix}_score")]
            return self.define("misfit", summary, {}, "2 * loss, 2 * loss", *calls)
        calls.append(self.call("(information,)", expected))
        texts = {"pearson": "gradient * quotient(gradient, information)"}
        if not closed_deviance:
            summary = "Twice the loss, and the squared Pearson residual."
            return self.define("misfit", summary, texts, "2 * loss, pearson", *calls)
        gaps = self.subject.gaps(self.mean)
        arguments = ", ".join(["loss", *gaps, self.statistic_name, *self.arguments[2:]])
        result = f"unit_deviance({arguments}), pearson"
        return self.define("misfit", summary, self.stable(gaps) | texts, result, *calls)

    def start(self) -> str:
        """A Python function from E[T] to η, where the link gives one."""
        inverse, grid = self.predictor.inverse_link, self.predictor.grid
        forward = None if inverse is None else _forward(inverse, grid.low, grid.high)
        return "None" if forward is None else f"lambda mean: {forward}"

    def convexity(self) -> str:
        """Whether the loss is convex for every y: a truth value, or a test of the constants."""
        if self.is_canonical:
            return "True"
        if not self.subject.anchors:
            return "False"
        falling = self.subject.form.mean_range.start.is_infinite
        conditions = []
        for term, curvature in zip(self.terms, self.curvatures, strict=True):
            curvature = -curvature if falling and term.anchor is None else curvature
            if self._signs(curvature) <= {1}:
                continue
            factor, rest = sp.factor(curvature).as_independent(self.eta, as_Add=False)
            if not factor.free_symbols or len(signs := self._signs(rest)) != 1:
                return "False"
            conditions.append(f"{source(factor)} {'>=' if signs == {1} else '<='} 0")
        test = f"lambda {', '.join(self.arguments[2:])}: {' and '.join(conditions)}"
        return test if conditions else "True"

    def _signs(self, expression: sp.Expr) -> set[float]:
        values = choices(expression, self.predictor.grid, TOLERATED_ULPS).values
        return set(np.sign(values[np.abs(values) > 0]).tolist())

    def mean_limits(self) -> tuple[float, float]:
        """E[T] at the lower and the upper end of η."""
        values = choices(self.mean, self.predictor.grid, TOLERATED_ULPS).values[0]
        values = values[~np.isnan(values)].tolist()
        anchors = [self.subject.number(anchor) for anchor in self.subject.anchors]
        limits = []
        for last, before in ((values[0], values[1]), (values[-1], values[-2])):
            exact = [x for x in (*anchors, 0.0) if abs(x - last) < CONVERGED * (1 + abs(x))]
            converged = abs(last - before) < CONVERGED * (1 + abs(last))
            unbounded = math.copysign(math.inf, last)
            limits.append(exact[0] if exact else float(f"{last:.12g}") if converged else unbounded)
        return limits[0], limits[1]

    def recession(self) -> str:
        """For η → −∞ and η → +∞, the range of T(y) whose loss falls to a finite limit."""
        grid, limits, form = self.predictor.grid, self.mean_limits(), self.subject.form
        # A density is unbounded as it gathers at the edge of its support, where a mass is not.
        bounded = is_discrete(form.distribution.support) or form.log_base_measure is None
        edges = [] if bounded else [self.subject.number(a) for a in self.subject.anchors]
        ranges = []
        for end, limit, other in zip((grid.low, grid.high), limits, limits[::-1], strict=True):
            recedes = math.isinf(end) and math.isfinite(limit) and limit not in edges
            beyond = (-math.inf, limit) if limit < other else (limit, math.inf)
            ranges.append(beyond if recedes and limit != other else None)
        return repr(tuple(ranges))


def is_smooth(mean: sp.Expr | None) -> bool:
    """Whether E[y] is one finite formula."""
    return mean is not None and not mean.has(sp.Piecewise, sp.oo)


@functools.cache
def _forward(inverse: sp.Expr, low: float, high: float) -> str | None:
    """Python text for a link, from its inverse."""
    mean = sp.Symbol("mean")
    values = sp.Interval.open(*(sp.nsimplify(end) for end in (low, high)))
    forward = invert(plain(inverse, ETA), ETA, mean, {ETA: values})
    try:
        return None if forward is None else str(sp.pycode(forward, strict=True))
    except NotImplementedError:  # Python's math module lacks a function.
        return None
