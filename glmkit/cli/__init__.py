"""The `glmkit` command. Each subcommand is a module with `configure` and `run`."""

import argparse
import os
import sys
from collections.abc import Sequence

from glmkit import __version__
from glmkit.cli import demo, derive, verify

DESCRIPTION = "Generalized linear models, derived from their densities."
COMMANDS = {
    "derive": (derive, "show a family's checked derivation"),
    "verify": (verify, "compare the compiled kernels with their densities"),
    "demo": (demo, "derive, generate, verify and fit, on a small real data set"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="glmkit", description=DESCRIPTION)
    parser.add_argument("--version", action="version", version=f"glmkit {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, (module, purpose) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        module.configure(command)
        command.set_defaults(run=module.run)
    chosen = parser.parse_args(arguments)
    try:
        return chosen.run(chosen)
    except BrokenPipeError:  # A pager was closed. Python would complain again as it flushed.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, RuntimeError, OSError) as error:
        print(f"glmkit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
