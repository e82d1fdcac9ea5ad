"""Expressions over the catalogue, such as `year >= 2015 and "DE" in regions`."""
