"""Kernels for a family with two parameters, each set by a linear predictor of its own."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import sympy as sp

from derivations.catalog import CATALOG, PAIRS, UNIT, Distribution, accepts_rates
from derivations.codegen import emit
from derivations.codegen.axes import Axis
from derivations.codegen.balance import Balance, Log, Stirling
from derivations.codegen.density import as_written
from derivations.codegen.printing import expm1, source
from derivations.codegen.stabilize import TOLERATED_ULPS, choices, stabilize
from derivations.codegen.subject import safe_name
from derivations.domain import ends, is_discrete
from derivations.form import domain_of, exponential_form
from derivations.links import Link
from derivations.oracle.joint import PairOracle
from derivations.vector import vector_form

ARGUMENTS = ("eta_0", "eta_1", "y")
TRIANGLE = ((0, 0), (1, 0), (1, 1))
# Only users' densities hold special functions other than Γ, and they are checked to 1e-10.
SPECIAL_ULPS = 4.1e3


@dataclass(frozen=True, eq=False)
class Pair:
    """A density with two parameters and no constants, under names that are safe in code."""

    original: Distribution

    @functools.cached_property
    def entry(self) -> Distribution:
        entry = self.original
        names = {
            symbol: sp.Symbol(safe_name(symbol, f"parameter_{position}"))
            for position, symbol in enumerate(entry.params)
        }
        y = sp.Symbol("y")
        params = {names[symbol]: values for symbol, values in entry.params.items()}
        density = entry.density.xreplace({**names, entry.y: y})
        return replace(entry, density=density, y=y, params=params)

    @functools.cached_property
    def balance(self) -> Balance:
        domain = domain_of(self.entry)
        units = [
            x for x, v in domain.items() if isinstance(v, sp.Interval) and ends(v) == ends(UNIT)
        ]
        return Balance(self.entry, domain, {x: sp.Symbol(f"{x}_gap") for x in units})

    @functools.cached_property
    def at_one(self) -> Balance | None:
        """The mass of a count of one, if Γ cancels from it. Stirling's formula would hide that."""
        entry = self.entry
        mass = sp.expand_func(entry.density.subs(entry.y, 1))
        if not is_discrete(entry.support) or mass.has(sp.gamma):
            return None
        return replace(self.balance, entry=replace(entry, density=mass))

    @property
    def is_exponential(self) -> bool:
        """False where the second parameter is a constant of a one-parameter exponential family."""
        name = self.original.name
        return not (PAIRS.get(name) == self.original and getattr(CATALOG[name], "constants", {}))

    @functools.cached_property
    def moments(self) -> tuple[sp.Matrix, tuple[sp.Expr, sp.Expr] | None]:
        """The information about the parameters, and E[y] and Var[y] if they have closed forms."""
        if self.is_exponential:
            vector = vector_form(self.entry)
            return vector.information, vector.response_moments
        form = exponential_form(CATALOG[self.original.name])
        first, second = self.entry.params
        own = form.natural_parameter.diff(first) * form.mean.diff(first)
        # The stand-in is what a Gaussian of this variance would say about the second parameter.
        stand_in = (form.variance.diff(second) / form.variance) ** 2 / 2
        return sp.diag(own, stand_in), (form.mean, form.variance)

    @property
    def mean(self) -> sp.Expr | None:
        """E[y] in the density's own symbols."""
        moments = self.moments[1]
        own = dict(zip(self.entry.params, self.original.params, strict=True))
        return moments[0].xreplace(own) if moments else None

    def log_base(self) -> str:
        summary = "The log density plus the loss, which leaves it free of eta."
        texts = {"total": as_written(self.balance.parts[2])}
        return emit.function("log_base", ARGUMENTS, summary, texts, "(total,)")

    def fields(self, weights_divide: bool) -> dict[str, str]:
        """The fields of the family's record, but for its links."""
        entry = self.original
        support = sp.Interval(*ends(entry.support)) if accepts_rates(entry) else entry.support
        return {
            "name": repr(entry.name),
            "parameters": repr(tuple(symbol.name for symbol in entry.params)),
            "support": emit.range_of(support),
            "weights_divide": repr(weights_divide),
            "expected_is_exact": repr(self.is_exponential),
            "closed_moments": repr(self.mean is not None),
            "first_is_mean": repr(self.mean == next(iter(entry.params))),
            "log_base": "log_base",
        }

    def axes(self, links: Sequence[Link]) -> tuple[Axis, ...]:
        ranges = zip(self.entry.params.items(), links, strict=True)
        return tuple(Axis(k, *parameter, link) for k, (parameter, link) in enumerate(ranges))

    def oracle(self, links: Sequence[Link]) -> PairOracle:
        """What the kernels under these links should return. Only the log base is derived."""
        ranges = [axis.valid[:2] for axis in self.axes(links)]
        inverses = [link.inverse for link in links]
        return PairOracle(self.entry, inverses, ranges, self.balance.parts[2], self.is_exponential)

    def blocks(self, links: Sequence[Link], prefix: str) -> list[str]:
        """The functions of one choice of links, and then the record that gathers them."""
        axes = self.axes(links)
        names = ("score", "observed", "expected", "misfit", "moments")
        functions = [getattr(_Function(self, axes, prefix), name)() for name in names]
        fields = {name: f"{prefix}_{name}" for name in names}
        fields["eta_ranges"] = repr(tuple(axis.valid[:2] for axis in axes))
        fields["interior"] = repr(tuple(axis.valid[2] for axis in axes))
        return [*functions, emit.record(prefix.upper(), "PairLinkCode", fields)]


@dataclass(frozen=True, eq=False)
class _Function:
    """One function being written: the pieces that it needs of each η, and its assignments."""

    pair: Pair
    axes: tuple[Axis, ...]
    prefix: str
    specials: tuple[dict[str, sp.Expr], ...] = field(default_factory=lambda: ({}, {}))
    texts: dict[str, str] = field(default_factory=dict)

    def score(self) -> str:
        self.texts["loss"] = self._sum(self.pair.balance.parts[:2])
        for axis in self.axes:
            slope = self._derivative(functools.partial(_slope, axis=axis))
            self.texts[f"gradient_{axis.index}"] = _scaled(slope, axis)
        tests = [test for axis in self.axes if (test := emit.inside(axis.grid))]
        guard = [f"if not ({' and '.join(tests)}):", f"{emit.INDENT}return inf, nan, nan"]
        summary = "The loss and its gradient."
        return self._define("score", summary, "loss, gradient_0, gradient_1", *guard * bool(tests))

    def observed(self) -> str:
        for a, b in TRIANGLE:
            first, second = self.axes[a], self.axes[b]
            bend = self._derivative(functools.partial(_bend, first=first, second=second))
            text = _scaled(bend, first, second)
            if a == b and first.bend[1] != 0:
                text += f" + bend_{a} * ({self._derivative(functools.partial(_slope, axis=first))})"
            self.texts[f"curvature_{a}{b}"] = text
        return self._triangle("observed", "The second derivatives of the loss.")

    def expected(self) -> str:
        for a, b in TRIANGLE:
            first, second = self.axes[a], self.axes[b]
            entry = self.pair.moments[0][a, b] * first.stride * second.stride
            text = self._sum([self.pair.balance.with_stirling(entry)])
            self.texts[f"curvature_{a}{b}"] = _scaled(text, first, second)
        stand_in = "" if self.pair.is_exponential else ", with a stand-in for the last"
        return self._triangle("expected", f"The expected second derivatives{stand_in}.")

    def misfit(self) -> str:
        call = f"{self.prefix}_{{}}({', '.join(ARGUMENTS)})".format
        if self.pair.moments[1] is None:
            self.texts["pearson"] = "gradient * quotient(gradient, information)"
            lines = [f"loss, gradient, _ = {call('score')}"]
            lines += [f"information, _, _ = {call('expected')}"]
        else:
            (mean, variance), y = self.pair.moments[1], self.pair.entry.y
            self.texts["residual"] = self._closed(y - mean)
            self.texts["variance"] = self._closed(variance)
            self.texts["pearson"] = "residual * quotient(residual, variance)"
            lines = [f"loss, _, _ = {call('score')}"]
        summary = "Twice the loss, and the squared Pearson residual."
        return self._define("misfit", summary, "2 * loss, pearson", *lines)

    def moments(self) -> str:
        mean, variance = self.pair.moments[1] or (sp.nan, sp.nan)
        self.texts["mean"] = self._closed(mean)
        for axis in self.axes:
            slope = self._closed(mean.diff(axis.parameter) * axis.stride)
            self.texts[f"slope_{axis.index}"] = _scaled(slope, axis)
        self.texts["variance"] = self._closed(variance)
        result = ", ".join([*self.texts, *(str(axis.parameter) for axis in self.axes)])
        return self._define("moments", "E[y], its gradient, Var[y] and the parameters.", result)

    def _closed(self, expression: sp.Expr) -> str:
        if expression.is_Number:
            return repr(float(expression))
        if expression.is_rational_function():
            return source(self.pair.balance.positive(expression))
        return as_written(
            expression.xreplace({e - 1: expm1(e.exp) for e in expression.atoms(sp.exp)})
        )

    def _derivative(self, operator: Callable[[sp.Expr], sp.Expr]) -> str:
        """A derivative of the loss, with a case wherever Stirling's formula would cancel."""
        parts = [operator(part) for part in self.pair.balance.parts[:2]]
        text = self._sum(parts)
        if "stirling_bend" in text and (found := self.pair.balance.near_zero(sp.Add(*parts))):
            test, expanded = found
            small = self._name("near_zero", self._sum([expanded]))
            text = f"{small} if {test} else {self._name('beyond', text)}"
        if "stirling" not in text or self.pair.at_one is None:
            return text
        exact = self._sum([operator(part) for part in self.pair.at_one.parts[:2]])
        return f"{self._name('at_one', exact)} if y == 1 else {self._name('in_general', text)}"

    def _sum(self, parts: Sequence[sp.Expr]) -> str:
        texts = (self.pair.balance.text(self._without_specials(p), self._name) for p in parts)
        return " + ".join(f"({text})" for text in texts if text) or "0.0"

    def _name(self, stem: str, text: str) -> str:
        earlier = {known: name for name, known in self.texts.items() if name.startswith(stem)}
        name = earlier.get(text, f"{stem}_{len(earlier) + 1}")
        self.texts[name] = text
        return name

    def _without_specials(self, part: sp.Expr) -> sp.Expr:
        """Name each function of one parameter that is beyond `Balance`, to stabilise it in η."""
        for axis, specials in zip(self.axes, self.specials, strict=True):
            if not _is_special(part, axis.parameter):
                continue
            groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
            for call, coefficient in self.pair.balance.terms(part).items():
                others, own = coefficient.as_independent(axis.parameter, as_Add=False)
                free, varying = call.as_independent(axis.parameter, as_Add=False)
                number, others = others.as_coeff_Mul()
                groups[others * free] += number * own * varying
            part = sp.S.Zero
            for others, own in groups.items():
                if _is_special(own, axis.parameter) and own.free_symbols == {axis.parameter}:
                    name = f"special_{axis.index}_{len(specials)}"
                    specials[name], own = axis.at(own), sp.Symbol(name)
                part += others * own
        return part

    def _triangle(self, name: str, summary: str) -> str:
        return self._define(name, summary, ", ".join(f"curvature_{a}{b}" for a, b in TRIANGLE))

    def _define(self, name: str, summary: str, result: str, *preamble: str) -> str:
        """The function, beginning with whichever pieces of each η its assignments use."""
        texts = dict(self.texts)
        pieces: dict[str, str] = {}
        for axis in self.axes:
            if isinstance(exponential := axis.at(axis.parameter), sp.exp):
                logarithm = (f"log({axis.parameter})", f"({source(exponential.exp)})")
                texts = {target: text.replace(*logarithm) for target, text in texts.items()}
        used = set(re.findall(r"\w+", " ".join([*texts.values(), result])))
        for axis, specials in zip(self.axes, self.specials, strict=True):
            offered = {
                str(axis.parameter): axis.at(axis.parameter),
                f"{axis.parameter}_gap": axis.at(1 - axis.parameter),
                f"rate_{axis.index}": axis.rate,
                f"bend_{axis.index}": axis.bend[1],
            }
            pieces |= _stable({k: v for k, v in offered.items() if k in used}, axis, TOLERATED_ULPS)
            pieces |= _stable(specials, axis, SPECIAL_ULPS)
        pieces |= {"y_gap": "1 - y"} if "y_gap" in used else {}
        name = f"{self.prefix}_{name}"
        return emit.function(name, ARGUMENTS, summary, pieces | texts, result, preamble)


def _stable(pieces: Mapping[str, sp.Expr], axis: Axis, ulps: float) -> dict[str, str]:
    texts = stabilize([choices(piece, axis.grid, ulps) for piece in pieces.values()], axis.grid)
    return dict(zip(pieces, texts, strict=True))


def _is_special(expression: sp.Expr, parameter: sp.Symbol) -> bool:
    calls = (call for call in expression.atoms(sp.Function) if call.free_symbols == {parameter})
    return any(not isinstance(call, Log | Stirling | sp.log | sp.sin | sp.cos) for call in calls)


def _slope(expression: sp.Expr, axis: Axis) -> sp.Expr:
    """The derivative in the axis's coordinate."""
    return expression.diff(axis.parameter) * axis.stride


def _bend(expression: sp.Expr, first: Axis, second: Axis) -> sp.Expr:
    """The second derivative in two coordinates, with the part of a link's that is rational."""
    slope = _slope(expression, first)
    return _slope(slope, second) + (first.bend[0] * slope if first == second else 0)


def _scaled(text: str, *axes: Axis) -> str:
    """From a derivative in the coordinates to one in the predictors."""
    rates = [f"rate_{axis.index}" for axis in axes if axis.rate != 1]
    return text if text == "0.0" else " * ".join([f"({text})", *rates])
