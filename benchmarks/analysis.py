"""Contests of the steps in an analysis of a table, mostly beside statsmodels."""

import os
import pickle
import tempfile
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import glum
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats

import glmkit
from benchmarks.contest import Contest, versus

PEER = "statsmodels"
# statsmodels' family, and its fastest model of that family if that is not the GLM.
FAMILIES = {
    "bernoulli": (sm.families.Binomial(), smf.logit),
    "poisson": (sm.families.Poisson(), smf.poisson),
    "gaussian": (sm.families.Gaussian(), smf.ols),
    "gamma": (sm.families.Gamma(sm.families.links.Log()), None),
}
FOLDER = tempfile.TemporaryDirectory()


@dataclass(frozen=True)
class Study:
    """A model of a table, and each library's fit of it."""

    formula: str
    table: pd.DataFrame
    family: str

    def fit(self, **options: Any) -> Any:
        return glmkit.fit(self.formula, self.table, family=self.family, **options)

    def glm(self, **options: Any) -> Any:
        return smf.glm(self.formula, self.table, family=self.law).fit(**options)

    def fastest(self, **options: Any) -> Any:
        if special := FAMILIES[self.family][1]:
            return special(self.formula, self.table).fit(disp=0, **options)
        return self.glm(**options)

    def deviance(self, fit: Any) -> float:
        y = self.table[self.formula.partition(" ~")[0]].to_numpy(float)
        return self.law.deviance(y, np.asarray(fit.predict(self.table)))

    @property
    def law(self) -> Any:
        return FAMILIES[self.family][0]

    @cached_property
    def ours(self) -> Any:
        return self.fit()

    @cached_property
    def theirs(self) -> Any:
        return self.glm()

    @cached_property
    def glums(self) -> Any:
        return self.by_glum(1e-8)

    def by_glum(self, tol: float) -> Any:
        family = {"bernoulli": "binomial"}.get(self.family, self.family)
        return glum.GeneralizedLinearRegressor(
            family=family, alpha=0, formula=self.formula, drop_first=True, gradient_tol=tol
        ).fit(self.table)


def fit(study: Study, with_glum: bool = True) -> Contest:
    peers = {"glum": study.by_glum} if with_glum else {}
    return Contest(study.fit, peers | {PEER: lambda tol: study.fastest(tol=tol)}, study.deviance)


def summary(study: Study) -> Contest:
    def printed(fit: Any) -> Any:
        str(fit.summary())
        return fit

    peers = {PEER: lambda tol: printed(study.fastest(tol=tol))}
    return Contest(lambda: printed(study.fit()), peers, study.deviance)


def robust(study: Study, kind: str = "HC0") -> Contest:
    """The fit and its errors. statsmodels has a further factor of (n − 1)/(n − k) for clusters."""
    ours, theirs, factor = {"cov": kind}, {"cov_type": kind}, 1.0
    if kind == "cluster":
        n, groups = len(study.table), np.arange(len(study.table)) % 50
        ours["cluster"], theirs["cov_kwds"] = groups, {"groups": groups}
        factor = ((n - 1) / (n - study.ours.rank)) ** 0.5
    return versus(
        lambda: np.sort(study.fit(**ours).se) * factor,
        PEER,
        lambda: np.sort(study.fastest(**theirs).bse),
    )


def predict(study: Study) -> Contest:
    ours, theirs, table = study.ours, study.theirs, study.table
    model = study.glums
    peers = {"glum": lambda _: model.predict(table), PEER: lambda _: theirs.predict(table)}
    return Contest(lambda: ours.predict(table), peers, accuracy=1e-5, tolerances=[0.0])


def predict_with_errors(study: Study) -> Contest:
    ours, theirs, table = study.ours, study.theirs, study.table
    return versus(
        lambda: ours.predict(table, se=True)["se"],
        PEER,
        lambda: theirs.get_prediction(table).summary_frame()["mean_se"],
    )


def effects(study: Study) -> Contest:
    """Only the slopes are compared, since statsmodels changes one indicator at a time."""
    ours, theirs = study.ours, study.theirs
    names = theirs.model.exog_names[1:]
    slopes = [name for name in names if name in study.table and study.table[name].nunique() > 2]

    def peer() -> Any:
        return theirs.get_margeff(dummy=True).margeff[[names.index(name) for name in slopes]]

    def answer(found: Any) -> Any:
        return np.asarray(found["estimate"].loc[slopes] if hasattr(found, "loc") else found)

    return Contest(ours.marginal_effects, {PEER: lambda _: peer()}, None, 1e-5, [0.0], answer)


def adjusted(study: Study, name: str) -> Contest:
    ours, theirs, table = study.ours, study.theirs, study.table

    def at(level: str) -> float:
        changed = table.assign(**{name: pd.Series(level, table.index, table[name].dtype)})
        found = theirs.get_prediction(changed, which="mean", average=True)
        return found.se.item()

    return versus(
        lambda: ours.adjusted_predictions(name)["se"],
        PEER,
        lambda: [at(level) for level in table[name].cat.categories],
    )


def profile(study: Study, name: str) -> Contest:
    """statsmodels has no profile intervals, so its refits are put inside Brent's method."""
    ours, theirs = study.ours, study.theirs
    y, X, at = theirs.model.endog, theirs.model.exog, theirs.model.exog_names.index(name)
    others, start = np.delete(X, at, axis=1), np.delete(theirs.params, at)
    limit, estimate = theirs.deviance + stats.chi2.ppf(0.95, 1), theirs.params[name]

    def excess(value: float) -> float:
        return sm.GLM(y, others, study.law, offset=value * X[:, at]).fit(start).deviance - limit

    def peer() -> Any:
        spans = np.outer([-1, 1], [1.5, 2.5]) * theirs.bse[name]
        return [optimize.brentq(excess, *(estimate + span), xtol=1e-6) for span in spans]

    return versus(
        lambda: ours.confint(method="profile", terms=name).iloc[0], f"{PEER} refits", peer
    )


def drop_terms(study: Study) -> Contest:
    ours, theirs = study.ours, study.theirs
    y, X = theirs.model.endog, theirs.model.exog
    terms = np.array([name.partition("[")[0] for name in theirs.model.exog_names])
    order = ours.drop_terms().index
    return versus(
        lambda: ours.drop_terms()["deviance"],
        f"{PEER} refits",
        lambda: [sm.GLM(y, X[:, terms != term], study.law).fit().deviance for term in order],
    )


def compare(study: Study) -> Contest:
    """Most of glmkit's work is to check that the fits are nested, which no peer does."""
    ours, smaller = study.ours, Study(study.formula.rpartition(" +")[0], study.table, study.family)
    return Contest(lambda: glmkit.compare(smaller.ours, ours))


def wald(study: Study, hypothesis: str) -> Contest:
    ours, theirs = study.ours, study.theirs
    return versus(
        lambda: ours.wald_test(hypothesis).statistic,
        PEER,
        lambda: theirs.wald_test(hypothesis, scalar=True).statistic,
    )


def intervals(study: Study) -> Contest:
    ours, theirs = study.ours, study.theirs
    return versus(
        lambda: np.sort(ours.confint(), axis=0), PEER, lambda: np.sort(theirs.conf_int(), axis=0)
    )


def residuals(study: Study) -> Contest:
    """statsmodels would remember its answer, so it is asked to compute it again."""
    ours, theirs = study.ours, study.theirs
    y = theirs.model.endog
    return versus(ours.residuals, PEER, lambda: study.law.resid_dev(y, theirs.predict()))


def leverage(study: Study) -> Contest:
    theirs = partial(study.theirs.get_hat_matrix_diag, observed=False)
    return versus(study.ours.leverage, PEER, theirs)


def cooks_distance(study: Study) -> Contest:
    theirs = study.theirs
    return versus(study.ours.cooks_distance, PEER, lambda: theirs.get_influence().cooks_distance[0])


def simulate(study: Study, draws: int = 10) -> Contest:
    """The draws are random, so only their means are compared, to five standard errors."""
    ours, theirs, rows = study.ours, study.theirs, len(study.table)
    return versus(
        lambda: np.mean(ours.simulate(draws, seed=0).to_numpy()),
        PEER,
        lambda: theirs.get_distribution().rvs((draws, rows), random_state=0).mean(),
        accuracy=10 / (draws * rows) ** 0.5,
    )


def _files(study: Study) -> tuple[Any, Any, Any, Any]:
    """How each saves and loads. The peer pickles a glum model, which also keeps no rows."""
    ours, theirs = Path(FOLDER.name, "model.json"), Path(FOLDER.name, "model.pickle")
    fit, model = study.ours, study.glums

    def save_theirs() -> None:
        with theirs.open("wb") as file:
            pickle.dump(model, file)
            file.flush()
            os.fsync(file.fileno())  # as glmkit does

    return (
        lambda: fit.save(ours),
        save_theirs,
        lambda: glmkit.load(ours),
        lambda: pickle.loads(theirs.read_bytes()),
    )


def save(study: Study) -> Contest:
    """There is no answer to compare until the files are loaded."""
    ours, theirs, _, _ = _files(study)
    return versus(ours, "pickle of glum", theirs, lambda _: 0.0)


def load(study: Study) -> Contest:
    save_ours, save_theirs, ours, theirs = _files(study)
    save_ours(), save_theirs()
    return versus(ours, "pickle of glum", theirs, study.deviance)
