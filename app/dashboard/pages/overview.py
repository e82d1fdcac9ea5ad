"""The first page: the upload while the store is empty, then training, then the overview.

It is where people look when something is wrong, so it needs nothing but memory to open.
"""

from typing import Any

from fastapi import APIRouter, Response

from app.dashboard import widgets
from app.dashboard.context import Page, PageDep, if_available
from app.dashboard.page_route import PageRoute
from app.dashboard.pages.models import Queue
from app.dashboard.pages.upload import offer_upload
from app.dashboard.rows import Rows
from app.services import recommendations, training
from app.services.health.notices import current_notices
from app.services.list_schemas import RecommendOptions
from app.services.stats import Counts, stats

router = APIRouter(route_class=PageRoute)

_EXAMPLE_LENGTH = 5


@router.get("/")
def overview(page: PageDep) -> Response:
    # Before catching up, so that a finished job's model is shown.
    queue = if_available(Queue.of, page.store)
    page.catch_up()
    snapshot, notices = page.snapshot, current_notices(page.runtime)
    if not len(snapshot.feedback):
        page.notices = notices
        return offer_upload(page)
    shown: dict[str, Any] = {"counts": Counts.of(snapshot), "queue": queue, "notices": notices}
    if not snapshot.model:
        return page.render("first_model", **shown)
    return page.render(
        "overview",
        **shown,
        stats=if_available(stats, page.runtime),
        model=training.described(snapshot.model, snapshot.state),
        spread=widgets.spread_of_all(snapshot) if snapshot.feedback.ratings else None,
        popularity=widgets.popularity(snapshot),
        example=if_available(_example, page),
    )


@router.get("/ui/health")
def show_health(page: PageDep) -> Response:
    """The badge and the notices, which the page polls."""
    return page.render("health", notices=current_notices(page.runtime))


def _example(page: Page) -> dict[str, Any] | None:
    snapshot = page.snapshot
    for user, held in widgets.example_users(page.store, snapshot, 1).items():
        options = RecommendOptions(n=_EXAMPLE_LENGTH, explain=True)
        show = Rows.of_ratings if held.ratings >= held.events else Rows.of_events
        return {
            "user": user,
            "rows": show(page, _EXAMPLE_LENGTH, user=user),
            "listing": recommendations.recommend(snapshot, user, options),
        }
    return None
