import threading

from app.services.list_schemas import RecommendOptions
from app.services.predictions import predict
from app.services.recommendations import recommend, similar
from app.services.replica.follower import Replica
from app.services.replica.snapshot import MOVIES_PLACED_AT_ONCE
from harness.servers import as_csv, eventually, two_camps


def test_ratings_keep_coming_in_while_a_model_loads(api):
    loading, finish = threading.Event(), threading.Event()

    class Slow(Replica):
        def _load(self, stored):
            loading.set()
            finish.wait(60)
            return super()._load(stored)

    replica = Slow(api.store)
    threading.Thread(target=replica.follow, daemon=True).start()
    try:
        api.rate(*two_camps())
        api.retrain(trainer="sgd")
        assert loading.wait(60)
        api.rate(("meanwhile", "m1", 5))
        eventually(lambda: replica.snapshot.user_key("meanwhile") >= 0, 30)
        assert replica.snapshot.model is None
        finish.set()
        eventually(lambda: replica.snapshot.model)
        assert len(replica.snapshot.feedback) == len(two_camps()) + 1
    finally:
        replica.stop()


def test_a_large_imports_new_movies_are_predicted_at_once_and_listed_in_turn(api, monkeypatch):
    monkeypatch.setattr("app.services.replica.snapshot.MAX_COMMIT", 10_000)
    api.rate(*two_camps())
    api.retrain(trainer="sgd")
    replica = Replica(api.store)
    many = [{"user": f"u{u}", "movie": f"x{m}", "rating": 4} for u in range(30) for m in range(700)]
    api.post("/import/ratings", content=as_csv(many))
    afresh, everything = Replica(api.store).snapshot, RecommendOptions(n=1000)

    replica.refresh()
    listed = recommend(replica.snapshot, "u35", everything)["items"]
    assert (
        sum(item["movie"][0] == "x" and item["score"] > 0 for item in listed)
        == MOVIES_PLACED_AT_ONCE
    )
    assert predict(replica.snapshot, "u35", "x699") == predict(afresh, "u35", "x699")
    assert len(similar(replica.snapshot, None, RecommendOptions(), movie_id="x699")["items"]) == 10
    for _ in range(6):
        replica.refresh()
    assert recommend(replica.snapshot, "u35", everything) == recommend(afresh, "u35", everything)
