import pytest

from app.engine.data.id_index import UNKNOWN, IdIndex


@pytest.mark.parametrize("batch", [700, 45_000])
def test_it_agrees_with_a_dictionary_however_users_arrive(batch):
    users = [(key, f"user {key % 45_000}") for key in range(50_000)]
    user_index = IdIndex()
    for start in range(0, len(users), batch):
        user_index = user_index.including(users[start : start + batch])
    expected = {id_: key for key, id_ in users} | {"nobody": UNKNOWN}
    assert user_index.keys(list(expected)).tolist() == list(expected.values())
    assert {id_: user_index.key(id_) for id_ in expected} == expected


def test_an_earlier_directory_does_not_change():
    before = IdIndex().including([(0, "ada"), (1, "bo"), (2, "cy")])
    after = before.including([(3, "ada"), (4, "di")])
    assert before.keys(["ada", "di"]).tolist() == [0, UNKNOWN]
    assert after.keys(["ada", "bo", "di"]).tolist() == [3, 1, 4]
    assert IdIndex().key("ada") == UNKNOWN


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-32-le"])
def test_ids_that_are_the_same_bytes_in_memory_stay_apart(codec):
    wide = "李" if codec == "utf-16-le" else "😀"
    narrow = wide.encode(codec).decode("latin-1")
    alone = IdIndex().including([(0, narrow)])
    assert (alone.key(wide), alone.keys([wide]).item()) == (UNKNOWN, UNKNOWN)
    both = IdIndex().including([(0, narrow), (1, wide)])
    assert both.keys([narrow, wide]).tolist() == [both.key(narrow), both.key(wide)] == [0, 1]
