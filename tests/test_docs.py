"""The examples in the docs run, and print what the docs say."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import derivations
import glmkit

ROOT = Path(__file__).parent.parent
# A Python block, and the text block straight after it if there is one.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return EXAMPLE.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_the_examples_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "example"}
    for code, shown in examples(page):
        exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out
        if shown:
            assert [line.rstrip() for line in printed.strip("\n").splitlines()] == [
                line.rstrip() for line in shown.strip("\n").splitlines()
            ]


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")], ids=lambda page: page.name
)
def test_links_lead_to_files(page):
    targets = re.findall(
        r"\]\((?!https?:)([\w./-]+\.\w+)(?:#[\w-]*)?\)", page.read_text(encoding="utf-8")
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_has_every_public_name_member_and_keyword():
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text(encoding="utf-8")))
    X, y = [[1], [2], [3], [4], [5], [6]], [0, 1, 0, 0, 1, 1]
    chosen = glmkit.cv(X, y, family="bernoulli", folds=2, alphas=2)
    results = chosen, chosen.path, chosen.fit, glmkit.svm(X, y, alpha=1)
    calls = glmkit.fit, glmkit.path, glmkit.cv, glmkit.load, glmkit.Fit.predict
    names = [
        *glmkit.__all__,
        *glmkit.plot.__all__,
        *derivations.__all__,
        *(name for result in results for name in dir(result)),
        *(field.name for field in dataclasses.fields(glmkit.Perceptron)),
        *(name for call in calls for name in inspect.signature(call).parameters),
    ]
    assert {name for name in names if name[0] != "_"} - words <= {"self"}
