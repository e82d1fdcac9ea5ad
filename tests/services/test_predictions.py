import asyncio

from app.services import predictions
from app.services.replica.follower import Replica
from harness.servers import two_camps


def test_other_requests_get_turns_while_a_batch_folds_users_in(api, monkeypatch):
    api.rate(*two_camps())
    api.retrain(trainer="sgd")
    users = [f"new{number}" for number in range(20)]
    api.rate(*((user, "m1", 5) for user in users))
    snapshot = Replica(api.store).snapshot
    monkeypatch.setattr(predictions, "_TURN_SECONDS", -1)

    async def run():
        batch = asyncio.create_task(predictions.predict_many(snapshot, users, ["m2"] * 20))
        turns = 0
        while not batch.done():
            await asyncio.sleep(0)
            turns += 1
        return turns, batch.result()[1]

    turns, outcomes = asyncio.run(run())
    assert turns > len(users)
    assert outcomes == {"fold_in": 20}
