"""The entry point. Commands import their work when they run, so that `--help` is quick."""

import atexit
import gc
import math
import os
import sys

import click

from app.cli.evaluate import evaluate, sweep
from app.cli.files import export, import_
from app.cli.serve import serve
from app.cli.train import train, worker
from app.errors import MatineeError


@click.group(
    commands=[serve, worker, import_, export, train, evaluate, sweep],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="matinee")
def matinee() -> None:
    """Recommendations from events and ratings. Try `matinee serve --demo`."""
    _keep_to_cpu_quota()


def _keep_to_cpu_quota() -> None:
    """Libraries start a thread for each of the machine's cores, however few a container may use.

    They read these variables as they load, and child processes inherit them. BLAS and Arrow follow
    OpenMP's.
    """
    import proclimits

    if cores := proclimits.get_cpu_limit():
        for name in "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS":
            os.environ.setdefault(name, str(math.ceil(cores)))


def main() -> None:
    # Imports and batches make objects by the ten thousand, and hardly any cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and at exit there is no need to look for them at all
    try:
        matinee()
    except MatineeError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        sys.exit(f"Error: {error.strerror or error}{place}.")
