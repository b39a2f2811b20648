"""Families: generated kernels together with their supports, starting values and likelihoods."""

from glmkit.families.base import Family
from glmkit.families.lookup import FamilySpec, family, resolve
from glmkit.families.sources import export, kernel_source

__all__ = ["Family", "FamilySpec", "export", "family", "kernel_source", "resolve"]
