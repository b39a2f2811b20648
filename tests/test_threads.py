import _thread
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info

import glmkit
from glmkit import threads

pytestmark = pytest.mark.usefixtures("two_threads")

random = np.random.default_rng(0)
X = random.normal(size=(60_000, 70))
Y = X[:, 0] > random.logistic(size=len(X))


def bits(_=None):
    fit = glmkit.fit(X, Y, family="bernoulli")
    return fit.coef.tobytes() + fit.se.tobytes() + np.float64(fit.deviance).tobytes()


def test_fits_in_several_threads_at_once_are_bit_identical():
    alone, before = bits(), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(bits, range(8))) == {alone}
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_the_same_bits():
    parent = bits()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(bits).get(timeout=60) == parent


@pytest.mark.parametrize("count", [1, 5])
def test_the_thread_count_changes_only_rounding(count):
    fit = glmkit.fit(X, Y, family="bernoulli")
    glmkit.set_threads(count)
    assert_allclose(glmkit.fit(X, Y, family="bernoulli").coef, fit.coef, atol=1e-10)
    assert len(fit.fitted) == len(X)


@pytest.mark.parametrize("count", [0, -1, 1.5, "2"])
def test_a_bad_thread_count_is_refused(count):
    with pytest.raises(glmkit.InputError, match="thread count"):
        glmkit.set_threads(count)


def test_the_limit_that_a_dask_cluster_leaves_in_the_environment_is_ignored(monkeypatch):
    glmkit.set_threads(None)
    before = glmkit.get_threads()
    monkeypatch.setenv("OMP_NUM_THREADS", str(before + 1))
    assert glmkit.get_threads() == before


def test_ctrl_c_stops_a_long_pass_at_the_next_range():
    started = []

    def task(start, stop):
        started.append(start)
        if start == 0:
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        list(threads.over_rows(task, rows=10**6, row_cost=1e5))
    assert len(started) <= 2


def test_a_fit_works_where_no_cache_can_be_written():
    # This locator takes only code from notebooks, so numba finds no folder for glmkit's.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "import glmkit; print(glmkit.fit([0, 0, 1, 1], [1, 3, 4, 4], family='poisson').coef[0])"
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True
    )
    assert float(done.stdout) == pytest.approx(np.log(2))
    assert "compiling" in done.stderr
