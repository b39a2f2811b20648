"""Generalized linear models, fitted with kernels derived from their densities."""
