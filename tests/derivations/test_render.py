"""Pages in each format, and the command that writes them."""

import argparse
import shutil

import pytest
import sympy as sp

from derivations import builtin, derive
from derivations.catalog import POSITIVE, phi, y
from derivations.render.printers import as_latex, as_text
from glmkit.cli import derive as command

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


@pytest.fixture(scope="module")
def awkward():
    rate = sp.Symbol("rate%$\\x")
    density = rate * sp.exp(-rate * y)
    family = derive(density, y, support=POSITIVE, params={rate: POSITIVE}, name="<b>50%_\\é& λ")
    return family.with_kernel("x = {'a': 1}  # ``` η")


def run(*words):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    return command.run(parser.parse_args(words))


def test_terms_come_in_reading_order():
    assert as_text((1 - phi) * phi) == "φ·(1 − φ)"
    assert as_text(-y * sp.log(phi) / (2 * phi)) == "−y·log(φ)/(2·φ)"
    assert as_latex(1 / (sp.exp(-phi) + 1)) == r"\frac{1}{1 + e^{-\phi}}"


def test_names_stay_text(awkward):
    assert "<b>" not in awkward.markdown()
    assert r"50\%\_\textbackslash{}" in awkward.latex()


@needs_latex
@pytest.mark.parametrize("name", ["bernoulli", "multinomial", None])
def test_documents_compile(name, awkward, tmp_path):
    (builtin(name) if name else awkward).save(tmp_path / "page.pdf")
    assert (tmp_path / "page.pdf").read_bytes().startswith(b"%PDF")


def test_saving_says_what_is_missing(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=r"\.tex"):
        builtin("bernoulli").save(tmp_path / "page.doc")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="Install LaTeX"):
        builtin("bernoulli").save(tmp_path / "page.pdf")


def test_the_command_prints_a_link(capsys):
    assert run("bernoulli", "--link", "probit") == 0
    assert "Φ(wᵀx)" in capsys.readouterr().out


def test_the_command_reads_a_file(tmp_path):
    source, page = tmp_path / "mine.py", tmp_path / "page.md"
    source.write_text("import derivations\nmine = derivations.builtin('poisson')\n")
    run(f"{source}:mine", "-o", str(page))
    assert page.read_text(encoding="utf-8") == builtin("poisson").markdown()
    with pytest.raises(ValueError, match="no variable 'yours'"):
        run(f"{source}:yours")
