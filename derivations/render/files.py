"""Write a page to a file, in the format that its suffix names."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from derivations.render.formats import Page, latex, markdown, text

FORMATS = {".tex": latex, ".md": markdown, ".txt": text}
# A page compiles in about a second; a first run may also have fonts to build.
LATEX_SECONDS = 120


def save(page: Page, path: Path) -> None:
    """Write a .tex, .md, .txt or .pdf file."""
    suffix = path.suffix.lower()
    if suffix == ".pdf":
        path.write_bytes(_pdf(latex(page)))
    elif suffix in FORMATS:
        path.write_text(FORMATS[suffix](page), encoding="utf-8")
    else:
        raise ValueError(f"cannot tell the format of {path}: end it in .tex, .md, .txt or .pdf")


def _pdf(document: str) -> bytes:
    program = shutil.which("pdflatex")
    if program is None:
        raise RuntimeError(
            "a PDF needs pdflatex, which is not on the PATH. Install LaTeX (on Debian, "
            "texlive-latex-base and texlive-latex-recommended), or save as .tex or .md"
        )
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "derivation.tex")
        source.write_text(document, encoding="utf-8")
        command = [
            program,
            "-interaction=nonstopmode",
            "-halt-on-error",
            "-no-shell-escape",
            source.name,
        ]
        try:
            run = subprocess.run(command, cwd=folder, capture_output=True, timeout=LATEX_SECONDS)
        except subprocess.TimeoutExpired:
            raise RuntimeError(f"pdflatex did not finish in {LATEX_SECONDS} s") from None
        if run.returncode:
            log = run.stdout.decode(errors="replace")
            raise RuntimeError(f"pdflatex failed:\n{log[log.find('!') :][:600]}")
        return source.with_suffix(".pdf").read_bytes()
