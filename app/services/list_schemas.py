"""What a list is asked for with, and what comes back."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, TypeAlias

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.rules import AttributeValue, EventType
from app.services.schemas import (
    MAX_BATCH,
    MAX_LIST,
    At,
    Genre,
    Id,
    Name,
    Source,
    VisitorEvent,
    VisitorRating,
)

MAX_OFFSET = 1_000_000
MAX_GROUP = 50
MAX_BOOST = 1_000_000

Sort = Annotated[
    Literal["score", "rating"],
    Field(description="By how likely they are to choose and like it, or by rating alone."),
]


class ChoiceOptions(BaseModel, extra="forbid"):
    """The options that decide what a list holds, and that an experiment can therefore vary."""

    n: int = Field(10, ge=1, le=MAX_LIST, description="How many movies.")
    genre: list[Genre] = Field(
        default_factory=list, max_length=100, description="Any one of these, in any case."
    )
    exclude: list[Id] = Field(
        default_factory=list, max_length=MAX_BATCH, description="Movies to leave out."
    )
    filter: str | None = Field(
        None,
        description='Only movies for which this holds, such as: year >= 2015 and "DE" in regions',
    )
    boost: str | None = Field(None, description="Favour the movies for which this holds.")
    boost_by: float = Field(
        2,
        ge=1 / MAX_BOOST,
        le=MAX_BOOST,
        description="What `boost` multiplies a score by; below 1 demotes.",
    )
    diversity: float = Field(0, ge=0, le=1, description="Trades score for variety.")
    explore: float = Field(
        0, ge=0, le=1, description="The share of places for promising movies with little feedback."
    )
    repeat: bool = Field(False, description="Let in what they have had before.")
    fallback: bool = Field(
        False,
        description="Answer for an unknown user or movie too, and let in movies with no feedback.",
    )
    baseline: bool = Field(False, description="Give the impersonal list, of what is liked now.")


class ListOptions(ChoiceOptions):
    """The options of every list."""

    offset: int = Field(0, ge=0, le=MAX_OFFSET, description="How many to pass over first.")
    fields: list[Annotated[str, Field(max_length=200)]] = Field(
        default_factory=list, max_length=200, description="Attributes to return with each movie."
    )
    at: At = None
    placement: Name | None = Field(
        None, description="Where it is shown, such as `home`. By default, the name of the call."
    )


class RecommendOptions(ListOptions):
    sort: Sort = "score"
    explain: bool = Field(False, description="Fill in `because`.")


class VariantOptions(ChoiceOptions, strict=True):
    sort: Sort = "score"


class Visitor(NamedTuple):
    """Someone who is not stored, and whose feedback comes with the request."""

    ratings: Sequence[VisitorRating] = ()
    events: Sequence[VisitorEvent] = ()


class Group(NamedTuple):
    users: Sequence[str]


# Whom a list is for: a stored user by their id, a visitor, a group, or with None anyone.
Recipient: TypeAlias = str | Visitor | Group | None


class Cause(TypedDict):
    """A rating or an event of the user's. Without it, the score would be lower by `strength`."""

    movie: str
    title: str | None
    rating: float | None
    type: EventType | None
    strength: float


class ListItem(TypedDict):
    """`rating` is predicted, for the user or else a typical one. It is null without ratings."""

    movie: str
    title: str | None
    genres: tuple[str, ...]
    year: int | None
    score: float
    rating: float | None
    reason: Literal["history", "trending", "content", "boost", "explore"]
    because: list[Cause]
    attributes: dict[str, AttributeValue | None]


class MovieList(TypedDict):
    """`notes` point out what may be a mistake in the request, such as a genre that no movie has.

    Send `list` back with the events and ratings that it leads to. `variant` is the one that the
    user has in an experiment on this placement.
    """

    source: Source
    model: int | None
    items: list[ListItem]
    notes: list[str]
    variant: str | None
    list: str


class Recommendations(MovieList):
    user: str | None
