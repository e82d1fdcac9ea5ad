"""Ratings and the catalogue as arrays: a snapshot, and the changes since."""
