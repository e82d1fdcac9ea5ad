import asyncio

from app.errors import Overloaded, Unavailable
from app.services.replica.writer import MAX_WAITING_ITEMS, GroupCommit
from app.services.schemas import MAX_BATCH, MAX_COMMIT


def submit_all(commit, requests):
    async def run():
        writer = GroupCommit(commit)
        return await asyncio.gather(*map(writer.submit, requests), return_exceptions=True)

    return asyncio.run(run())


def test_requests_that_wait_together_share_one_commit():
    commits = []

    def commit(batches):
        commits.append(batches)
        return [len(batch) for batch in batches]

    assert submit_all(commit, ["a", "bb", "ccc"]) == [1, 2, 3]
    assert commits == [["a", "bb", "ccc"]]


def test_the_queue_has_a_limit():
    fitting = MAX_WAITING_ITEMS // MAX_BATCH
    *taken, refused = submit_all(
        lambda batches: [1] * len(batches), [range(MAX_BATCH)] * (fitting + 1)
    )
    assert (taken, type(refused)) == ([1] * fitting, Overloaded)


def test_one_failure_answers_everyone_who_waits():
    attempts = []

    def commit(batches):
        attempts.append(batches)
        raise Unavailable

    outcomes = submit_all(commit, [range(MAX_COMMIT)] * 3)
    assert ([type(outcome) for outcome in outcomes], len(attempts)) == ([Unavailable] * 3, 1)
