"""The users to tell about one movie."""

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.errors import UnknownMovie
from app.services.float32 import as_float32_list
from app.services.predictions import why_no_answer
from app.services.replica.snapshot import Snapshot
from app.services.schemas import MAX_BATCH
from app.services.store import Store
from app.storage import users


class AudienceOptions(BaseModel, extra="forbid"):
    n: int = Field(10, ge=1, le=MAX_BATCH, description="How many users.")
    offset: int = Field(0, ge=0, le=10**8, description="How many to pass over first.")
    repeat: bool = Field(False, description="Let in those who have had it before.")
    fallback: bool = Field(False, description="Answer for a movie with no feedback too.")


class AudienceMember(TypedDict):
    user: str
    score: float


class Audience(TypedDict):
    movie: str
    model: int | None
    items: list[AudienceMember]


def audience(store: Store, snapshot: Snapshot, movie_id: str, options: AudienceOptions) -> Audience:
    key, stop = snapshot.movie_key(movie_id), options.offset + options.n
    if not (snapshot.recommender and snapshot.model):
        raise why_no_answer(snapshot, movie_id=movie_id)
    try:
        keys, scores = snapshot.recommender.audience(key, stop, options.repeat, options.fallback)
    except UnknownMovie:
        raise why_no_answer(snapshot, movie_id=movie_id) from None
    keys, scores = keys[options.offset :], scores[options.offset :]
    with store.database.read(after=snapshot.state) as transaction:
        ids = users.ids_among(transaction, keys.tolist())
    pairs = zip(keys.tolist(), as_float32_list(scores), strict=True)
    items = [AudienceMember(user=ids[key], score=score) for key, score in pairs if key in ids]
    return {"movie": snapshot.catalogue[key].id, "model": snapshot.model.id, "items": items}
