"""The blocks of a module for a family with one predictor: its functions, and their records."""

from collections.abc import Mapping, Sequence

import sympy as sp

from derivations.catalog import Distribution, accepts_rates
from derivations.codegen import density, deviance, emit
from derivations.codegen.operations import Operations, is_smooth
from derivations.codegen.predictor import by_mean
from derivations.codegen.subject import Subject
from derivations.domain import ends

# Functions of the family that the links call, and that its record therefore leaves out.
CALLED_BY_LINKS = ("centred", "unit_deviance")


def family_parts(subject: Subject) -> tuple[dict[str, str], dict[str, str]]:
    """The functions that all links share, and the fields of the family's record."""
    entry, form = subject.entry, subject.form
    is_plain = form.sufficient_statistic == form.y
    saturated = by_mean(subject, "y" if is_plain else "t")
    functions = {} if is_plain else {"statistic": density.statistic(subject)}
    if subject.centre:
        functions["centred"] = subject.centre.function(list(map(str, subject.constants.values())))
    if saturated and not subject.is_quadratic:
        functions["unit_deviance"] = deviance.unit_deviance(subject, saturated)
    closed = bool(saturated) or subject.is_quadratic
    if isinstance(entry, Distribution):
        if closed:
            functions["saturated_loglik"] = density.saturated_loglik(subject)
        if not closed or not is_plain:
            functions["log_base"] = density.log_base(subject)
    response = _response(subject)
    rates = response == "proportion" or accepts_rates(entry)
    support = form.distribution.support.xreplace(subject.numbers)
    ranges = {s.name: entry.constants[s].xreplace(subject.numbers) for s in subject.constants}
    constants = (f"{name!r}: {emit.range_of(values)}" for name, values in ranges.items())
    fields = {
        "name": repr(entry.name),
        "parameter": repr(form.parameter.name),
        "response": repr(response),
        "support": emit.range_of(sp.Interval(*ends(support)) if rates else support),
        "constants": f"{{{', '.join(constants)}}}",
        "has_dispersion": repr(entry.dispersion is not None),
        "closed_deviance": repr(closed),
        "edges": repr(tuple(map(subject.number, subject.anchors)) * subject.spans_responses),
    }
    return functions, fields | {name: name for name in functions if name not in CALLED_BY_LINKS}


def _response(subject: Subject) -> str:
    entry = subject.entry
    if subject.trials or (
        entry.support == sp.Interval(0, 1) and not isinstance(entry, Distribution)
    ):
        return "proportion"
    return "binary" if entry.support == sp.FiniteSet(0, 1) else "number"


def link_blocks(
    operations: Operations, family: Mapping[str, str], inverse_link: str | None = None
) -> list[str]:
    """The functions of one link, and then the record that gathers them.

    `family` holds the functions from `family_parts`. `inverse_link` names a function that already
    gives E[T].
    """
    subject, grid, form = operations.subject, operations.predictor.grid, operations.subject.form
    response_mean = form.expected_response
    response_mean = None if response_mean is None else _response_mean(operations, response_mean)
    singles: Sequence[tuple[str, str, str, sp.Expr | None]] = (
        (
            "expected",
            "The expected second derivative of the loss.",
            "information",
            operations.information,
        ),
        ("mean", "E[y].", "mean", response_mean),
        ("mean_statistic", "E[T(y)].", "mean", operations.mean),
        ("parameter", "The density's own parameter.", "parameter", operations.at(form.parameter)),
    )
    blocks, fields = [operations.score()], {"score": f"{operations.prefix}_score"}
    if not operations.is_canonical:
        blocks.append(operations.observed())
        fields["observed"] = f"{operations.prefix}_observed"
    # Equal expressions share a function, but the curvature keeps its own, for readers to find.
    defined: dict[tuple[bool, sp.Expr | None], str] = {(False, None): "None"}
    if inverse_link:
        defined[False, operations.mean] = inverse_link
    for field, summary, variable, expression in singles:
        key = (field == "expected", expression)
        if key not in defined:
            blocks.append(operations.single(field, summary, variable, expression))
            defined[key] = f"{operations.prefix}_{field}"
        fields[field] = defined[key]
    fields.setdefault("observed", fields["expected"])
    blocks += [
        operations.misfit(fields["expected"], "unit_deviance" in family),
        operations.slopes(response_mean),
    ]
    fields |= {
        "misfit": f"{operations.prefix}_misfit",
        "slopes": f"{operations.prefix}_slopes",
        "eta_range": repr((grid.low, grid.high)),
        "mean_range": repr(tuple(map(subject.number, ends(form.mean_range)))),
        "has_mean_slope": repr(is_smooth(response_mean)),
        "interior": repr(operations.predictor.interior),
        "start": operations.start(),
        "recession": operations.recession(),
        "convex": operations.convexity(),
        "quadratic": repr(operations.is_canonical and subject.is_quadratic),
    }
    return [*blocks, emit.record(operations.prefix.upper(), "LinkCode", fields)]


def _response_mean(operations: Operations, mean: sp.Expr) -> sp.Expr:
    if isinstance(mean, sp.Piecewise):
        theta = operations.subject.form.parameter
        return mean.xreplace({theta: operations.at(theta), **operations.subject.constants})
    return operations.at(mean)
