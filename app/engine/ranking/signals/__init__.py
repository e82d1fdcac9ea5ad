"""The signals that a list rests on. `base.py` has their contract, and `registry.py` lists them."""
