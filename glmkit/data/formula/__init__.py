"""From a formula and a table to the parts of a design.

    text ─► parsing ─► terms of expressions ─┐
    table ─► columns in one form ────────────┴─► evaluation ─► complete rows ─► named parts

formulaic supplies the grammar, the choice of columns for full rank, contrasts and transforms.
"""

from glmkit.data.formula.encoder import Encoded, Encoder
from glmkit.data.formula.labels import Labels
from glmkit.data.formula.learning import learn, learn_frame
from glmkit.data.formula.variables import Variable

__all__ = ["Encoded", "Encoder", "Labels", "Variable", "learn", "learn_frame"]
