import numpy as np
import pytest
import sympy as sp

from derivations import DerivationError, margins
from glmkit.cli import main
from glmkit.kernels import pulls


def test_the_command_shows_the_pulls_and_the_cross_entropy(capsys):
    assert main(["derive", "margins", "--kernel"]) == 0
    printed = capsys.readouterr().out
    assert "pull_SVM = 1 if m < 1;  0 if m > 1" in printed
    assert "L_logistic(m) = −y·log(φ) − (1 − y)·log(1 − φ)" in printed
    assert "def rounded_pull" in printed


def test_the_command_writes_a_file_and_takes_no_link(tmp_path, capsys):
    assert main(["derive", "margins", "-o", str(tmp_path / "margins.tex")]) == 0
    assert r"\begin{cases}" in (tmp_path / "margins.tex").read_text()
    assert main(["derive", "margins", "--link", "probit"]) != 0
    assert "--link" in capsys.readouterr().err


def test_a_wrong_loss_fails_its_step(monkeypatch):
    monkeypatch.setitem(margins.LOSSES, "logistic", sp.log(1 + sp.exp(-2 * margins.m)))
    with pytest.raises(DerivationError, match="a step failed"):
        margins.page.__wrapped__()


@pytest.mark.parametrize("shortfall", [-1.0, 0.1, 0.3, 2.0])
def test_the_generated_pull_is_the_one_that_maximises_the_bound(shortfall):
    tried = np.linspace(0, 1, 1001)
    best = tried[np.argmax(tried * shortfall - 0.5 * tried**2 / 2)]
    assert pulls.rounded_pull(shortfall, 0.5) == pytest.approx(best)
    slope = (pulls.rounded_pull(shortfall + 1e-6, 0.5) - best) / 1e-6
    assert pulls.rounded_curvature(shortfall, 0.5) == pytest.approx(slope, abs=1e-6)
    assert pulls.hinge(shortfall) == (tried * shortfall).max()
