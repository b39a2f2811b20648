"""Checked derivations of exponential families, and the code generated from them."""
