"""Several processes write to a database that now and then goes back to an earlier commit."""

from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from app.storage.timeline import MAX_WRITERS, Mark, Timelines

PROCESSES = 3
steps = st.tuples(
    st.sampled_from(["read", "write", "write", "fail", "restore"]),
    st.integers(0, PROCESSES - 1),
    st.integers(0, 1000),
)


def written_by(process, mark):
    state = SimpleNamespace(version=mark.version + 1, writers=mark.writers)
    process.sign(state)
    return Mark(mark.store_id, state.version, state.writers)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(steps, max_size=40))
def test_the_timeline_changes_exactly_when_what_was_seen_is_lost(steps):
    processes = [Timelines() for _ in range(PROCESSES)]
    history = (Mark("store", 0, {}),)
    backups, seen = [history], {}

    def look(process):
        before = process.current
        has_changed = process.place(history[-1], process.latest) != before
        known = seen.get(process, ())
        assert has_changed == (history[: len(known)] != known)
        seen[process] = history

    for action, number, choice in steps:
        process = processes[number]
        if action == "restore":
            history = backups[choice % len(backups)]
            continue
        look(process)
        if action != "read":
            commit = written_by(process, history[-1])
            if action == "write":
                history += (commit,)
                backups.append(history)
                look(process)


def test_a_read_that_was_overtaken_is_on_the_same_timeline():
    process = Timelines()
    first = written_by(process, Mark("store", 0, {}))
    second = written_by(process, first)
    assert [process.place(second, first), process.place(first, first)] == [0, 0]
    assert process.place(first, second) == 1


def test_only_so_many_writers_are_remembered():
    mark, follower = Mark("store", 0, {}), Timelines()
    for _ in range(MAX_WRITERS + 10):
        mark = written_by(Timelines(), mark)
        assert follower.place(mark, follower.latest) == 0
    assert len(mark.writers) == MAX_WRITERS
