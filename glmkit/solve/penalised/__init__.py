"""Ridge, lasso, group lasso and bounds. They change Newton's inner step, and nothing else."""
