import threading

from app.services.live import Live
from app.services.predicting import predict
from app.services.recommending import Filters, ListOptions, for_user, similar
from app.services.view import MOVIES_PLACED_AT_ONCE
from tests.serving import as_csv, eventually, two_camps


def test_ratings_keep_coming_in_while_a_model_loads(api):
    loading, finish = threading.Event(), threading.Event()

    class Slow(Live):
        def _load(self, stored):
            loading.set()
            finish.wait(60)
            return super()._load(stored)

    live = Slow(api.store)
    threading.Thread(target=live.follow, daemon=True).start()
    try:
        api.rate(*two_camps())
        api.retrain(trainer="sgd")
        assert loading.wait(60)
        api.rate(("meanwhile", "m1", 5))
        eventually(lambda: live.view.user_key("meanwhile") >= 0, 30)
        assert live.view.model is None
        finish.set()
        eventually(lambda: live.view.model)
        assert len(live.view.history) == len(two_camps()) + 1
    finally:
        live.stop()


def test_a_large_imports_new_movies_are_predicted_at_once_and_listed_in_turn(api):
    api.rate(*two_camps())
    api.retrain(trainer="sgd")
    live = Live(api.store)
    many = [{"user": f"u{u}", "movie": f"x{m}", "rating": 4} for u in range(30) for m in range(700)]
    api.post("/import/ratings", content=as_csv(many))
    afresh, everything = Live(api.store).view, ListOptions(n=1000)

    live.refresh()
    listed = for_user(live.view, "u35", everything)["items"]
    assert sum(item["movie"][0] == "x" for item in listed) == MOVIES_PLACED_AT_ONCE
    assert predict(live.view, "u35", "x699") == predict(afresh, "u35", "x699")
    assert len(similar(live.view, "x699", Filters())["items"]) == 10
    for _ in range(6):
        live.refresh()
    assert for_user(live.view, "u35", everything) == for_user(afresh, "u35", everything)
