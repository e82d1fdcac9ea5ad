"""What a process answers from: the active model and every change since, held in memory."""

from dataclasses import dataclass, replace
from typing import Self

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.id_index import IdIndex
from app.engine.model import Model
from app.engine.serving.recommender import Recommender
from app.errors import Unavailable
from app.services.schemas import MAX_COMMIT
from app.storage import change_log, experiments, former_attributes, movies, users
from app.storage.database import Transaction
from app.storage.experiments import StoredExperiment
from app.storage.models import StoredModel
from app.storage.state import State
from app.storage.timeline import Diverged

MOVIES_PLACED_AT_ONCE = 100


class LogPruned(Unavailable):
    def __init__(self) -> None:
        super().__init__("This process has fallen behind the database and is catching up.")


@dataclass(frozen=True)
class Snapshot:
    """The store at one moment. A request reads only one, so no answer mixes two models."""

    state: State
    user_index: IdIndex
    catalogue: Catalogue
    feedback: CurrentFeedback
    model: StoredModel | None
    recommender: Recommender | None
    experiments: dict[str, StoredExperiment]  # those that are running, by placement

    @property
    def has_active_model(self) -> bool:
        return (self.model.id if self.model else None) == self.state.active_model

    def user_key(self, user_id: str) -> int:
        return self.user_index.key(user_id)

    def movie_key(self, movie_id: str) -> int:
        return self.catalogue.key_of(movie_id)

    def with_model(self, stored: StoredModel, model: Model, transaction: Transaction) -> Self:
        """The same store served by another model, with the changes since its training replayed."""
        state, feedback = (
            replace(self.state, position=stored.position),
            CurrentFeedback(model.matrix, model.like_times),
        )
        at_training = replace(self, state=state, feedback=feedback, model=stored, recommender=None)
        snapshot = at_training.caught_up(transaction)
        return replace(
            snapshot, recommender=Recommender.of(model, snapshot.feedback, snapshot.catalogue)
        )

    def caught_up(self, transaction: Transaction) -> Self:
        """A new snapshot that includes every change that `transaction` sees."""
        old, new = self.state, transaction.state
        if old.timeline != new.timeline:
            raise Diverged
        if old.position < new.pruned_position:
            raise LogPruned
        user_index, catalogue, feedback = self.user_index, self.catalogue, self.feedback
        if new.last_user_key > old.last_user_key:
            added = users.in_range(transaction, old.last_user_key + 1, new.last_user_key)
            user_index = user_index.including(added)
        if new.movies_version > old.movies_version:
            catalogue = catalogue.without(movies.deleted_since(transaction, old.movies_version))
            catalogue = catalogue.with_movies(movies.changed_since(transaction, old.movies_version))
        if new.former_version > old.former_version:
            catalogue = catalogue.knowing(former_attributes.every(transaction))
        if new.position > old.position:
            feedback = feedback.with_changes(change_log.since(transaction, old.position))
        recommender = self.recommender
        changed = feedback is not self.feedback or catalogue is not self.catalogue
        if recommender and (changed or recommender.is_behind):
            # Writes wait for this, so the new movies of a large import are placed a few at a time.
            in_bulk = new.live_imports or new.position - old.position > 2 * MAX_COMMIT
            most = MOVIES_PLACED_AT_ONCE if in_bulk or recommender.is_behind else None
            recommender = recommender.updated(feedback, catalogue, most)
        running = self.experiments
        if new.experiments_version > old.experiments_version:
            running = experiments.running(transaction)
        return type(self)(new, user_index, catalogue, feedback, self.model, recommender, running)
