"""The perceptron, the SVM and logistic regression, as three losses of the margin."""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from derivations.catalog import CATALOG, POSITIVE, Distribution
from derivations.derivation import BUILTIN_PATIENCE, builtin
from derivations.domain import Domain
from derivations.notation import PREDICTOR, call, in_order, notation
from derivations.render import Page
from derivations.steps import Step, equal, positive, say
from derivations.timeout import patient

m, s, u, t, width = sp.symbols("m s u t delta")

LOSSES: dict[str, sp.Expr] = {
    "perceptron": sp.Max(0, -m),
    "SVM": sp.Max(0, 1 - m),
    "logistic": sp.log(1 + sp.exp(-m)),
}
PULLS = {name: -loss.rewrite(sp.Piecewise).diff(m) for name, loss in LOSSES.items()}

_ANY_MARGIN: Domain = {m: sp.S.Reals}


@dataclass(frozen=True)
class Hinge:
    """A loss that is the larger of 0 and a falling line."""

    name: str

    @property
    def line(self) -> sp.Expr:
        return sp.Add(*LOSSES[self.name].args)

    @property
    def corner(self) -> sp.Expr:
        return sp.solve(self.line, m)[0]

    @property
    def pull(self) -> sp.Expr:
        """The pull below the corner. A row exactly on the corner may take any part of it."""
        return -self.line.diff(m)


PERCEPTRON, SVM = Hinge("perceptron"), Hinge("SVM")


def rounded_hinge() -> sp.Piecewise:
    """The SVM's loss with its corner rounded, in the shortfall t of the margin from that corner.

    It is the greatest value of u·t − width·u²/2 over the pulls u that the hinge allows.
    """
    bound = u * t - width * u**2 / 2
    (best,) = sp.solve(bound.diff(u), u)
    low, high = (sp.solve(best - pull, t)[0] for pull in (0, SVM.pull))
    return sp.Piecewise(
        (bound.subs(u, 0), t <= low),
        (bound.subs(u, best), t < high),
        (bound.subs(u, SVM.pull), True),
    )


@cache
def page() -> Page:
    """The checked steps, for `derivations.render` to lay out.

    Examples
    --------
    >>> {step.status for step in page().steps}
    {'proved'}
    """
    with patient(BUILTIN_PATIENCE):
        steps = (
            _margin(),
            _hinge(PERCEPTRON, "Every mistake pulls alike, however bad, and nothing else pulls."),
            _hinge(SVM, "Only the rows on or inside that margin pull: the support vectors."),
            _cross_entropy(),
            _logistic_pull(),
            _likelihood(),
            _rounding(),
        )
    return Page("Margins: the perceptron, the SVM and logistic regression", steps)


def _loss(name: str, margin: sp.Expr = m, letter: str = "L") -> sp.Expr:
    return notation(rf"{letter}_\text{{{name}}}(@)", f"{letter}_{name}(@)", sp.S(margin))


def _pull(name: str) -> sp.Expr:
    return notation(rf"\text{{pull}}_\text{{{name}}}", f"pull_{name}")


def _shown(loss: sp.Expr) -> sp.Expr:
    return notation(r"\max(@, @)", "max(@, @)", *loss.args) if isinstance(loss, sp.Max) else loss


def _cases(*pieces: tuple[sp.Expr, sp.Basic]) -> sp.Expr:
    rows = r" \cr ".join([r"@ & \text{if } @"] * len(pieces))
    text = ";  ".join(["@ if @"] * len(pieces))
    parts = (sp.S(part) for piece in pieces for part in piece)
    return notation(rf"\begin{{cases}} {rows} \end{{cases}}", text, *parts)


def _bernoulli() -> tuple[Distribution, sp.Symbol, sp.Expr, Domain]:
    """The distribution, its parameter, the sign of its response, and the ranges of y and η."""
    entry = CATALOG["bernoulli"]
    assert isinstance(entry, Distribution)
    sign = sp.interpolate([(0, -1), (1, 1)], entry.y)
    domain = {entry.y: entry.support, builtin("bernoulli").eta: sp.S.Reals}
    return entry, next(iter(entry.params)), sign, domain


def _margin() -> Step:
    entry, _, sign, _ = _bernoulli()
    return Step(
        "One margin, three losses",
        say(
            "A linear classifier predicts a one where {} is positive. Recode the label {} as a "
            "sign {}, so that the margin {} is positive exactly when a row is classified "
            "correctly. The three classifiers differ only in the loss that they charge for a "
            "margin. A row's pull is minus the slope of its loss: descending the loss moves the "
            "weights by the pull times {}.",
            PREDICTOR,
            entry.y,
            s,
            m,
            notation(r"@\,@", "@·@", s, sp.Symbol("x")),
        ),
        [(s, sign), (m, notation(r"@\,@", "@·@", s, PREDICTOR))],
        equal({entry.y: entry.support}, sign**2, sp.S.One, claim="the sign's square is one"),
        [(_loss(name), _shown(loss)) for name, loss in LOSSES.items()],
    )


def _hinge(hinge: Hinge, meaning: str) -> Step:
    loss, corner = LOSSES[hinge.name], hinge.corner
    below, above = ({m: sp.Interval.open(*ends)} for ends in ((-sp.oo, corner), (corner, sp.oo)))
    line, slope = "the loss is that line on each side", "differentiating it gives the pull"
    return Step(
        f"The {hinge.name}'s pull",
        say(
            "The loss is a straight line on each side of its corner at {}. On the corner itself, "
            f"any pull between the two will do. {meaning}",
            sp.Eq(m, corner),
        ),
        [(_loss(hinge.name), _cases((hinge.line, m < corner), (0, m > corner)))],
        equal(below, loss, hinge.line, claim=line)
        & equal(above, loss, sp.S.Zero, claim=line)
        & equal(below, PULLS[hinge.name], hinge.pull, claim=slope)
        & equal(above, PULLS[hinge.name], sp.S.Zero, claim=slope),
        [(_pull(hinge.name), _cases((hinge.pull, m < corner), (0, m > corner)))],
    )


def _cross_entropy() -> Step:
    entry, phi, sign, domain = _bernoulli()
    family, y = builtin("bernoulli"), entry.y
    costs = {label: -sp.log(entry.density.subs(y, label)) for label in (1, 0)}
    entropy = in_order(y * costs[1], (1 - y) * costs[0])
    loss = LOSSES["logistic"].subs(m, sign * family.eta)
    return Step(
        "The logistic loss is the cross-entropy",
        say(
            "Let {}. The Bernoulli derivation gives a one the probability {}. Minus the logarithm "
            "of the mass function is then the logistic loss, for either label.",
            sp.Eq(family.eta, PREDICTOR, evaluate=False),
            sp.Eq(phi, family.mean, evaluate=False),
        ),
        [(_loss("logistic", sign.subs(y, k) * family.eta), loss.subs(y, k), cost)
         for k, cost in costs.items()],
        equal(domain, loss, entropy.subs(phi, family.mean), claim="they agree for both labels"),
        [(_loss("logistic"), entropy)],
    )  # fmt: skip


def _logistic_pull() -> Step:
    entry, phi, sign, domain = _bernoulli()
    family, pull = builtin("bernoulli"), PULLS["logistic"]
    sigmoid = sp.sympify(family.mean).subs(family.eta, -m)
    signed = sign * pull.subs(m, sign * family.eta)
    return Step(
        "The logistic pull",
        say(
            "The pull is the sigmoid of {}. It is never zero, so every row pulls, but it fades "
            "as the margin grows. With its sign, it is the residual in the Bernoulli gradient.",
            -m,
        ),
        [(notation(r"@ \cdot @", "@·@", s, _pull("logistic")), in_order(entry.y, -phi))],
        equal(_ANY_MARGIN, pull, sigmoid, claim="differentiating the loss gives the pull")
        & positive(_ANY_MARGIN, sigmoid, "it is positive")
        & positive(_ANY_MARGIN, -sigmoid.diff(m), "it falls")
        & equal(domain, signed, entry.y - family.mean, claim="it is the residual for both labels"),
        [(_pull("logistic"), pull, sigmoid)],
    )


def _likelihood() -> Step:
    totals = {name: sp.exp(-loss) + sp.exp(-loss.subs(m, -m)) for name, loss in LOSSES.items()}
    total = sp.cancel(totals["logistic"])
    verdict = equal(_ANY_MARGIN, totals["logistic"], total, sp.S.One, claim="the first total is 1")
    equations = [(_loss("logistic", m, "Z"), total)]
    for name in (PERCEPTRON.name, SVM.name):
        values = [totals[name].subs(m, at) for at in (0, 1)]
        verdict &= positive({}, abs(values[0] - values[1]), "the others are not even constant")
        equations += [(_loss(name, at, "Z"), value) for at, value in enumerate(values)]
    chances = (notation("e^{-L(@)}", "exp(−L(@))", margin) for margin in (m, -m))
    return Step(
        "Only the logistic loss gives probabilities",
        say(
            "If a loss is minus a log-likelihood, the probabilities that it implies for the two "
            "labels, whose margins are {} and {}, have a total {} of one.",
            m,
            -m,
            sp.Symbol("Z"),
        ),
        [(call("Z", m), in_order(*chances)), *equations],
        verdict,
    )


def _rounding() -> Step:
    loss = rounded_hinge()
    (_, flat), (bend, curved), (straight, _) = loss.args
    low, high, claim = flat.gts, curved.gts, "the pieces meet with equal values and slopes"
    ranges = (flat, notation("@ < @ < @", "@ < @ < @", low, t, high), t >= high)
    verdict = equal(
        _ANY_MARGIN,
        SVM.pull * (SVM.corner - m),
        SVM.line,
        claim="the shortfall times the full pull is the line",
    )
    for left, right, at in ((loss.args[0].expr, bend, low), (bend, straight, high)):
        for order in (0, 1):
            sides = (side.diff(t, order).subs(t, at) for side in (left, right))
            verdict &= equal({width: POSITIVE}, *sides, claim=claim)
    pieces = [piece.expr for piece in loss.args]
    return Step(
        "Rounding the SVM's corner",
        say(
            "Newton's method needs curvature, and the hinge has none. With {}, the hinge is the "
            "greatest value of {} over pulls {} from 0 to 1, so any choice of pulls bounds the "
            "objective from below. Subtracting {} before taking that greatest value rounds the "
            "corner over a width {}, and the solver narrows it until the bound is close.",
            sp.Eq(t, SVM.corner - m),
            u * t,
            u,
            width * u**2 / 2,
            width,
        ),
        [(_loss("rounded", t), _cases(*zip(pieces, ranges, strict=True)))],
        verdict,
        [(_pull("rounded"), _cases(*zip((p.diff(t) for p in pieces), ranges, strict=True)))],
    )
