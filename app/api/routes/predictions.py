"""Predicted ratings."""

import asyncio
from collections import Counter
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from app.api import pairs
from app.api.auth import APPLICATION
from app.api.dependencies import RuntimeDep
from app.api.examples import MOVIE, USER
from app.api.fast_route import FastRoute
from app.api.metrics import counted
from app.api.problems import documented
from app.api.strict_route import merged_options, whole_body
from app.errors import NoModel, UnknownMovie, UnknownUser
from app.services import predictions
from app.services.predictions import Prediction, Predictions
from app.services.schemas import Fallback, TextId

router = APIRouter(
    tags=["Predictions and lists"], route_class=FastRoute, dependencies=[APPLICATION]
)

_PAIRS_AT_ONCE = 1_000


class PredictQuery(BaseModel, extra="forbid"):
    user: TextId = Field(examples=[USER])
    movie: TextId = Field(examples=[MOVIE])
    fallback: Fallback = False


class FallbackQuery(BaseModel, extra="forbid"):
    fallback: Fallback = False


@router.get("/predict", responses=documented(UnknownUser, UnknownMovie, NoModel))
async def predict(
    query: Annotated[PredictQuery, Query()], runtime: RuntimeDep, request: Request
) -> Prediction:
    """Predict one user's rating of one movie."""
    snapshot = runtime.replica.snapshot
    return counted(request, predictions.predict, snapshot, query.user, query.movie, query.fallback)


@router.post(
    "/predict",
    responses=documented(NoModel),
    response_model=Predictions,
    openapi_extra={"requestBody": pairs.request_body()},
)
async def predict_many(
    query: Annotated[FallbackQuery, Query()], runtime: RuntimeDep, request: Request
) -> Response:
    """Predict many ratings.

    Items come in the order sent. A cold pair carries its `code`, and fails no other.
    """
    body = pairs.read(await whole_body(request))
    in_body = {} if body.fallback is msgspec.UNSET else {"fallback": body.fallback}
    snapshot = runtime.replica.snapshot
    fallback = merged_options(query, in_body).get("fallback", False)
    parts: list[bytes] = []
    outcomes = Counter[str]()
    for user_ids, movie_ids in pairs.id_columns(body.pairs, _PAIRS_AT_ONCE):
        for items, counts in predictions.predict_in_slices(snapshot, user_ids, movie_ids, fallback):
            parts.append(msgspec.json.encode(items)[1:-1])  # without the brackets
            outcomes.update(counts)
            # Other requests get their turn. In a thread, this work would fight them for the GIL.
            await asyncio.sleep(0)
    for outcome, count in outcomes.items():
        request.scope["state"]["metrics"].count_answers(outcome, count)
    return Response(b'{"items":[%b]}' % b",".join(parts), media_type="application/json")
