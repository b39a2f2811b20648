"""Compiled code: the numba policy, elementary functions and the generated family kernels."""
