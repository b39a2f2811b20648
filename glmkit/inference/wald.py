"""Tests and intervals from the covariance alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.data import arrays
from glmkit.errors import InputError
from glmkit.families import resolve
from glmkit.model import Model

SINGULAR = 1e-7  # Hypotheses this near dependence, as a ratio of singular values, cannot be tested.


@dataclass(frozen=True)
class Test:
    """The result of a test: χ² on `df`, or F on `df` and `df_resid` if that is not None."""

    statistic: float
    df: float
    df_resid: float | None
    p: float
    __test__ = False

    @classmethod
    def of(cls, chi_squared: float, df: float, df_resid: float | None) -> "Test":
        from scipy import special

        if not df:
            return cls(np.nan, df, df_resid, np.nan)
        statistic = float(chi_squared)
        if df_resid is None:
            return cls(statistic, df, None, float(special.chdtrc(df, statistic)))
        return cls(statistic / df, df, df_resid, float(special.fdtrc(df, df_resid, statistic / df)))

    def __str__(self) -> str:
        law = f"χ²({self.df:g})" if self.df_resid is None else f"F({self.df:g}, {self.df_resid:g})"
        return f"{law} = {self.statistic:.4g}, p = {self.p:.4g}"


def critical_value(level: float, df: float | None) -> float:
    """The half-width of a two-sided interval, in standard errors."""
    from scipy import special

    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if df is None else special.stdtrit(df, tail))


def limits(estimate: Floats, se: Floats, df: float | None, level: float) -> tuple[Floats, Floats]:
    width = critical_value(level, df) * se
    return estimate - width, estimate + width


@np.errstate(all="ignore")
def limits_between(
    ends: tuple[float, float], estimate: Floats, se: Floats, df: float | None, level: float
) -> tuple[Floats, Floats]:
    """An interval between the ends: on the logit scale if both are finite, and the log if one is.

    An estimate beyond them gets the plain interval.
    """
    (low, high), plain = ends, np.array(limits(estimate, se, df, level))
    if np.isinf(ends).all():
        return plain[0], plain[1]
    if np.isfinite(ends).all():
        scale, origin, size = resolve("bernoulli", "logit"), low, high - low
        eta = np.log((estimate - low) / (high - estimate))
    else:
        scale = resolve("poisson", "log")
        origin, size = (low, 1.0) if low > -np.inf else (high, -1.0)
        eta = np.log(size * (estimate - origin))
    spread = se.ravel() / (size * scale.mean_slope(eta.ravel()))
    moved = np.concatenate(limits(eta.ravel(), spread, df, level))
    mapped = origin + size * scale.mean(moved).reshape(plain.shape)
    within = np.clip(np.where(np.isfinite(eta), mapped, plain), low, high)
    lower, upper = np.where((estimate < low) | (estimate > high), plain, within)
    return lower, upper


@np.errstate(all="ignore")
def columns(estimate: Floats, se: Floats, df: float | None, level: float) -> dict[str, Floats]:
    """The usual table: each estimate, its test against 0, and its interval."""
    from scipy import special

    statistic, (lower, upper) = estimate / se, limits(estimate, se, df, level)
    below = -np.abs(statistic)
    p = 2 * (special.ndtr(below) if df is None else special.stdtr(df, below))
    interval = {"lower": lower, "upper": upper}
    return {"estimate": estimate, "se": se, "statistic": statistic, "p": p, **interval}


def wald_test(model: Model, hypothesis: Any, values: Any = None) -> Test:
    """Test that matrix @ coef = values. See `Fit.wald_test` for the ways to say that."""
    root = model.layout.reported(model.root("a Wald test"))
    matrix, target = _constraints(model, hypothesis, values)
    used = matrix.any(axis=0)
    if len(lacking := np.flatnonzero(used & ~np.isfinite(model.coef))):
        raise InputError(
            f"{model.names[lacking[0]]} has no finite estimate, so it has no Wald test"
        )
    gap, spread = matrix[:, used] @ model.coef[used] - target, matrix[:, used] @ root[used]
    size = np.linalg.norm(spread, axis=1)
    if not (size > 0).all():
        raise InputError("a hypothesis involves no coefficient that has a standard error")
    scores, _, rank, _ = np.linalg.lstsq(spread / size[:, None], gap / size, rcond=SINGULAR)
    if rank < len(gap):
        raise InputError(
            f"these {len(gap)} hypotheses have rank {rank}: one repeats the others, or there are "
            "too few clusters to test them together"
        )
    return Test.of(float(scores @ scores), len(gap), model.df_tests)


def _constraints(model: Model, hypothesis: Any, values: Any) -> tuple[Floats, Floats]:
    size = len(model.names)
    texts = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    if isinstance(texts, Sequence) and len(texts) and all(isinstance(text, str) for text in texts):
        if values is not None:
            raise InputError("values= goes with a matrix. In text, write the value: 'x = 1'")
        matrices, targets = zip(*(_from_text(model, text) for text in texts), strict=True)
        return np.vstack(matrices), np.concatenate(targets)
    matrix = np.atleast_2d(arrays.numbers("hypothesis", hypothesis)).astype(np.float64)
    if matrix.shape[1:] != (size,) or not len(matrix) or not np.isfinite(matrix).all():
        raise InputError(
            f"hypothesis needs {size} finite numbers a row, but has shape {matrix.shape}"
        )
    given = np.zeros(len(matrix)) if values is None else np.atleast_1d(values)
    return matrix, arrays.finite("values", given, len(matrix))


def _quoted(text: str, names: Sequence[str]) -> str:
    """Put backticks round the coefficients' names, many of which look like code."""
    odd = sorted((n for n in names if n in text and not n.isidentifier()), key=len, reverse=True)
    if not odd:
        return text
    pattern = rf"`[^`]*`|(?<![\w.])({'|'.join(map(re.escape, odd))})(?![\w.])"
    return re.sub(pattern, lambda found: f"`{found[1]}`" if found[1] else found[0], text)


def _from_text(model: Model, text: str) -> tuple[Floats, Floats]:
    from formulaic.errors import FormulaicError
    from formulaic.utils.constraints import LinearConstraints

    size = len(model.names)
    if text in model.layout.terms or text in model.names:
        at = model.layout.positions(text)
        estimable = at[~model.aliased[at]]
        at = estimable if len(estimable) else at
        return (np.arange(size) == at[:, None]).astype(np.float64), np.zeros(len(at))
    # formulaic would read "= -" as one operator.
    equation = re.sub(
        r"(`[^`]*`)|=\s*-", lambda found: found[1] or "= 0 -", _quoted(text, model.names)
    )
    try:
        parsed = LinearConstraints.from_spec(equation, model.names)
    except (FormulaicError, KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            f"cannot read the hypothesis {text!r}: {str(error).splitlines()[0]}. Give a term, or "
            f"an equation such as 'a + 2 * b = 1' in the coefficients {list(model.names[:12])}"
        ) from None
    if not parsed.constraint_matrix.size:
        raise InputError(f"cannot read the hypothesis {text!r}: it names no coefficient")
    return parsed.constraint_matrix.astype(np.float64), parsed.constraint_values.astype(np.float64)
