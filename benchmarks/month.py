"""A month of a site, replayed against the real service: errors, retrains and memory, day by day.

python -m benchmarks.month [--users 50000] [--seconds 600] [--database-url URL]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.month import replay

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=50_000)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--database-url")
    with TemporaryDirectory() as scratch:
        replay(Path(scratch), **vars(parser.parse_args()))
