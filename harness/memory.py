"""The memory that a process holds, as Linux reports it."""

from pathlib import Path


def megabytes(process, peak=False):
    """Resident memory now, or the most since `forget_peak`."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    name = "VmHWM" if peak else "VmRSS"
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) / 1024


def forget_peak(process):
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
