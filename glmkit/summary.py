"""A fit's summary, as text, HTML or LaTeX."""

import html
import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from glmkit import latex, notices
from glmkit.data.coding import TableCoding
from glmkit.families.shape import is_paired
from glmkit.inference import wald
from glmkit.model import Model

WIDTH = 88
SMALLEST_P = 1e-16


@dataclass(frozen=True, repr=False)
class Summary:
    """A heading, the coefficients, and remarks. It shows itself in a terminal or in Jupyter."""

    heading: tuple[str, ...]
    table: tuple[tuple[str, ...], ...]  # The first row and the first column are labels.
    remarks: tuple[str, ...]

    def text(self) -> str:
        """Plain text, as `print` gives it."""
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        rows = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in self.table
        ]
        remarks = [
            line if len(line) <= WIDTH else textwrap.fill(line, WIDTH) for line in self.remarks
        ]
        return "\n".join([*self.heading, "", *rows, "", *remarks])

    def html(self) -> str:
        """An HTML fragment."""

        def row(cells: tuple[str, ...], tag: str) -> str:
            label, *rest = map(html.escape, cells)
            numbers = "".join(f'<{tag} style="text-align: right">{cell}</{tag}>' for cell in rest)
            return f'<tr><th style="text-align: left">{label}</th>{numbers}</tr>'

        heading, remarks = (
            "<br>".join(map(html.escape, lines)) for lines in (self.heading, self.remarks)
        )
        body = "\n".join(row(cells, "td") for cells in self.table[1:])
        head = f"<thead>{row(self.table[0], 'th')}</thead>"
        table = f"<table>\n{head}\n<tbody>\n{body}\n</tbody>\n</table>"
        # The classes stop Jupyter from reading dollar signs in names as mathematics.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}\n<p>{heading}</p>\n{table}\n<p>{remarks}</p>\n</div>"

    def latex(self) -> str:
        """A LaTeX fragment that needs no package."""
        rows = [
            " & ".join([latex.text(label), *map(latex.number, rest)]) + r" \\"
            for label, *rest in self.table[1:]
        ]
        header = " & ".join(map(latex.text, self.table[0])) + r" \\ \hline"
        columns = "l" + "r" * (len(self.table[0]) - 1)
        table = [rf"\begin{{tabular}}{{{columns}}} \hline", header, *rows, r"\hline \end{tabular}"]
        heading, remarks = (
            r"\noindent " + " \\\\\n".join(map(latex.text, lines))
            for lines in (self.heading, self.remarks)
        )
        return "\n".join([heading, r"\begin{center}", *table, r"\end{center}", remarks])

    __str__ = __repr__ = text
    _repr_html_ = html

    def __contains__(self, text: str) -> bool:
        return text in self.text()


def summarise(model: Model, measures: Mapping[str, float], level: float) -> Summary:
    """`measures` holds the null deviance, the log-likelihood, the AIC and the BIC."""
    return Summary(_heading(model), _table(model, level), _remarks(model, measures))


def _heading(model: Model) -> tuple[str, ...]:
    coding = model.coding
    lines = [f"Family: {model.family_text}" + ", Firth's penalised likelihood" * model.firth]
    if model.penalty is not None:
        lines.append(
            "Penalty: alpha = {alpha:.6g}, l1_ratio = {l1_ratio:.6g}".format(**model.penalty)
        )
    if isinstance(coding, TableCoding) and not coding.encoder.model.is_frame:
        lines.append(f"Formula: {coding.encoder.formula}")
        lines += [f"Dispersion formula: {coding.encoder.second}"] if coding.encoder.second else []
    if is_paired(model.family):
        scale = "log " * model.family.builtin
        lines.append(f"Dispersion terms: {scale}{model.family.parameter_names[1]}")
    if model.classes is not None and (own := model.layout.predictor_names) is not None:
        lines += [f"Reference class: {label}" for label in model.classes if label not in own]
    elif model.outcomes is not None:
        lines.append(f"Levels: {' < '.join(map(str, model.outcomes))}")
    elif model.classes is not None and model.classes != (0, 1):
        lines.append(f"Success: {coding.response_name} = {model.classes[1]}")
    dropped = f" ({model.dropped:,} incomplete dropped)" if model.dropped else ""
    return (*(" ".join(line.split()) for line in lines), f"Rows: {model.n:,}{dropped}")


def _table(model: Model, level: float) -> tuple[tuple[str, ...], ...]:
    columns = {"estimate": model.coef}
    if model.cov_root is not None:
        columns = wald.columns(model.coef, model.se, model.df_tests, level)
    tail = 50 * (1 - level)
    labels = {
        "statistic": "z" if model.df_tests is None else "t",
        "lower": f"{tail:g}%",
        "upper": f"{100 - tail:g}%",
    }
    cells = [[_cell(name, value) for value in values.tolist()] for name, values in columns.items()]
    names = [" ".join(name.split()) for name in model.names]
    return ("", *(labels.get(name, name) for name in columns)), *zip(names, *cells, strict=True)


def _cell(column: str, value: float) -> str:
    if math.isnan(value):
        return "NaN" if column == "estimate" else ""
    if column == "p":
        return f"<{SMALLEST_P:g}" if value < SMALLEST_P else f"{value:#.3g}"
    return (
        f"{value:.2f}"
        if column == "statistic" and abs(value) < 1e6
        else f"{value:#.5g}".rstrip(".")
    )


def _remarks(model: Model, measures: Mapping[str, float]) -> tuple[str, ...]:
    lines = [
        f"Deviance: {model.deviance:.6g} on {model.df_resid:,} degrees of freedom "
        f"(null: {measures['null_deviance']:.6g})"
    ]
    if model.family.has_likelihood:
        lines.append(
            "Log-likelihood: {loglik:.6g}, AIC: {aic:.6g}, BIC: {bic:.6g}".format(**measures)
        )
    if model.family.has_dispersion:
        lines.append(f"Dispersion: {model.dispersion:.6g}")
    if model.theta is not None and math.isfinite(model.theta.value):
        lines.append("Theta: {:.6g} (se {:.4g})".format(*model.theta))
    if model.cov_kind not in ("model", None):
        lines.append(f"Standard errors: {model.cov_kind}")
    lines.append(f"Status: {model.estimate.status}")
    return (*lines, *(message for _, message in notices.remarks(model)))
