"""A derivation as a page: terminal text, Markdown, LaTeX or PDF."""

from derivations.render.files import save
from derivations.render.formats import Page, latex, markdown, text

__all__ = ["Page", "latex", "markdown", "save", "text"]
