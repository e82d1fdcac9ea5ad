import pytest

from app.files.movies import read_movies
from app.files.options import ReadOptions
from app.rules import Scale
from tests.files.samples import load_ratings


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes under a name that says nothing of the format."""

    def save(content):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def ratings(saved):
    return lambda content, **options: load_ratings(saved(content), Scale(0, 10), **options)


@pytest.fixture
def movies(saved):
    return lambda content, **options: read_movies(saved(content), ReadOptions(**options))


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few lines span many blocks, and several pieces of the spool."""
    monkeypatch.setattr("app.files.text.BLOCK", 40)
    monkeypatch.setattr("app.files.staging.ROWS_IN_MEMORY", 64)
