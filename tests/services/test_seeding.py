import pytest

from app.errors import InvalidFile, Unavailable
from app.files.options import ReadOptions
from app.services import imports
from app.services.seeding import seed
from harness.servers import as_csv, two_camps


@pytest.fixture
def start(settings, tmp_path, monkeypatch):
    """Seeds as `serve` would, calling `meanwhile` after each hundred ratings that it stores."""
    monkeypatch.setattr(imports, "ROWS_PER_TRANSACTION", 100)
    (tmp_path / "movies").write_text("movie,title\nm0,Up\n")
    (tmp_path / "ratings").write_text(as_csv(two_camps()))

    def start(meanwhile=lambda: None):
        def load(store):
            imports.import_movies(store, tmp_path / "movies", ReadOptions())
            imports.import_ratings(store, tmp_path / "ratings", ReadOptions(), False, report)

        def report(stage, _):
            if stage == "storing":
                meanwhile()

        return seed(settings, load)

    return start


def interrupt():
    raise KeyboardInterrupt


def test_an_interrupted_seeding_completes_and_a_complete_one_is_not_repeated(start, store):
    with pytest.raises(Unavailable):
        start(interrupt)
    assert 0 < store.database.state().ratings < len(two_camps())
    assert [start(), start()] == [True, False]
    assert store.database.state().ratings == len(two_camps())


def test_a_faulty_file_can_be_mended_after_the_catalogue_went_in(start, tmp_path):
    (tmp_path / "ratings").write_text("user,movie,rating\nu0,m0,many\n")
    with pytest.raises(InvalidFile):
        start()
    (tmp_path / "ratings").write_text("user,movie,rating\nu0,m0,3\n")
    assert start()


def test_a_store_whose_users_were_all_erased_is_not_seeded(start, api):
    api.rate(("u0", "m0", 3))
    api.delete("/users/u0")
    assert (start(), api.read("/stats")["ratings"]) == (False, 0)


def test_an_interrupted_seeding_does_not_undo_what_was_done_since(start, api):
    with pytest.raises(Unavailable):
        start(interrupt)
    api.delete("/users/u0")
    assert (start(), api.listed("/ratings", user="u0")) == (False, [])


@pytest.mark.both_databases
def test_the_slower_of_two_machines_stops_once_the_other_serves(start, api):
    def overtake():
        assert start()
        api.delete("/users/u39")

    assert (start(overtake), api.listed("/ratings", user="u39")) == (False, [])
