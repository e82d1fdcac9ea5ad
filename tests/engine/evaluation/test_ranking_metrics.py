import numpy as np
import pytest

from app.engine.data.matrix import RatingMatrix
from app.engine.evaluation.ranking_metrics import score_lists
from app.engine.evaluation.served_lists import hits_by_user
from tests.engine.cinema import ratings_of


def test_scores_match_a_worked_example():
    scores = score_lists([[7, 8, 9], [7, 1]], [{8, 5}, {7}])
    second = 1 / np.log2(3)
    assert scores.ndcg_at_10 == pytest.approx((second / (1 + second) + 1) / 2)
    assert (scores.recall_at_10, scores.coverage) == (0.75, 4)


def test_a_hit_needs_a_user_and_a_movie_that_training_knew():
    train = RatingMatrix.of(ratings_of((0, 0, 3), (1, 1, 3), (1, 2, 3)))
    liked = ratings_of((0, 1, 5), (0, 9, 5), (9, 1, 5), (1, 0, 4))
    assert hits_by_user(train, liked) == {0: {1}, 1: {0}}
    assert len(hits_by_user(train, liked, max_users=1)) == 1
