"""Time glmkit beside its peers, and print or write the sections of docs/benchmarks.md."""

import argparse
import datetime
import importlib
import sys
import time
from collections.abc import Iterator

from benchmarks import page
from benchmarks.tables import FAILED, SIZES, Options

# Each is a module whose docstring is a title and an introduction, and whose `report(options)`
# yields lines of Markdown.
SECTIONS = (
    "workloads",
    "features",
    "families",
    "real",
    "commands",
    "sweep",
    "scaling",
    "memory",
    "beyond_memory",
    "avx2",
)


def section(name: str, options: Options) -> Iterator[str]:
    module, start = importlib.import_module(f"benchmarks.{name}"), time.perf_counter()
    yield f"## {module.__doc__}"
    yield from module.report(options)
    yield (
        f"\n`python -m benchmarks {name} --seed {options.seed}` took "
        f"{time.perf_counter() - start:.0f} s on {datetime.date.today()}."
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default, all"
    )
    parser.add_argument("--write", action="store_true", help="put them in the page and its chart")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="REGEX", help="run the rows that match")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, metavar="ROWS")
    arguments = parser.parse_args()
    if strange := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(sorted(strange))}")
    options = Options(arguments.seed, arguments.only, tuple(arguments.sizes))
    if arguments.write and options != Options(arguments.seed):
        parser.error("--write needs whole sections, so it cannot go with --only or --sizes")

    print(page.setup())
    failed = False
    for name in arguments.sections or SECTIONS:
        print()
        lines = []
        for line in section(name, options):
            print(line, flush=True)
            lines.append(line)
        failed |= any(FAILED in line for line in lines)
        if arguments.write:
            page.write(name, "\n".join(lines), SECTIONS)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
