"""`glmkit verify` as a user runs it."""

import dataclasses

import pytest

from glmkit import families
from glmkit.cli import main

FAMILY_FILE = """
import sympy as sp
import derivations

y, rate, k = sp.symbols("y rate k")
positive = sp.Interval.open(0, sp.oo)
density = rate**k * y ** (k - 1) * sp.exp(-rate * y) / sp.gamma(k)
erlang = derivations.derive(
    density, y, support=positive, params={rate: positive}, constants={k: positive}, name="Erlang"
)
"""


def test_a_sound_family_gets_a_row_and_succeeds(capsys):
    assert main(["verify", "poisson", "--link", "log", "--seed", "1"]) == 0
    header, row, *rest = capsys.readouterr().out.splitlines()
    assert header.split()[:4] == ["family", "link", "loss", "gradient"]
    assert row.split()[:2] == ["poisson", "log"]
    assert all(float(cell) <= 16 for cell in row.split()[2:-1])
    assert "These points are from --seed 1." in rest


def test_a_wrong_kernel_fails_and_is_located(capsys, monkeypatch):
    def wrong(*arguments, resolve=families.resolve, **options):
        gamma = resolve(*arguments, **options)
        return dataclasses.replace(gamma, expected=gamma.observed)

    monkeypatch.setattr(families, "resolve", wrong)
    assert main(["verify", "gamma", "--link", "log", "--seed", "1"]) == 1
    output = capsys.readouterr().out
    assert "MISS" in output
    assert "gamma, log: expected is off by" in output
    assert "gamma_pair, log: expected is off by" in output


def test_a_family_in_a_file_is_verified_at_its_constant(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(FAMILY_FILE)
    options = ["--link", "rate=log", "--constant", "k=3", "--seed", "1"]
    assert main(["verify", f"{tmp_path / 'mine.py'}:erlang", *options]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:2] == ["Erlang", "log(rate)"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["poison"], "Did you mean 'poisson'"),
        (["poisson", "--link", "logg"], "Did you mean 'log'"),
        (["tweedie", "--constant", "power=0.5"], "power must be at least 1"),
        (["poisson", "--points", "1000000"], "points must be from"),
        (["--link", "log"], "need a family"),
        (["missing.py:family"], "there is no file"),
    ],
)
def test_bad_arguments_are_explained(arguments, cause, capsys):
    assert main(["verify", *arguments]) != 0
    assert cause in capsys.readouterr().err
