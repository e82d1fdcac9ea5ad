"""The first page: the upload while there are no ratings, then training, then the overview."""

from fastapi import Response

from app.dashboard import widgets
from app.dashboard.routing import Pages
from app.dashboard.training import Queue
from app.dashboard.uploading import offer_upload
from app.dashboard.visit import Visit
from app.services import recommendations, training
from app.services.recommendations import ListOptions
from app.services.stats import stats

pages = Pages()

_EXAMPLE_LENGTH = 5


@pages.add("GET /")
def overview(visit: Visit) -> Response:
    queue = Queue.of(visit.store)  # first, so that the model of a job that has ended is caught
    visit.catch_up()
    store, snapshot = visit.store, visit.snapshot
    if not len(snapshot.feedback):
        return offer_upload(visit)
    if not snapshot.model:
        return visit.page("first_model", stats=stats(store, snapshot), queue=queue)
    user = next(iter(widgets.example_users(store, snapshot, 1)), None)
    options = ListOptions(n=_EXAMPLE_LENGTH, explain=True)
    return visit.page(
        "overview",
        stats=stats(store, snapshot),
        queue=queue,
        model=training.get_model(store, snapshot.model.id),
        spread=widgets.spread_of_all(snapshot),
        popularity=widgets.popularity(snapshot),
        user=user,
        favourites=user and widgets.best_rated_by(snapshot, user, _EXAMPLE_LENGTH),
        listing=user and recommendations.for_user(snapshot, user, options),
    )
