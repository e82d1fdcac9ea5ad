"""The first page: the upload while the store is empty, then training, then the overview."""

from fastapi import APIRouter, Response

from app.dashboard import widgets
from app.dashboard.context import PageDep
from app.dashboard.page_route import PageRoute
from app.dashboard.pages.models import Queue
from app.dashboard.pages.upload import offer_upload
from app.records import Feedback
from app.services import recommendations, training
from app.services.recommendations import ListOptions
from app.services.stats import stats

router = APIRouter(route_class=PageRoute)

_EXAMPLE_LENGTH = 5


@router.get("/")
def overview(page: PageDep) -> Response:
    queue = Queue.of(page.store)  # before catching up, so that a finished job's model is shown
    page.catch_up()
    store, snapshot = page.store, page.snapshot
    if not len(snapshot.feedback):
        return offer_upload(page)
    if not snapshot.model:
        return page.render("first_model", stats=stats(store, snapshot), queue=queue)
    user = next(iter(widgets.example_users(store, snapshot, 1)), None)
    own = snapshot.feedback.of_user(snapshot.user_key(user)) if user else Feedback.empty()
    options = ListOptions(n=_EXAMPLE_LENGTH, explain=True)
    return page.render(
        "overview",
        stats=stats(store, snapshot),
        queue=queue,
        model=training.get_model(store, snapshot.model.id),
        spread=widgets.spread_of_all(snapshot) if snapshot.feedback.ratings else None,
        popularity=widgets.popularity(snapshot),
        user=user,
        ratings=widgets.highest_ratings(snapshot, own, _EXAMPLE_LENGTH),
        events=widgets.latest_events(snapshot, own, _EXAMPLE_LENGTH),
        listing=user and recommendations.for_user(snapshot, user, options),
    )
