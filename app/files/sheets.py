"""A program that saves each sheet of a workbook as CSV: `sheets.py WORKBOOK FOLDER MAX_MEMORY`.

It runs in a process of its own. calamine holds a sheet as one rectangle from its first cell to its
last, so a tiny file with one far cell can ask for gigabytes, and when calamine does not get them,
it aborts the process.
"""

import csv
import sys
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetVisibleEnum


def save_sheets(path: Path, folder: Path) -> None:
    """The files are named 0, 1, ... Each sheet's name is printed, after a + if it is visible."""
    with path.open("rb") as source, CalamineWorkbook.from_filelike(source) as workbook:
        for number, about in enumerate(workbook.sheets_metadata):
            sheet = workbook.get_sheet_by_index(number, load_merged_cells=False)
            rows = sheet.iter_rows(preserve_errors=True) if sheet.start else iter(())
            with (folder / str(number)).open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(map(_text, row) for row in rows)
            mark = "+" if about.visible == SheetVisibleEnum.Visible else "-"
            sys.stdout.buffer.write(f"{mark}{about.name}\0".encode())


def _text(value: object) -> str:
    if isinstance(value, float | int) and not isinstance(value, bool):
        if abs(value) >= 1e15:  # a spreadsheet keeps 15 digits, so show that the rest are lost
            return f"{value:.14E}"
        return str(int(value) if value % 1 == 0 else value)
    return str(getattr(value, "value", value))  # an error cell has its text there


if __name__ == "__main__":
    with suppress(ImportError, ValueError, OSError):  # not every system has such a limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[3]), int(sys.argv[3])))
    save_sheets(Path(sys.argv[1]), Path(sys.argv[2]))
