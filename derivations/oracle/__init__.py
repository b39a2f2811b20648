"""What kernels should return, from a density as written, and how far they are from it.

`scalar`, `joint` and `softmax` evaluate in mpmath, and share nothing with the generator.
`accuracy` measures an error and chooses where to look.
"""
