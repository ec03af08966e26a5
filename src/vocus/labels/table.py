"""CSV files as spreadsheets save them: any separator, decimal commas, title lines, empty rows."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from vocus.core.files import PathLike
from vocus.errors import FileError
from vocus.labels.parsing import read_text
from vocus.labels.records import NotLabelsError, is_picture

_SEPARATORS = ",;\t| "
_MOST_TITLE_LINES = 50
_UNIT = re.compile(r"[(\[]\w{1,8}[)\]]\s*$")
_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}\b)")
_EITHER = re.compile(r"[-+]?[1-9]\d?[.,]\d{3}")  # 1,234 is a fraction here and a thousand there
_NUMBER = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d?\d?(\{group}\d{{3}})+)(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    """Rows of stripped cells under `columns`, whose names hold only lower-case letters and digits."""

    path: Path
    separator: str
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]  # of each row, in the file

    def texts(self, column: str) -> list[str]:
        """The cells of a column. Without a column's name, they are all empty."""
        if not column:
            return [""] * len(self.rows)
        if self.columns.count(column) > 1:
            raise FileError(f"{self.path}: two columns are called {column}. Remove or rename one.")
        place = self.columns.index(column)
        return [row[place] for row in self.rows]

    def first(self, *names: str) -> str:
        """The first of these columns that the table has, if any."""
        return next((name for name in names if name in self.columns), "")

    def numbers(self, *columns: str) -> list[list[float]]:
        """Each row's numbers in these columns, which share one decimal mark. An empty cell is NaN."""
        cells = [[_GROUPING.sub("", text).replace("−", "-") for text in self.texts(name)] for name in columns]
        mark = self._decimal_mark(cells)
        return [
            [self._number(text, mark, line, column) for text, column in zip(row, columns, strict=True)]
            for line, *row in zip(self.lines, *cells, strict=True)
        ]

    def _decimal_mark(self, cells: list[list[str]]) -> str | None:
        """The mark that the unambiguous cells use, if there are any."""
        marks = {
            max(".,", key=text.rfind)
            for column in cells
            for text in column
            if ("." in text or "," in text) and not _EITHER.fullmatch(text)
        }
        return marks.pop() if len(marks) == 1 else None

    def _number(self, text: str, mark: str | None, line: int, column: str) -> float:
        if not text:
            return math.nan
        where = f"{self.path}, line {line}: {column} is {text[:40]!r}"
        if mark is None and _EITHER.fullmatch(text) and (self.separator != "," or "," in text):
            fraction, whole = text.replace(",", "."), re.sub("[.,]", "", text)
            raise FileError(f"{where}, which may mean {fraction} or {whole}. Write {fraction}0 or {whole}.")
        mark = mark or max(".,", key=text.rfind)
        if _NUMBER[mark].fullmatch(text) and re.match(r"[-+]?[.,]?\d", text):
            value = float(text.replace("," if mark == "." else ".", "").replace(",", "."))
            if math.isfinite(value):
                return value
        raise FileError(f"{where}, which is not a number. Correct the cell.")


def read_table(
    path: PathLike, is_header: Callable[[list[str]], bool], wanted: str = "known columns"
) -> Table:
    """Read the rows below the first line whose column names `is_header` accepts.

    `wanted` describes those columns, for the NotLabelsError that is raised if there is no such line.
    """
    lines = io.StringIO(read_text(Path(path)), newline=None)
    for above, line in enumerate(islice(lines, _MOST_TITLE_LINES)):
        for separator in _SEPARATORS:
            header = next(_split(path, [line[:10_000].rstrip("\n")], separator, above, strict=False))[1]
            if is_header(columns := _column_names(header)):
                return _table(Path(path), separator, columns, _split(path, lines, separator, above + 1))
    raise NotLabelsError(f"{path}: found no header line with {wanted}. Add one, or rename the columns.")


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", _UNIT.sub("", cell).casefold()) for cell in cells]


def _split(
    path: PathLike, lines: io.StringIO | list[str], separator: str, above: int, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield above + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise FileError(f"{path}, line {above + reader.line_num}: {error}. Check the quotes.") from error


def _table(path: Path, separator: str, columns: list[str], rows: Iterator[tuple[int, list[str]]]) -> Table:
    while not columns[-1]:
        columns = columns[:-1]
    table, width = Table(path, separator, columns, [], []), len(columns)
    for line, cells in rows:
        is_comment = bool(cells) and cells[0].startswith("# ") and not is_picture(cells[0])
        if is_comment or not any(cells) or _repeats_header(cells, columns):
            continue
        if any(cells[width:]):
            raise FileError(
                f"{path}, line {line}: there are more cells than the header's {width}. Name every column, "
                f"and put quotes around cells that hold {separator!r}, as numbers with a decimal comma may."
            )
        table.rows.append(cells[:width] + [""] * (width - len(cells)))
        table.lines.append(line)
    return table


def _repeats_header(cells: list[str], columns: list[str]) -> bool:
    """Files that were joined end to end hold their header several times."""
    last = len(columns) - 1
    return (
        _column_names(cells[last : last + 1]) == columns[last:]
        and _column_names(cells[:last]) == columns[:last]
    )
