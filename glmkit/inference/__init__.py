"""What can be said about a fit: covariance, tests, intervals, effects and diagnostics."""
