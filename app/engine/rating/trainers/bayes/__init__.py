"""Bayesian matrix factorisation by Gibbs sampling: the default trainer, with nothing to tune."""
