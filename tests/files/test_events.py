import pytest

from app.errors import InvalidFile
from app.files.events import stage_events
from app.files.options import EventOptions
from app.records import TYPE_OF_KIND
from tests.files.samples import Loaded, parquet, workbook, zipped

SHOP = """\
timestamp,visitorid,event,itemid,transactionid
1433221332117,257,view,355,
1433221337106,257,addtocart,355,
1433221399000,257,transaction,355,4000
"""


@pytest.fixture
def events(saved):
    def load(content, **options):
        with stage_events(saved(content), EventOptions(**options)) as staged:
            columns = (column.tolist() for column in staged.in_file_order().columns())
            rows = [
                (staged.user_ids[user], staged.movie_ids[movie], TYPE_OF_KIND[kind], time, count)
                for user, movie, count, time, kind in zip(*columns, strict=True)
            ]
            return Loaded(rows, staged.reading)

    return load


def test_a_shops_own_words_are_understood_and_shown(events):
    loaded = events(SHOP)
    assert loaded.rows == [
        ("257", "355", "view", 1433221332, 1),
        ("257", "355", "save", 1433221337, 1),
        ("257", "355", "purchase", 1433221399, 1),
    ]
    assert '"addtocart" is read as save' in loaded.notes
    assert loaded.reading.sample[2]["type"] == "purchase"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("7,110,Watched,1600000000,3\n", {}),
        ("7\t110\t1600000000\t3\n", {"type": "play"}),
        ("7,110,3,1600000000\n", {"type": "play"}),
        ("7,110,play,3,1600000000\n", {}),
        ("user,time,110\n7,1600000000,3\n", {"type": "play", "wide": "users"}),
        ("user,item,time,rating\n7,110,1600000000,3", {"type": "watch", "columns": "count=rating"}),
        ("user,item,type,time,plays\n7,110,,1600000000,3.0", {"type": "play"}),
        ("user,item,type,time,count\n7,110,play,1600000000,3", {"type": "dismiss"}),
        ('{"user":7,"item":110,"action":-1,"ts":1600000000,"count":3}', {"types": "-1=play,1="}),
        (parquet(user=[7], item=[110], event=["play"], ts=[1600000000], count=[3]), {}),
        (workbook(log=[["User", "SKU", "Event", "ts", "Qty"], [7, 110, "play", 1.6e9, 3]]), {}),
        (zipped({"items.csv": "item,title", "events.csv": "7,110,play,1600000000,3"}), {}),
    ],
    ids=range(12),
)
def test_one_event_in_many_shapes(events, content, options):
    assert events(content, **options).rows == [("7", "110", "play", 1600000000, 3)]


def test_a_third_column_of_small_numbers_is_a_count_and_no_time(events):
    rows = events("1,a,47\n1,b,3\n2,a,26000\n", type="play").rows
    assert [row[3:] for row in rows] == [(-1, 47), (-1, 3), (-1, 26_000)]


def test_words_can_be_mapped_or_their_rows_left_out_however_incomplete(events, small_blocks):
    text = "user,item,type,count\n" + "a,b,Peek,\na,,search,0\na,b,read,2\n" * 9
    loaded = events(text, types="peek=view, search=, read=like")
    assert loaded.rows == [("a", "b", "view", -1, 1), ("a", "b", "like", -1, 2)] * 9
    assert "left out, as asked: 9." in loaded.notes


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SHOP + "1433221399000,257,refund,355,\n", {}, 'Line 5: the type "refund" is not.*--types'),
        ("user,item,type\n1,2,rating\n", {}, 'the type "rating" is not'),
        ("user,item,type\n1,2,\n", {}, "the type is missing"),
        ("user,item,time\n1,2,1600000000\n", {}, r"no type column.*--type`"),
        ("user,item\n1,2\n", {}, r"no type column.*--type`"),
        (SHOP, {"type": "peek"}, '--type` cannot take "peek"'),
        (SHOP, {"types": "view=peek"}, '--types` cannot take "peek"'),
        (SHOP, {"types": "view"}, "WORD=TYPE"),
        *(
            (f"user,item,type,count\n1,2,view,{count}\n", {}, f'the count "{count}" is not a whole')
            for count in ("0", "-1", "1.5", "1000001", "inf", "many")
        ),
    ],
)
def test_what_cannot_be_understood_is_refused_by_name(events, text, options, message):
    with pytest.raises(InvalidFile, match=message):
        events(text, **options)


@pytest.mark.parametrize("text", [SHOP, "user,item,rating\n1,2,47\n"])
def test_events_that_are_taken_for_ratings_are_pointed_the_right_way(ratings, text):
    with pytest.raises(InvalidFile, match="as events"):
        ratings(text)
