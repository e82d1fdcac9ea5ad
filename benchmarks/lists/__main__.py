"""Prints nDCG@10 of Matinee's lists beside the peers'. It needs `implicit`, unless --only matinee.

python -m benchmarks.lists [ROW ...] [--only matinee|peers] [--share 0.5]
"""

import argparse
from functools import partial

from benchmarks.lists import protocols
from benchmarks.lists.peers import PEERS
from benchmarks.lists.protocols import MATINEE, Run
from harness.datasets import BEAUTY, MOVIELENS, RETAIL, TWEETINGS

ROWS = {
    "tweetings": partial(protocols.replay, name=TWEETINGS),
    "young": protocols.young_site,
    "young-later": protocols.later_young_sites,
    "movielens": partial(protocols.replay, name=MOVIELENS),
    "retail": partial(protocols.replay, name=RETAIL),
    "retail-repeat": partial(protocols.replay, name=RETAIL, repeat=True),
    "beauty": protocols.next_purchase,
    "no-times": protocols.no_times,
    "few-stars": protocols.few_stars,
    "similar-retail": partial(protocols.similar, name=RETAIL),
    "similar-beauty": partial(protocols.similar, name=BEAUTY),
}


def show(label, cells, notes=()):
    print(f"{label:46}" + "".join(f"{cell:>13}" for cell in cells).rstrip(), flush=True)
    for note in notes:
        print(f"    {note}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--only", choices=["matinee", "peers"])
    parser.add_argument(
        "--share",
        type=float,
        default=1.0,
        help="shorten each set to this share: its earliest rows in a replay, else its first users",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}; choose from {', '.join(ROWS)}")
    peers = () if arguments.only == "matinee" else tuple(PEERS)
    run = Run(arguments.only != "peers", peers, arguments.share)
    methods = [*peers, *[MATINEE] * run.matinee]
    show("nDCG@10", ["Lists", *methods])
    for name in arguments.rows:
        for row in ROWS[name](run):
            scores = (f"{row.ndcg[one]:.4f}" if one in row.ndcg else "" for one in methods)
            show(row.label, [f"{row.lists:,}", *scores], row.notes)


main()
