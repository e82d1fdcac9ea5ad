"""From a model's record to the model itself."""

from typing import NamedTuple

from app.engine.model import Model
from app.engine.model_format import FORMAT_VERSION, from_arrays
from app.errors import DamagedModel
from app.storage.model_files import ModelFiles, metadata_of
from app.storage.models import StoredModel


class LoadedModel(NamedTuple):
    model: Model
    is_outdated: bool  # its format is an older one, which a retrain would improve on


def load_model(files: ModelFiles, stored: StoredModel) -> LoadedModel:
    """Raises `DamagedModel` if the file is missing or torn, or if this release cannot read it."""
    with files.open(stored.file, stored.checksum) as arrays:
        version = metadata_of(arrays)["format_version"]
        if version > FORMAT_VERSION:
            raise DamagedModel(f"The model file {stored.file} was written by a newer Matinee.")
        return LoadedModel(from_arrays(arrays, version), version < FORMAT_VERSION)
