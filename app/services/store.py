"""Opening the database and the model files that the settings name."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Self

from app.errors import InvalidRequest
from app.rules import Scale
from app.settings import Settings
from app.storage import ratings
from app.storage.database import Database, Transaction
from app.storage.model_files import ModelFiles
from app.storage.state import State


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        if not (settings.database_url and settings.model_store):
            _make_private_folder(settings.data_dir)
        if settings.database_url:
            self.database = Database(settings.database_url.get_secret_value())
        else:
            self.database = Database(settings.data_dir / "matinee.db")
        state = self.database.state()
        location = settings.model_store or str(settings.data_dir / "models")
        self._files_of = cache(partial(ModelFiles, location))
        self._files_of(state.store_id)  # so that a location which cannot be used is refused now
        newly_set = settings.max_rating is not None and not state.max_is_set
        if newly_set or self._wanted_scale(state) != state.scale:
            self._set_scale()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    @property
    def files(self) -> ModelFiles:
        return self._files_of(self.database.store_id)

    @contextmanager
    def bulk_write(self, after: State | None = None) -> Iterator[Transaction]:
        """One of many large writes, and then a gap in which another writer gets the lock."""
        with self.database.write(after) as transaction:
            transaction.allow_slow()
            yield transaction
        time.sleep(0.002)

    def _wanted_scale(self, state: State) -> Scale:
        low, high = self.settings.min_rating, self.settings.max_rating
        return Scale(
            state.min_rating if low is None else low, state.max_rating if high is None else high
        )

    def _set_scale(self) -> None:
        with self.database.write() as transaction:
            state = transaction.state
            scale = self._wanted_scale(state)
            if scale.low >= scale.high:
                raise InvalidRequest(
                    f"The rating scale cannot run from {scale}:"
                    " MATINEE_MIN_RATING must be below MATINEE_MAX_RATING."
                )
            narrows = scale.low > state.min_rating or scale.high < state.max_rating
            stored = ratings.extent(transaction) if narrows else None
            if stored and not (stored.low in scale and stored.high in scale):
                raise InvalidRequest(
                    f"The stored ratings run from {stored}, which does not fit the scale {scale}"
                    " that MATINEE_MIN_RATING and MATINEE_MAX_RATING ask for."
                )
            state.min_rating, state.max_rating = scale.low, scale.high
            state.max_is_set |= self.settings.max_rating is not None


def _make_private_folder(folder: Path) -> None:
    """Create it and any missing parents with mode 700: the demo's parent is a data folder too."""
    for part in reversed([folder, *folder.parents]):
        if not part.is_dir():
            part.mkdir(mode=0o700, exist_ok=True)
