import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.top_k import top_k

scores = st.sampled_from([-np.inf, 0.0, 1.0]) | st.floats(-9, 9, width=32).filter(bool)


@settings(derandomize=True, deadline=None)
@given(st.lists(scores), st.integers(0, 12))
def test_it_agrees_with_a_stable_sort(given_scores, k):
    given_scores = np.array(given_scores, np.float32)
    order = np.argsort(-given_scores, kind="stable")
    assert top_k(given_scores, k).tolist() == order[given_scores[order] > -np.inf][:k].tolist()


@pytest.mark.parametrize("distinct", [3, 10**6])
@pytest.mark.parametrize("sampled", [0, 10**7, -np.inf])
def test_a_sample_that_misleads_changes_nothing(distinct, sampled):
    many = np.random.default_rng(0).integers(distinct, size=5_000).astype(np.float32)
    many[::16] += sampled
    assert top_k(many, 150).tolist() == np.argsort(-many, kind="stable")[:150].tolist()
