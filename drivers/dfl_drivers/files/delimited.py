"""Tables of numbers as people save them: packet logs, node lists and truth files.

Cells may be parted by commas, semicolons, tabs or spaces, and may be quoted. A byte-order mark,
any line ending, blank rows, `#` comments, empty cells at a row's end and decimal commas change
nothing. Text is UTF-8.

`read_table(path, ("t", "x", "y"))` reads a small file with named columns, and refuses what it
cannot be sure of. `read_rows(file)` streams a log of any length, for a caller that skips bad rows.
Both raise `DriverError`. The module needs only the standard library.
"""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mode
from typing import BinaryIO, NamedTuple

from dfl_drivers.errors import DriverError

# A link table's row for 128 nodes on 64 channels has 1,040,385 cells.
MAX_LINE_CELLS = 1_100_000
MAX_LINE_CHARACTERS = 8 << 20

_NUMBER_STARTS = "-0123456789"
_QUOTED = re.compile(r'"[^"]*"')
_SPACED_DECIMAL_COMMAS = re.compile(r"\s*-?\d+(,\d+)?( +-?\d+(,\d+)?)+\s*")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's #VALUE!
_UNIT = re.compile(r"[# ]*(.*?)\s*(?:[(\[](.*)[)\]]|_(m|s))?")


class Row:
    """A line, which is split only if its cells are asked for."""

    def __init__(self, line: int, text: str) -> None:
        self.line, self.text = line, text  # `line` counts from 1
        self._parts: tuple[list[str], str] | None = None

    @property
    def cells(self) -> list[str]:
        return (self._parts or self._split())[0]

    @property
    def delimiter(self) -> str:
        return (self._parts or self._split())[1]

    def _split(self) -> tuple[list[str], str]:
        cells, _ = self._parts = _split(self.text.replace("# ", "#", 1))  # so that a header may be a comment
        if len(cells) > MAX_LINE_CELLS:
            raise DriverError(f"line {self.line} has more than the limit of {MAX_LINE_CELLS:,} cells")
        while cells and not cells[-1].strip():
            cells.pop()
        return self._parts


class Record(NamedTuple):
    line: int  # from 1
    values: tuple[float, ...]  # in the order of the columns asked for


def read_rows(file: BinaryIO) -> Iterator[Row]:
    """Each row that holds something, titles and headers included."""
    return _without_comments(_rows(file))


def _without_comments(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if row.text[0] in _NUMBER_STARTS or not _COMMENT.match(row.cells[0]))


def _rows(file: BinaryIO) -> Iterator[Row]:
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    for line, content in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), start=1):
        if len(content) == MAX_LINE_CHARACTERS:
            raise DriverError(f"line {line} is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
        row = Row(line, content)
        if (content[0] in _NUMBER_STARTS and len(content) < MAX_LINE_CELLS) or row.cells:
            yield row


def _split(content: str) -> tuple[list[str], str]:
    """Each line shows its own delimiter, so a title's punctuation cannot mislead."""
    unquoted = (_QUOTED.sub("", content) if '"' in content else content).strip()
    for delimiter in ";\t,| ":
        if delimiter in unquoted:
            break
    if delimiter == "\t" and ",\t" in unquoted:
        delimiter = ","
    elif delimiter == "," and _SPACED_DECIMAL_COMMAS.fullmatch(unquoted):
        delimiter = " "
    if '"' in content:
        try:
            return next(
                csv.reader([content.strip(" \n")], delimiter=delimiter, skipinitialspace=True)
            ), delimiter
        except csv.Error:
            return [content], delimiter
    return content.split(None if delimiter == " " else delimiter, MAX_LINE_CELLS), delimiter


class _Floats(dict[str, float]):
    """A log repeats a few short readings, and looking one up takes a sixth of the time of reading it."""

    def __missing__(self, cell: str) -> float:
        value = float(cell)
        if len(cell) < 5 and len(self) < 4096:
            self[cell] = value
        return value


_float = _Floats().__getitem__


def maybe_numbers(cells: Sequence[str]) -> list[float] | None:
    """The cells' values, with NaN for an empty one, or None if any is text."""
    try:
        return list(map(_float, cells))
    except ValueError:
        pass
    try:
        return [
            float(cell.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-") or "nan") for cell in cells
        ]
    except ValueError:
        return None


def read_table(path: Path, columns: Sequence[str], may_be_empty: Collection[str] = ()) -> list[Record]:
    """The named columns (in lower case) of every row. `may_be_empty` ones can be NaN, all together.

    The header may have any order, letter case and further columns, a unit of m or s, and titles
    above it. A file without one must hold exactly these columns, in this order.
    """
    with _table(path) as rows:
        return _records(rows, columns, may_be_empty)


def usual_width(path: Path) -> int:
    """The number of filled cells that most rows of a small table have."""
    with _table(path) as rows:
        widths = [sum(bool(cell.strip()) for cell in row.cells) for row in _without_comments(rows)]
    return mode(widths[::-1] or [0])  # titles lose a tie


@contextmanager
def _table(path: Path) -> Iterator[list[Row]]:
    try:
        with path.open("rb") as file:
            yield list(_rows(file))
    except OSError as error:
        raise DriverError(f"cannot read {path}: {error.strerror}") from error
    except DriverError as error:
        raise DriverError(f"{path}: {error}") from error


def _records(rows: list[Row], columns: Sequence[str], may_be_empty: Collection[str]) -> list[Record]:
    header, places, body = _layout(rows, columns)
    table = [
        (row, [row.cells[place].strip() if place < len(row.cells) else "" for place in places])
        for row in _without_comments(body)
        if header is None or _names(row) != _names(header)  # joined files repeat it
    ]
    if not table:
        raise DriverError(f"it has no row of {', '.join(columns)}")
    _refuse_thousands(table)
    width = len(header.cells) if header else len(columns)
    records = []
    for row, cells in table:
        if len(row.cells) > width:
            raise DriverError(
                f"line {row.line} has {len(row.cells)} cells, not {width}: "
                "if its numbers have decimal commas, part the cells with semicolons"
            )
        values = []
        given = {
            column for column, cell in zip(columns, cells, strict=True) if cell.lower() not in ("", "nan")
        }
        excused = () if given.intersection(may_be_empty) else may_be_empty
        for column, cell in zip(columns, cells, strict=True):
            value = (maybe_numbers([cell]) or [math.inf])[0]
            if math.isinf(value) or (math.isnan(value) and column not in excused):
                raise DriverError(f"line {row.line}: {column} must be a number, and is {cell[:40]!r}")
            values.append(value)
        records.append(Record(row.line, tuple(values)))
    return records


def _layout(rows: list[Row], columns: Sequence[str]) -> tuple[Row | None, list[int], list[Row]]:
    """The header, where each column is, and the rows below."""
    for index, row in enumerate(rows):
        names = _names(row)
        if set(columns) <= set(names):
            for column in columns:
                unit = _name_and_unit(row.cells[names.index(column)])[1]
                if names.count(column) > 1:
                    raise DriverError(f"line {row.line} has two columns named {column}")
                if unit not in ("", "m", "s"):
                    raise DriverError(f"line {row.line}: {column} is in {unit!r}; give metres and seconds")
            return row, [names.index(column) for column in columns], rows[index + 1 :]
    rows = list(_without_comments(rows))
    # With no header, a row is data once it has a number; a row of several names could mean another order.
    for index, row in enumerate(rows):
        if len(row.cells) > 1 and any(maybe_numbers([cell]) for cell in row.cells if cell.strip()):
            if index and len(rows[index - 1].cells) >= len(columns):
                raise DriverError(f"line {rows[index - 1].line}: the header must name {', '.join(columns)}")
            return None, list(range(len(columns))), rows[index:]
    raise DriverError(f"it has no row of {', '.join(columns)}: is it a table in UTF-8 text?")


def _names(row: Row) -> list[str]:
    return [_name_and_unit(cell)[0] for cell in row.cells]


def _name_and_unit(cell: str) -> tuple[str, str]:
    match = _UNIT.fullmatch(cell[:80].strip().lower())
    return (match[1], match[2] or match[3] or "") if match else ("", "")


def _refuse_thousands(table: list[tuple[Row, list[str]]]) -> None:
    """1,234 has a decimal comma only if the file shows so: by another number, or by its semicolons."""
    cells = [(row, cell) for row, cells in table for cell in cells]
    doubtful = [(row, cell) for row, cell in cells if _MAYBE_THOUSANDS.fullmatch(cell)]
    if not doubtful:
        return
    row, cell = doubtful[0]
    shown = row.delimiter == ";" or sum("," in cell for _, cell in cells) > len(doubtful)
    if not shown or any("." in cell for _, cell in cells):
        raise DriverError(
            f"line {row.line}: {cell} could be {cell.replace(',', '.')} or {cell.replace(',', '')}: "
            "write it with a decimal point, and no thousands separator"
        )
