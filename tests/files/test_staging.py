import tempfile

import numpy as np
import pytest

from app.errors import InvalidFile
from app.files.options import ReadOptions
from app.files.ratings import stage_ratings
from app.files.rows import Source
from app.records import Feedback
from tests.files.samples import RATINGS_CSV, zipped


@pytest.fixture(params=["numbers", "text", "numbers, then text"])
def rows(request):
    """Users in no order, one of whom has a third of the rows."""
    random = np.random.default_rng(0)
    users = np.where(random.random(900) < 1 / 3, 50, random.integers(0, 120, 900))
    first_text = {"numbers": 900, "text": 0, "numbers, then text": 500}[request.param]
    return [
        (f"0{user}" if row >= first_text and user % 2 else str(user), str(row % 7), row)
        for row, user in enumerate(users)
    ]


@pytest.fixture
def staged(rows, saved, monkeypatch):
    monkeypatch.setattr("app.files.text.BLOCK", 300)
    monkeypatch.setattr("app.files.staging.ROWS_IN_MEMORY", 100)
    path = saved("".join(f"{user},{movie},{value}\n" for user, movie, value in rows))
    with stage_ratings(path, ReadOptions(), None) as staged:
        yield staged


def test_codes_follow_the_order_of_first_appearance(rows, staged):
    assert staged.user_ids == list(dict.fromkeys(row[0] for row in rows))
    ratings = staged.in_file_order()
    assert [staged.user_ids[code] for code in ratings.user_keys] == [row[0] for row in rows]
    assert [staged.movie_ids[code] for code in ratings.movie_keys] == [row[1] for row in rows]
    assert [column.dtype for column in ratings.columns()] == ["i4", "i4", "f8", "i8", "u1"]
    assert (staged.rows, staged.lowest, staged.highest) == (900, 0, 899)


def test_batches_go_up_by_user_and_keep_each_users_order(staged):
    batches, ratings = list(staged.batches(30)), staged.in_file_order()
    expected = ratings[np.argsort(ratings.user_keys, kind="stable")]
    np.testing.assert_equal(Feedback.join(batches).columns(), expected.columns())
    assert all(0 < len(batch) <= 30 for batch in batches)
    spread = np.bincount(np.concatenate([np.unique(batch.user_keys) for batch in batches]))
    assert [staged.user_ids[code] for code in np.flatnonzero(spread > 1)] == ["50"]


@pytest.mark.parametrize("text", ["", "\n", "user,movie,rating\n"])
def test_a_file_may_have_no_rows(saved, text):
    with stage_ratings(saved(text), ReadOptions(), None) as staged:
        assert (staged.rows, len(staged.in_file_order()), list(staged.batches(9))) == (0, 0, [])


def test_progress_rises_to_one(saved, monkeypatch):
    monkeypatch.setattr("app.files.text.BLOCK", 20_000)
    shares = []
    with stage_ratings(Source(saved("1,2,3\n" * 20_000), shares.append), ReadOptions(), None):
        assert shares == sorted(shares)
        assert 0 < shares[0] < shares[-1] == 1


def test_no_temporary_file_outlives_a_refusal(ratings, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with pytest.raises(InvalidFile):
        ratings(zipped({"ratings.csv": RATINGS_CSV + "1,2,x,\n"}))
    assert not list(scratch.iterdir())
