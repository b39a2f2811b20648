"""The generator's driver for the catalogue: the source of each module that ships with glmkit."""

import math

from derivations.catalog import (
    CATALOG,
    DISPERSED,
    PAIRS,
    Categorical,
    Distribution,
    Ordered,
    ScalarEntry,
    pair_key,
)
from derivations.codegen import emit, multinomial, ordinal, scalar
from derivations.codegen.grid import Grid
from derivations.codegen.operations import Operations
from derivations.codegen.pair import Pair
from derivations.codegen.predictor import CANONICAL, predictor, valid_range
from derivations.codegen.rewrite import plain
from derivations.codegen.stabilize import choices, stabilize
from derivations.codegen.subject import Subject
from derivations.derivation import BUILTIN_PATIENCE
from derivations.links import LINKS, links_of
from derivations.timeout import patient

PACKAGE = "glmkit.kernels.generated"
INVERSES = "inverse_links"
# Built-in kernels take their constants at run time, and are made accurate at all of these values.
CONSTANT_VALUES = {"theta": (1.0, 1e-2, 1e3, 1e8, 1e14), "power": (1.5, 1.0, 1.01, 2.0, 3.0, 5.0)}
BUILTIN_NOTE = "Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`."


@patient(BUILTIN_PATIENCE)
def builtin_modules() -> dict[str, str]:
    """The source of each built-in family's module. A twin imports its links from the first."""
    owners: dict[tuple[str, ...], str] = {}
    modules = {INVERSES: _inverse_links()}
    for name, entry in CATALOG.items():
        docstring = f"Kernels of the {entry.title or name} family.\n\n{BUILTIN_NOTE}\n"
        if isinstance(entry, Categorical):
            modules[name] = emit.module(docstring, multinomial.blocks(entry))
        elif isinstance(entry, Ordered):
            modules[name] = emit.module(docstring, ordinal.blocks(entry))
        elif len(entry.params) == 1:
            modules[name] = emit.module(docstring, *_builtin(entry, owners))
    modules |= {pair_key(name): _builtin_pair(entry) for name, entry in PAIRS.items()}
    names = "".join(f'{emit.INDENT}"{name}",\n' for name in CATALOG)
    pairs = "".join(f'{emit.INDENT}"{name}": "{pair_key(name)}",\n' for name in PAIRS)
    index = f"NAMES = (\n{names})\n# The module with two predictors.\nPAIRS = {{\n{pairs}}}\n"
    summary = "One module for each built-in family, and one for the inverse links."
    docstring = f"{summary}\n\n{BUILTIN_NOTE}\n"
    return modules | {"__init__": f'"""{docstring}"""\n\n{index}'}


def _inverse_name(link: str) -> str:
    return f"mean_by_{link}"


def _inverse_links() -> str:
    """The module that gives the mean under each link, so that families compile it once."""
    blocks = []
    for name, link in LINKS.items():
        valid = valid_range(link.inverse, -math.inf, math.inf)
        assert valid is not None
        grid = Grid(link.eta, *valid[:2])
        (text,) = stabilize([choices(plain(link.inverse, link.eta), grid)], grid)
        summary, texts = f"E[y] under the {name.replace('_', ' ')} link.", {"mean": text}
        blocks.append(emit.function(_inverse_name(name), ["eta", "y"], summary, texts, "(mean,)"))
    return emit.module(f"The inverse links, which the families share.\n\n{BUILTIN_NOTE}\n", blocks)


def _builtin(
    entry: ScalarEntry, owners: dict[tuple[str, ...], str]
) -> tuple[list[str], dict[str, str]]:
    """A module's blocks, and the names that it may borrow from other modules."""
    subject = Subject(entry, CONSTANT_VALUES)
    shared, fields = scalar.family_parts(subject)
    links = entry.links or (CANONICAL,)
    called = {name: text for name, text in shared.items() if name in scalar.CALLED_BY_LINKS}
    own, borrowed = [], {_inverse_name(link): f"{PACKAGE}.{INVERSES}" for link in LINKS}
    for link in links:
        operations = Operations(subject, predictor(subject, link), link)
        inverse = None if operations.predictor.inverse_link is None else _inverse_name(link)
        blocks = scalar.link_blocks(operations, shared, inverse)
        owner = owners.setdefault((*called.values(), *blocks), entry.name)
        if owner == entry.name:
            own += blocks
        else:
            borrowed[link.upper()] = f"{PACKAGE}.{owner}"
    if not own:
        shared = {name: text for name, text in shared.items() if name not in called}
    fields["links"] = emit.link_table(links)
    return [*shared.values(), *own, emit.record("FAMILY", "FamilyCode", fields)], borrowed


def _builtin_pair(entry: Distribution) -> str:
    pair, title = Pair(entry), entry.title or entry.name
    blocks = [
        block
        for link in entry.links
        for block in pair.blocks(links_of(entry, link, pair.mean), link)
    ]
    fields = pair.fields(entry.name in DISPERSED)
    fields["links"] = emit.link_table(entry.links)
    docstring = f"Kernels of the {title} family, with two predictors.\n\n{BUILTIN_NOTE}\n"
    record = emit.record("FAMILY", "PairCode", fields)
    return emit.module(docstring, [pair.log_base(), *blocks, record])
