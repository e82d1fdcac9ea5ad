from app.services.predictions import FOLD_INS_IN_A_SLICE, predict_in_slices
from app.services.replica.follower import Replica
from harness.servers import two_camps


def test_a_batch_comes_in_slices_only_where_users_must_be_folded_in(api):
    api.rate(*two_camps())
    api.retrain(trainer="sgd")
    users = [f"new{number}" for number in range(2 * FOLD_INS_IN_A_SLICE + 1)]
    api.rate(*((user, "m1", 5) for user in users))
    snapshot, movies = Replica(api.store).snapshot, ["m2"] * len(users)

    slices = list(predict_in_slices(snapshot, users, movies))
    assert [counts["fold_in"] for _, counts in slices] == [FOLD_INS_IN_A_SLICE] * 2 + [1]
    assert [item.user for items, _ in slices for item in items] == users
    assert len(list(predict_in_slices(snapshot, ["u1"] * len(users), movies))) == 1
