import html
import shutil
import subprocess

import numpy as np
import pytest
from reference import RARE_LEVEL, R, assert_close, data, fit, housing

import glmkit

NAMES = [r"\input{x}", "50% & $5 #1_a^b~", "<script>alert(1)</script>", "[*]--", "é ß λ 年齢 \x07"]


@pytest.fixture(scope="module")
def hostile():
    """The names are columns, levels and classes, and are in the warnings too."""
    random = np.random.default_rng(0)
    X = {name: random.normal(size=200) for name in NAMES} | {"g": random.choice(NAMES, 200)}
    X["}\n\n{"] = X[NAMES[0]]
    with pytest.warns(glmkit.AliasingWarning):
        return glmkit.fit(X, random.choice(NAMES[:3], 200), family="multinomial").summary()


def separated():
    with pytest.warns(glmkit.SeparationWarning):
        return glmkit.fit(RARE_LEVEL, data("birthwt"), family="bernoulli").summary()


def test_the_text_shows_r_s_numbers_and_the_dropped_rows():
    summary = fit("gaussian").summary(0.9)
    assert "Rows: 111 (42 incomplete dropped)" in summary
    header, *rows = (line.split() for line in summary.text().split("\n\n")[1].splitlines())
    assert header == ["estimate", "se", "t", "p", "5%", "95%"]
    assert_close([row[1:] for row in rows], R["gaussian"]["table"], 5e-3)


def test_it_says_what_is_not_ordinary():
    assert "Status: separated" in separated()
    assert "Reference class: High" in housing().summary()
    assert "Standard errors: HC3" in fit("exposure", cov="HC3").summary()
    assert "AIC" not in fit("quasi").summary()
    assert "97.5%" not in fit("quasi", cov=None).summary()


def test_html_keeps_names_as_text(hostile):
    assert "<script" not in hostile.html()
    assert all(name in html.unescape(hostile.html()) for name in NAMES)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_keeps_names_as_text(hostile, tmp_path):
    body = "\n\n".join(one.latex() for one in (hostile, separated(), fit("exposure").summary()))
    assert body.isascii()
    assert r"\textbackslash{}input\{x\}" in body
    assert r"\'{e} \ss{} $\lambda$ \textless{}U+5E74" in body
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stdout
