"""Rewrite every generated file of a checkout: `python -m glmkit.regenerate [--check]`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from derivations import approximations, pages
from derivations.codegen import pulls
from derivations.codegen.shipped import builtin_modules

ROOT = Path(__file__).parent.parent
KERNELS = Path("glmkit/kernels")
# Every file of these kinds in these folders is generated, so any other is left over.
FOLDERS = {KERNELS / "generated": "*.py", Path("docs/derivations"): "*.md"}


def generated_files() -> dict[Path, str]:
    """The text of each generated file, by its path in the checkout."""
    files = {KERNELS / "coefficients.py": approximations.source()}
    files[KERNELS / "pulls.py"] = pulls.source()
    files |= {
        KERNELS / "generated" / f"{name}.py": text for name, text in builtin_modules().items()
    }
    return files | {Path(path): text for path, text in pages().items()}


def stale(files: dict[Path, str], root: Path = ROOT) -> list[Path]:
    """The files that are missing, differ from `files`, or are no longer generated."""
    found = {
        path.relative_to(root)
        for folder, kind in FOLDERS.items()
        for path in (root / folder).glob(kind)
    }
    current = {path for path in files if (root / path).exists()}
    same = {path for path in current if (root / path).read_text(encoding="utf-8") == files[path]}
    return sorted((files.keys() | found) - same)


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> int:
    parser = argparse.ArgumentParser(prog="python -m glmkit.regenerate", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if any is stale")
    check = parser.parse_args(arguments).check
    files = generated_files()
    changed = stale(files, root)
    for path in changed:
        print(f"{'stale' if check else 'written' if path in files else 'removed'}: {path}")
        if not check and path in files:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(files[path], encoding="utf-8", newline="\n")
        elif not check:
            (root / path).unlink()
    return int(check and bool(changed))


if __name__ == "__main__":
    sys.exit(main())
