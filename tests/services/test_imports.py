import pytest

from app.errors import InvalidFile, InvalidRequest, Unavailable
from app.files.options import EventOptions, ReadOptions
from app.rules import Scale
from app.services import imports
from app.services.store import Store
from app.storage import bulk_read, users


@pytest.fixture
def load(tmp_path):
    def load(store, *ratings, **arguments):
        lines = [f"{index // 3},{index % 3},{rating}\n" for index, rating in enumerate(ratings)]
        (tmp_path / "file").write_text("user,movie,rating\n" + "".join(lines))
        return imports.import_ratings(store, tmp_path / "file", ReadOptions(), **arguments)

    return load


def reopened(settings, **changes):
    with Store(settings.model_copy(update=changes)) as store:
        return store.database.state().scale


def test_the_first_import_settles_the_scale(store, load):
    assert load(store, 1, 5, dry_run=True).scale == (0, 5)
    assert store.database.state().scale == Scale(0, 10)
    assert "0 to 5" in load(store, 1, 5).describe()[-1]
    with pytest.raises(InvalidFile, match="MATINEE_MAX_RATING"):
        load(store, 1, 6)


def test_a_scale_that_was_set_is_stored_and_never_narrowed(store, settings, load):
    assert reopened(settings, max_rating=10) == Scale(0, 10)
    assert load(store, 1, 5).scale == (0, 10)
    assert reopened(settings, min_rating=-10) == reopened(settings) == Scale(-10, 10)


@pytest.mark.both_databases
def test_a_scale_that_the_stored_ratings_do_not_fit_is_refused(store, settings, load):
    load(store, 1, 9)
    with pytest.raises(InvalidRequest, match="run from 1 to 9"):
        reopened(settings, max_rating=5)
    with pytest.raises(InvalidRequest, match="must be below"):
        reopened(settings, min_rating=10)
    assert reopened(settings) == Scale(0, 10)


@pytest.mark.both_databases
def test_an_interrupted_import_says_so_and_running_it_again_completes_it(store, load):
    def interrupt(stage, _):
        if stage == "storing":
            raise KeyboardInterrupt

    ratings = [3] * (imports.ROWS_PER_TRANSACTION * 2)
    with pytest.raises(Unavailable, match="run it again"):
        load(store, *ratings, on_progress=interrupt)
    assert 0 < store.database.state().ratings < len(ratings)
    assert load(store, *ratings).stored == store.database.state().ratings == len(ratings)


@pytest.mark.both_databases
def test_a_user_who_arrives_in_the_middle_of_a_first_import_is_not_added_twice(store, load):
    ratings = [3] * (imports.ROWS_PER_TRANSACTION + 30)
    last_user = str((len(ratings) - 1) // 3)

    def arrive(stage, _):
        if stage == "storing":
            with store.database.write() as transaction:
                users.keys_of(transaction, [last_user])

    assert load(store, *ratings, on_progress=arrive).stored == len(ratings)
    assert store.database.state().last_user_key == int(last_user)


def test_undated_events_add_up_across_batches_and_an_interruption(store, tmp_path, monkeypatch):
    def interrupt(stage, done):
        if stage == "storing" and done > 0.3:
            raise KeyboardInterrupt

    monkeypatch.setattr(imports, "ROWS_PER_TRANSACTION", 4)
    path, options = tmp_path / "file", EventOptions(type="play")
    path.write_text("user,item,count\n" + "a,x,2\na,y,1\nb,x,1\n" * 7)
    with pytest.raises(Unavailable, match="run it again"):
        imports.import_events(store, path, options, on_progress=interrupt)
    assert [imports.import_events(store, path, options).stored for _ in range(2)] == [13, 0]
    with store.database.read() as transaction:
        held = bulk_read.whole(transaction)
    totals = [held.values[held.pairs() == pair].sum() for pair in sorted(set(held.pairs()))]
    assert totals == [14, 7, 7]
