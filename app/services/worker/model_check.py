"""Seeing to it that the active model can be served, and that the model store is the right one."""

from collections.abc import Collection

from app.errors import DamagedModel, WrongModelStore
from app.logs import log
from app.services.missing_files import ADVICE, find_lost_models
from app.services.model_loading import load_model
from app.services.store import Store
from app.storage import models
from app.storage.models import StoredModel


class ModelCheck:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._last_read: object = None  # spares reading a file again until it changes

    def run(self) -> Collection[str]:
        """Have a lost, unreadable or outdated model replaced. Returns the names of the files."""
        with self._store.database.read() as transaction:
            active = models.get(transaction, transaction.state.active_model)
        files = self._store.files.listing()
        if not active or active.status == "damaged" or active.file not in files:
            self._give_up_lost_models()
        elif self._last_read != (active.file, files[active.file]):
            self._read(active)
            self._last_read = active.file, files[active.file]
        return files.keys()

    def _give_up_lost_models(self) -> None:
        self._last_read = None
        loss, location = find_lost_models(self._store), self._store.files.location
        if not loss.is_confirmed:
            raise WrongModelStore(
                f"The model store {location} holds none of this database's models. {ADVICE}"
                " If they are lost, training begins once a running API process misses them too."
            )
        for model in loss.models:
            self._mark_damaged(model, f"The model file {model.file} is missing from {location}.")

    def _read(self, active: StoredModel) -> None:
        try:
            is_outdated = load_model(self._store.files, active).is_outdated
        except DamagedModel as error:
            self._mark_damaged(active, str(error))
            return
        if is_outdated:
            with self._store.database.write() as transaction:
                transaction.state.retrain_wanted |= transaction.state.active_model == active.id

    def _mark_damaged(self, model: StoredModel, cause: str) -> None:
        with self._store.database.write() as transaction:
            if models.status(transaction, model.id) in (None, "damaged"):
                return
            models.set_status(transaction, model.id, "damaged")
            is_active = transaction.state.active_model == model.id
            transaction.state.retrain_wanted |= is_active
        log.error("%s%s", cause, " A new model will be trained." if is_active else "")
