"""Measuring a model on held-out feedback, and accepting or rejecting it."""
