"""A list on a page: the rules that its reader has typed in, and the answer or the mistake."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Annotated, Any, NamedTuple, TypeVar

from fastapi import Depends, Query

from app.dashboard.context import Page
from app.engine.data.filters.matcher import parsed
from app.errors import InvalidRequest
from app.services.list_schemas import ListOptions, MovieList

Options = TypeVar("Options", bound=ListOptions)


@dataclass(frozen=True)
class Rules:
    """The options of a list that a page has fields for. An empty field sets none."""

    filter: str = ""
    boost: str = ""
    explore: Annotated[float, Query(ge=0, le=1)] = 0
    repeat: bool = False

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value and str(value).strip()}


RulesDep = Annotated[Rules, Depends()]


class ShownList(NamedTuple):
    rules: Rules
    options: dict[str, Any]  # all that the list was asked for with, for its `curl` call
    listing: MovieList | None
    mistake: str | None  # in the rules, which is why there is no listing


def make_list(
    page: Page,
    make: Callable[[Options], MovieList],
    kind: type[Options],
    rules: Rules,
    **fixed: Any,
) -> ShownList:
    """Each movie comes with the attributes that the rules name, to show how it meets them."""
    fields = attributes_named(page, rules.filter, rules.boost)
    options = fixed | rules.given | ({"fields": fields} if fields else {})
    try:
        return ShownList(rules, options, make(kind(**options)), None)
    except InvalidRequest as mistake:
        return ShownList(rules, options, None, str(mistake))


def attributes_named(page: Page, *expressions: str) -> list[str]:
    names: list[str] = []
    for expression in expressions:
        with suppress(InvalidRequest):  # it is blank, or the list will show the mistake
            names += parsed(expression, "filter").names
    return [name for name in dict.fromkeys(names) if name in page.snapshot.catalogue.kind_counts]
