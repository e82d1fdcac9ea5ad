"""Predictions and lists, from a model and the current feedback."""
