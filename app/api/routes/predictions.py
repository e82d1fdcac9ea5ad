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
from app.errors import NoModel, NoRatings, UnknownMovie, UnknownUser
from app.services import predictions
from app.services.predictions import Prediction, Predictions
from app.services.schemas import At, Fallback, TextId

router = APIRouter(
    tags=["Predictions and lists"], route_class=FastRoute, dependencies=[APPLICATION]
)

_PAIRS_AT_ONCE = 1_000


class PredictQuery(BaseModel, extra="forbid"):
    user: TextId = Field(examples=[USER])
    movie: TextId = Field(examples=[MOVIE])
    fallback: Fallback = False
    at: At = None


class BatchQuery(BaseModel, extra="forbid"):
    fallback: Fallback = False
    at: At = None


@router.get("/predict", responses=documented(UnknownUser, UnknownMovie, NoRatings, NoModel))
async def predict(
    query: Annotated[PredictQuery, Query()], runtime: RuntimeDep, request: Request
) -> Prediction:
    """Predict one user's rating of one movie."""
    snapshot = runtime.replica.snapshot
    asked = query.user, query.movie, query.fallback, query.at
    return counted(request, predictions.predict, snapshot, *asked)


@router.post(
    "/predict",
    responses=documented(NoRatings, NoModel),
    response_model=Predictions,
    openapi_extra={"requestBody": pairs.request_body()},
)
async def predict_many(
    query: Annotated[BatchQuery, Query()], runtime: RuntimeDep, request: Request
) -> Response:
    """Predict many ratings.

    Items come in the order sent. A cold pair carries its `code`, and fails no other.
    """
    body = pairs.read(await whole_body(request))
    given = {"fallback": body.fallback, "at": body.at}
    in_body = {name: value for name, value in given.items() if value is not msgspec.UNSET}
    snapshot, options = runtime.replica.snapshot, merged_options(query, in_body)
    fallback, at = options.get("fallback", False), predictions.or_now(options.get("at"))
    parts: list[bytes] = []
    outcomes = Counter[str]()
    for ids in pairs.id_columns(body.pairs, _PAIRS_AT_ONCE):
        for items, counts in predictions.predict_in_slices(snapshot, *ids, fallback, at):
            parts.append(msgspec.json.encode(items)[1:-1])  # without the brackets
            outcomes.update(counts)
            # Other requests get their turn. In a thread, this work would fight them for the GIL.
            if outcomes.total() < len(body.pairs):
                await asyncio.sleep(0)
    for outcome, count in outcomes.items():
        request.scope["state"]["metrics"].count_answers(outcome, count)
    return Response(b'{"items":[%b]}' % b",".join(parts), media_type="application/json")
