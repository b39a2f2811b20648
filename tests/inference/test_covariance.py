import numpy as np
import pytest
from reference import MODELS, R, assert_close, data, fit, housing

import glmkit
from glmkit.inference import clusters

KINDS = ["HC0", "HC1", "HC2", "HC3", "cluster"]


def options(name, kind):
    return {"cov": kind, "cluster": MODELS[name][3] if kind == "cluster" else None}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", MODELS)
def test_robust_errors_match_sandwich(name, kind):
    assert_close(fit(name, **options(name, kind)).se, R[name]["robust"][kind])


def test_multinomial_errors_match_r():
    assert_close(housing().table()[["estimate", "se"]], R["multinomial"]["table"])
    assert_close(housing(cov="HC0").table()["se"], R["multinomial"]["HC0"])
    assert_close(housing(cluster="Type").table()["se"], R["multinomial"]["cluster"])


@pytest.mark.parametrize("kind", ["model", *KINDS])
def test_frequencies_are_repeated_rows_and_zero_is_none(kind):
    frame = data("quine").assign(copies=lambda d: d.index % 4)
    counted = fit("quasi", frame, frequency="copies", **options("quasi", kind))
    repeated = fit("quasi", frame.loc[frame.index.repeat(frame.copies)], **options("quasi", kind))
    assert_close(counted.table(), repeated.table())


@pytest.mark.parametrize("entries", [9, 40, 333])
def test_clusters_may_span_chunks(monkeypatch, entries):
    monkeypatch.setattr(clusters, "CHUNK_ENTRIES", entries)
    assert_close(fit("exposure", cluster="District").se, R["exposure"]["robust"]["cluster"])


@pytest.mark.parametrize("kind", KINDS)
def test_an_aliased_column_changes_no_other_error(kind):
    formula = "Ozone ~ Solar.R + Wind + Temp + I(Wind - Temp) + Wind:Temp"
    with pytest.warns(glmkit.AliasingWarning):
        aliased = glmkit.fit(
            formula, data("gaussian"), family="gaussian", **options("gaussian", kind)
        )
    assert_close(aliased.se, np.insert(R["gaussian"]["robust"][kind], 4, np.nan))


def test_one_cluster_is_refused():
    with pytest.raises(glmkit.InputError, match="two clusters"):
        fit("quasi", cluster=np.zeros(146))
