"""Learning priors and posteriors, and resuming that."""
