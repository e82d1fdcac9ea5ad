import re
import threading
from pathlib import Path

import pandas as pd
import pytest

from harness.servers import two_camps
from matinee_client import Matinee

PAGE = Path(__file__).parents[2] / "docs" / "client.md"


def numbered():
    frame = pd.DataFrame(two_camps())
    return frame.assign(user=frame.user.str[1:].astype(int), movie=frame.movie.str[1:].astype(int))


def test_the_notebook_of_the_docs_gets_from_ratings_to_lists(api, tmp_path, monkeypatch):
    ratings = numbered().rename(columns={"user": "userId", "movie": "movieId"})
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    monkeypatch.chdir(tmp_path)
    notebook = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    assert len(list(filter(None, notebook.splitlines()))) == 5
    threading.Thread(target=api.worker.run, daemon=True).start()
    names = {"pd": pd, "ratings": ratings}
    try:
        exec(notebook.replace('"http://127.0.0.1:8000"', f"{api.url!r}, 'admin'"), names)
    finally:
        api.worker.stop()
    lists = names["lists"]
    assert (lists.user.dtype, lists.movie.dtype, lists.user.nunique()) == (int, int, 40)
    assert lists.merge(ratings, left_on=["user", "movie"], right_on=["userId", "movieId"]).empty


def test_ids_come_back_as_they_went_in(api):
    for name, ids in {
        "large": pd.Series([2**63 - 1, 2**53 + 1]),
        "narrow": pd.Series([1, 2], dtype="int16"),
        "nullable": pd.Series([3, 4], dtype="Int64"),
        "float": pd.Series([5.0, 6.0]),
        "digits": pd.Series(["007", "12"]),
        "text": pd.Series(["NA", "10.0"]),
        "category": pd.Series([8, 9], dtype="category"),
    }.items():
        when = pd.Timestamp("2024-05-01 20:15+02:00")
        frame = pd.DataFrame({"Customer": name, "Item ID": ids, "rating": 3.5, "timestamp": when})
        with Matinee(api.url, "admin", verify=False) as matinee:
            matinee.import_ratings(frame.set_index("Customer"), columns="user=Customer")
            back = matinee.to_frame(matinee.list_ratings(user=name))
        wanted = ids.astype(int) if name == "category" else ids
        assert (back.movie.dtype, set(back.movie)) == (wanted.dtype, set(wanted)), name
        assert set(back.timestamp) == {when.timestamp()}


@pytest.mark.parametrize("ids", [["1", "x"], ["1", "300"], ["1", "01"]])
def test_ids_that_do_not_fit_their_type_stay_text(ids):
    matinee = Matinee(id_types={"user": "int8"}, verify=False)
    assert matinee.to_frame({"user": id_} for id_ in ids).user.tolist() == ids


def test_frames_of_predictions_and_lists_line_up_with_what_was_given(connect, api):
    matinee = connect()
    matinee.import_ratings(numbered())
    catalogue = pd.DataFrame({"movie": [0, 1], "title": ["A", None], "genres": [["x", "y"], []]})
    matinee.import_movies(catalogue)
    assert matinee.get_movie(0)["genres"] == ["x", "y"]
    api.retrain(trainer="sgd")
    pairs = pd.DataFrame({"who": [0.0, 99.0], "movie": 0, "rating": 4}, index=["a", "a"])
    found = matinee.predict_frame(pairs, user="who")
    assert found.iloc[:, :3].equals(pairs)
    assert found.prediction.iloc[0] == pytest.approx(matinee.predict(user=0, movie=0)["rating"])
    assert found.code.isna().tolist() == [True, False]

    lists = matinee.recommend_frame(pd.Series([3, 1, 3], dtype="int16"), n=2, offset=1)
    assert lists[["user", "rank"]].to_numpy().tolist() == [[3, 2], [3, 3], [1, 2], [1, 3]]
    assert lists.user.dtype == "int16"
    assert list(matinee.recommend_frame([]).columns[:3]) == ["user", "rank", "movie"]
