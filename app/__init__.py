"""Matinee: a self-hosted recommendation service that learns from events and ratings."""
