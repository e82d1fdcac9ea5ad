"""Times the first start of the demo, with nothing compiled, and `--help`."""

import time

from benchmarks.bench import cost_of, report
from harness.servers import MATINEE, Server


def measure(folder):
    report("matinee --help", f"{min(cost_of(MATINEE, '--help').seconds for _ in range(5)):.2f} s")
    for name in "first start of the demo, until it predicts", "restart of the demo":
        started = time.perf_counter()
        uncompiled = {"NUMBA_CACHE_DIR": str(folder / "compiled")}
        server = Server("serve", "--demo", folder=folder, environment=uncompiled)
        try:
            server.until("/predict?user=49056&movie=1598822")
            report(name, f"{time.perf_counter() - started:.1f} s")
        finally:
            server.kill_all()
