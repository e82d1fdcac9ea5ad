"""Ways to fit factors to ratings.

Each trainer has one `fit`, as `base.py` describes; callers use `registry.fit`.
"""
