"""Giving out a list: under the user's variant if an experiment is running, counted, with an id."""

from collections.abc import Callable
from functools import lru_cache
from hashlib import blake2s
from typing import Any, TypeVar

from app.engine.data.filters.matcher import parsed
from app.errors import InvalidRequest, NoModel, NoRatings, UnknownMovie, UnknownUser
from app.logs import log
from app.services.list_schemas import ListOptions, MovieList, Recipient
from app.services.replica.snapshot import Snapshot
from app.services.results.list_ids import new_list_id
from app.services.results.tally import Tally
from app.storage.experiments import StoredExperiment

Answer = TypeVar("Answer", bound=MovieList)


class Showing:
    """One request for a list. Only a single user with an id takes part in an experiment."""

    def __init__(
        self, tally: Tally, snapshot: Snapshot, placement: str, who: Recipient, options: ListOptions
    ) -> None:
        """This changes `options` to the variant's, in place, which is quicker than a copy."""
        self._tally, self._snapshot, self._placement = tally, snapshot, placement
        self._options = vars(options)
        self._asked: dict[str, Any] | None = None
        self._user_id = who if isinstance(who, str) else ""
        self._experiment = snapshot.experiments.get(placement) if self._user_id else None
        self._variant = 0
        self._variant_name: str | None = None
        if experiment := self._experiment:
            self._variant = variant_of(experiment, self._user_id)
            self._variant_name = [*experiment.variants][self._variant]
            if changes := experiment.variants[self._variant_name]:
                self._asked = self._options.copy()
                self._options.update(_narrowed(changes, options))

    def answer(self, make: Callable[[], Answer]) -> Answer:
        snapshot, experiment = self._snapshot, self._experiment
        try:
            answer = self._made(make)
        except (UnknownUser, UnknownMovie):
            # Where another variant would have answered, the groups stay alike only if this counts.
            if experiment and any("fallback" in each for each in experiment.variants.values()):
                self._count_user(experiment)
            raise
        if experiment:
            self._count_user(experiment)
        cell = self._tally.count_list(
            self._placement,
            answer["model"] or 0,
            experiment.key if experiment else 0,
            self._variant,
            [item["movie"] for item in answer["items"]],
        )
        answer["list"] = new_list_id(cell, snapshot.state.list_secret)
        answer["variant"] = self._variant_name
        return answer

    def _made(self, make: Callable[[], Answer]) -> Answer:
        """A variant that has stopped working must not take the site's lists down with it."""
        try:
            return make()
        except (InvalidRequest, NoRatings, NoModel) as error:
            if not (self._experiment and self._asked):
                raise
            self._options.update(self._asked)
            answer = make()
            note = (
                f"The variant {self._variant_name} of the experiment {self._experiment.name} fails,"
                " so its users get the ordinary list."
            )
            answer["notes"].append(f"{note} {error}")
            _warn_once(note)
            return answer

    def _count_user(self, experiment: StoredExperiment) -> None:
        version = self._snapshot.state.version
        self._tally.count_user(self._user_id, experiment.key, self._variant, version)


def variant_of(experiment: StoredExperiment, user_id: str) -> int:
    digest = blake2s(user_id.encode(), digest_size=8, salt=experiment.key.to_bytes(8)).digest()
    return int.from_bytes(digest) % len(experiment.variants)


def _narrowed(changes: dict[str, Any], asked: ListOptions) -> dict[str, Any]:
    """A variant's options replace the request's, but never let in what the request shuts out."""
    changes = changes.copy()
    if asked.filter is not None and (narrower := changes.pop("filter", None)):
        # Checked alone first, since the brackets could make sense of a broken expression.
        parsed(asked.filter, "filter")
        changes["filter"] = f"({asked.filter}) and ({narrower})"
    if asked.genre:
        changes.pop("genre", None)
    if "exclude" in changes:
        changes["exclude"] = [*asked.exclude, *changes["exclude"]]
    return changes


@lru_cache(256)
def _warn_once(note: str) -> None:
    log.warning("%s Its answers' `notes` say why.", note)
