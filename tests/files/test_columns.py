import pytest

from app.errors import InvalidFile
from tests.files.samples import MOVIES_CSV, RATINGS_CSV, parquet


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Wer,Was,Note\n7,110,4\n", "user=wer,movie=Was,rating=Note"),
        ("Wer,Was,Note\n7,110,4\n", "user,movie,rating"),
        ("user,movie,Note\n7,110,4\n", "rating=3"),
        ("110,x,7,4\n", "movie,-,user,rating"),
        ("110,7,4,9\n", "item=1,user=2,rating=3"),
        ("7,110,4,great fun\n", "timestamp="),
        ("user,movie,rating,date\n7,110,4,soon\n", "time="),
        ("user,movie,rating,score\n7,110,1,4\n", "rating=score"),
        ("user,movie,rating,rating\n7,110,1,4\n", "rating=4"),
        (",0,1,2\n0,7,110,4\n", "-,user,movie,rating"),
        ('{"a": 7, "b": 110, "c": 4}\n', "user=a,movie=b,rating=c"),
        (parquet(a=[110], b=[7], c=[4]), "movie,user,rating"),
    ],
    ids=lambda value: value if isinstance(value, str) else "parquet",
)
def test_the_option_settles_which_column_is_which(ratings, text, columns):
    assert ratings(text, columns=columns).rows == [("7", "110", 4.0, -1)]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("userId,movieId,tag,timestamp\n1,2,3,4\n", "", 'no rating column.*"tag".*--columns'),
        ("Wer,Was,Note\n7,110,4\n", "", "no user or movie or rating column"),
        ("V1,V2,V3\n7,110,4\n", "", "no user or movie or rating column"),
        ("0,1,2,3\n7,110,4,1600000000\n", "", "no user or movie or rating column"),
        ("7,110\n8,110\n", "", "no rating column"),
        (MOVIES_CSV, "", "no user or rating column"),
        ("user,movie,rating,Rating\n7,110,1,4\n", "", 'could be in "rating" or in "Rating"'),
        (RATINGS_CSV, "rating=stars", '"stars", which the file lacks'),
        (RATINGS_CSV, "timestamp=9", '"9", which the file lacks'),
        (RATINGS_CSV, "user=1,movie=1", "one column for two things"),
        (RATINGS_CSV, "colour=1", 'cannot take "colour=1"'),
        (RATINGS_CSV, "user,user,rating", "at most once"),
    ],
)
def test_columns_are_never_guessed_at(ratings, text, columns, message):
    with pytest.raises(InvalidFile, match=message):
        ratings(text, columns=columns)


def test_a_column_that_could_have_been_meant_is_mentioned(ratings):
    loaded = ratings("user,movie,score,rating\n7,110,1,4\n")
    assert loaded.rows[0][2] == 4
    assert 'from "rating", not from "score"' in loaded.notes


@pytest.mark.parametrize(
    "text", [RATINGS_CSV, "user,movie,rating,date\n1,2,3,2020-01-01\n", "1::2::3::1600000000\n"]
)
def test_ratings_are_not_taken_for_a_catalogue(movies, text):
    with pytest.raises(InvalidFile, match="title"):
        movies(text)


@pytest.mark.parametrize(
    ("header", "taken"),
    [
        ("RatingID,UserID,WineID,Vintage,Rating", "UserID WineID Rating"),
        (
            "user_id:token,item_id:token,a,b,rating:float",
            "user_id:token item_id:token rating:float",
        ),
        (
            "review/userId,product/productId,a,b,review/score",
            "review/userId product/productId review/score",
        ),
        ("critic_id,movie_id,avg_rating,age_rating,my_score", "critic_id movie_id my_score"),
        ("review_id,user,restaurant,comment,stars", "user restaurant stars"),
        ("id,user,title,year,rating", "user title rating"),
        ("user,title,body,course_slug,rating", "user course_slug rating"),
        ("title,comment,user,product_url,rating", "user product_url rating"),
        ("user,item,price,tag,points", "user item points"),
    ],
)
def test_names_match_by_their_words_and_by_what_is_left_over(ratings, header, taken):
    assert list(ratings(f"{header}\n1,2,3,4,5\n").reading.columns.values()) == taken.split()


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("user,title,body,rating", "no movie column"),
        ("user,wine_id,brewery_id,rating", "no movie column"),
        ("student_id,title,year,rating", "no user or movie column"),
        ("user,place_id,food_rating,service_rating", "could be in"),
        ("user,item,average_rating,plays", "no rating column"),
    ],
)
def test_a_doubtful_column_is_asked_about(ratings, header, message):
    with pytest.raises(InvalidFile, match=message):
        ratings(f"{header}\n1,2,3,4\n")


@pytest.mark.parametrize("cell", ["13.03.2024", "2024-03-13 10:00", "1710324000", "1710324000000"])
def test_dates_under_an_unknown_name_are_asked_about(ratings, cell):
    text = f"user,movie,rating,Zeit\n1,2,3,{cell}\n"
    with pytest.raises(InvalidFile, match="timestamp=Zeit"):
        ratings(text)
    assert ratings(text, columns="timestamp=Zeit").rows[0][3] > 1.7e9
    assert ratings(text, columns="timestamp=").reading.unused == ["Zeit"]
    assert ratings(text.replace("Zeit", "release_date")).rows[0][3] == -1


@pytest.mark.parametrize(
    "cell", ["13. März 2024", "13 de marzo de 2024", "2024年3月13日", "3/13/24"]
)
def test_dates_that_cannot_be_read_are_not_dropped_in_silence(ratings, cell):
    with pytest.raises(InvalidFile, match="holds dates"):
        ratings(f"user;movie;rating;x\n1;2;3;{cell}\n")


def test_a_form_may_have_a_word_for_not_rated_and_other_questions(ratings):
    text = "Name,Age,How good? [Heat],How good? [Up],Why\nAnn,33,4,Not seen,fun\nBob,20,,5,\n"
    loaded = ratings(text, wide="users", unrated="Not seen", columns="skip=Age")
    assert (loaded.rows, loaded.reading.unused) == (
        [("Ann", "Heat", 4, -1), ("Bob", "Up", 5, -1)],
        ["Age", "Why"],
    )
