from app.errors import UnknownUser
from app.services import ratings, sorted_pages, users
from app.services.batch import Batch
from app.services.feedback import store_batches
from app.services.replica.follower import Replica
from app.services.replica.reader import read_together


def test_each_read_of_a_group_has_its_own_outcome_and_sees_what_others_committed(store):
    behind, other = Replica(store), Replica(store)

    def rate(movie, stars):
        store_batches(other, [Batch.of([{"user": "ada", "movie": movie, "rating": stars}])])

    def listed(page):
        return [(item["movie"], item["rating"]) for item in page["items"]]

    rate("first", 1 / 3)
    group = [
        lambda reading: listed(ratings.list_ratings(reading, "ada")),
        lambda reading: users.get_user(reading.transaction, "nobody"),
        lambda _: rate("second", 5),
        lambda reading: listed(sorted_pages.sorted_ratings(reading, "ada", None, "highest", 1)),
    ]
    plain, refused, _, highest = read_together(store.database, behind, [[read] for read in group])
    assert (plain, type(refused), highest) == ([("first", 1 / 3)], UnknownUser, [("second", 5)])
