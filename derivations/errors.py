"""The exceptions that a derivation raises."""


class DerivationError(ValueError):
    """A density cannot be used, or a step of its derivation failed or could not be decided."""


class NotExponentialFamily(DerivationError):
    """The density is not an exponential family in the parameter given."""
