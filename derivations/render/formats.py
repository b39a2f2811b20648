"""Lay the steps of a derivation out as text, Markdown or a LaTeX document."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from derivations.render.printers import as_latex, as_text, escape
from derivations.steps import Equation, Step

TEXT_WIDTH = 88
# A chain of equalities stays on one line if its plain text is no longer than this.
ONE_LINE = 60

PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=1in]{geometry}
\usepackage{amsmath,amssymb,graphicx,xcolor,parskip}
\newsavebox{\formula}
% A display that shrinks if it is wider than the page.
\newcommand{\display}[1]{\sbox{\formula}{$\displaystyle #1$}%
  \setlength{\abovedisplayshortskip}{8pt}\setlength{\belowdisplayshortskip}{10pt}\[%
  \ifdim\wd\formula>\linewidth\resizebox{\linewidth}{!}{\usebox{\formula}}%
  \else\usebox{\formula}\fi\]}
\newenvironment{step}[1]{\par\noindent\begin{minipage}{\linewidth}\subsection*{#1}}
  {\end{minipage}\par\vspace{14pt}}
\newcommand{\verdict}[1]{{\footnotesize\color{black!65}#1\par}}
\setlength{\fboxsep}{6pt}
\raggedbottom
\begin{document}
"""


@dataclass(frozen=True)
class Page:
    """A heading, the steps, and the source of a generated kernel if one is to be shown."""

    title: str
    steps: Sequence[Step]
    kernel: str = ""


def text(page: Page) -> str:
    """The page for a terminal."""
    blocks = [f"{page.title}\n{'=' * len(page.title)}"]
    for number, step in enumerate(page.steps, 1):
        body = [_wrapped(_sentence(step, str, lambda e: as_text(e).replace(" ", "\0")))]
        if step.equations:
            body.append(textwrap.indent("\n".join(_text_lines(step.equations)), "    "))
        if step.results:
            body.append(textwrap.indent(_text_box(_text_lines(step.results)), "  "))
        body.append(_wrapped(_verdict(step)))
        blocks.append(f"{number}. {step.title}\n\n" + textwrap.indent("\n\n".join(body), "   "))
    if page.kernel:
        blocks.append(f"The generated kernel\n\n{page.kernel.rstrip()}")
    return "\n\n".join(blocks) + "\n"


def markdown(page: Page) -> str:
    """The page as Markdown, with mathematics between dollar signs."""
    blocks = [f"# {_markdown_escape(page.title)}"]
    for number, step in enumerate(page.steps, 1):
        blocks.append(f"## {number}. {_markdown_escape(step.title)}")
        blocks.append(_sentence(step, str, lambda e: f"${_portable(as_latex(e))}$"))
        blocks += [f"$$\n{_portable(display)}\n$$" for display in _displays(step)]
        blocks.append(f"*{_verdict(step)}*")
    if page.kernel:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", page.kernel))])
        blocks += ["## The generated kernel", f"{fence}py\n{page.kernel.rstrip()}\n{fence}"]
    return "\n\n".join(blocks) + "\n"


def latex(page: Page) -> str:
    """The page as a document that needs only LaTeX's base and recommended packages."""
    blocks = [rf"\begin{{center}}\LARGE {escape(page.title)}\end{{center}}\bigskip"]
    for number, step in enumerate(page.steps, 1):
        lines = [
            rf"\begin{{step}}{{{number}.\enspace {escape(step.title)}}}",
            _sentence(step, escape, lambda e: f"${as_latex(e)}$"),
            *(rf"\display{{{display}}}" for display in _displays(step)),
            rf"\verdict{{{escape(_verdict(step))}}}",
            r"\end{step}",
        ]
        blocks.append("\n".join(lines))
    if page.kernel:
        listing = (escape(line).replace(" ", "~") for line in page.kernel.splitlines())
        rows = "\n".join(rf"\mbox{{\strut {line}}}\par" for line in listing)
        blocks.append(
            "\\subsection*{The generated kernel}\n"
            rf"{{\ttfamily\footnotesize\parskip=0pt {rows}}}"
        )
    return PREAMBLE + "\n\n".join(blocks) + "\n\\end{document}\n"


def _sentence(step: Step, words: Callable[[str], str], formula: Callable[[sp.Basic], str]) -> str:
    return "".join(words(part) if isinstance(part, str) else formula(part) for part in step.reason)


def _verdict(step: Step) -> str:
    opening = "Proved by SymPy" if step.status == "proved" else "Checked, in part numerically"
    return f"{opening}: {step.verdict.how}."


def _rows(equations: Sequence[Equation], show: Callable[[sp.Basic], str]) -> list[tuple[str, str]]:
    """Left and right sides, a line each. A long chain continues under its first equals sign."""
    rows = []
    for left, *rights in equations:
        if not rights:
            rows.append(("", show(left)))
        elif sum(len(as_text(right)) for right in rights) <= ONE_LINE:
            rows.append((show(left), " ".join(f"= {show(right)}" for right in rights)))
        else:
            rows += [
                ("" if k else show(left), f"= {show(right)}") for k, right in enumerate(rights)
            ]
    return rows


def _displays(step: Step) -> list[str]:
    def aligned(equations: Sequence[Equation]) -> str:
        sides = _rows(equations, as_latex)
        if len(sides) == 1:
            return " ".join(sides[0]).strip()
        rows = (f"{left} &{right}" for left, right in sides)
        return "\\begin{aligned}\n" + " \\\\[3pt]\n".join(rows) + "\n\\end{aligned}"

    shown = [aligned(step.equations)] if step.equations else []
    return shown + ([rf"\boxed{{{aligned(step.results)}}}"] if step.results else [])


def _text_lines(equations: Sequence[Equation]) -> list[str]:
    rows = _rows(equations, as_text)
    width = max(len(left) for left, _ in rows)
    return [f"{left:>{width}} {right}" if width else right for left, right in rows]


def _text_box(lines: list[str]) -> str:
    width = max(map(len, lines))
    rule = "─" * (width + 2)
    return "\n".join([f"┌{rule}┐", *(f"│ {line:<{width}} │" for line in lines), f"└{rule}┘"])


def _wrapped(paragraph: str) -> str:
    """Wrap a paragraph in which NUL marks a space that must not break."""
    return textwrap.fill(paragraph, TEXT_WIDTH, break_long_words=False).replace("\0", " ")


def _markdown_escape(words: str) -> str:
    plain = re.sub(r"([\\`*_\[\]#|$~!])", r"\\\1", " ".join(words.split()))
    return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _portable(formula: str) -> str:
    """Respell commands of punctuation, which Markdown would unescape before the maths is set."""
    spellings = {
        r"\{": r"\lbrace ",
        r"\}": r"\rbrace ",
        r"\,": r"\thinspace ",
        r"\;": r"\thinspace ",
        r"\!": "",
    }
    return re.sub(r"\\.", lambda found: spellings.get(found[0], found[0]), formula).strip()
