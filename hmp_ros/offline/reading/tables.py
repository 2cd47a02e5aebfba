"""Tables of numbers, as programs and spreadsheets save them."""

import csv
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hmp_ros.errors import InputError

MAX_TEXT_BYTES = 2**29  # about ten million boxes
_MOST_TITLE_LINES = 1000
_DELIMITERS = ";\t|, "
_NUMBER = re.compile(r"\s*([-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?|nan)\s*", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|#+($|[;\t|,]))")  # but not a spreadsheet's #REF! or ####
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?P<fraction>(?!\1)[.,]\d+)?")
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "})
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
_csv_reader = partial(csv.reader, skipinitialspace=True)

Rows = Iterable[tuple[int, tuple[str, ...]]]


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]
    lines: NDArray[np.int64]  # of each row, from 1
    names: list[str] | None  # of the columns, where the file has a header


@dataclass(frozen=True)
class _Layout:
    start: int  # the index of the first line after the titles and the header
    delimiter: str
    columns: Sequence[int]  # those to read
    span: range  # a cell outside these columns means that its row has slipped
    header: list[str] | None = None
    names: list[str] | None = None


def read_text(path: Path) -> str:
    """Only numbers and headings matter, so an accent in an old code page does no harm."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} has {path.stat().st_size >> 20} MB; the limit for text is {MAX_TEXT_BYTES >> 20} MB")
    if "\0" in (text := path.read_text("utf-8-sig", "replace")):
        raise InputError(f"{path} is not UTF-8 text")
    return text.translate(_TYPOGRAPHY)


def read_numbers(path: Path, headings: Mapping[str, str], needed: int) -> Numbers:
    """With a header, the columns of `headings` that it has, of which the first `needed` are a must. Else every column.

    `headings` gives each name's spellings as patterns, best first, with spaces between them.
    """
    lines = read_text(path).split("\n")
    values, numbers = array("d"), array("q")
    try:
        layout = _layout(path, lines, headings, needed)
        is_plain = layout.delimiter == "," and not any('"' in line for line in lines)
        number = float if is_plain else _number_reader(path, _rows(path, lines, layout), layout.delimiter)
        for line, cells in _rows(path, lines, layout):
            values.extend(map(number, cells))
            numbers.append(line)
    except csv.Error as error:
        raise InputError(f"Cannot read {path} as a table: {error}") from None
    except InputError:
        raise
    except ValueError:
        cell = cells[len(values) % len(cells)]
        raise InputError(f"{path}, line {line}: expected a number, not '{cell:.40}'") from None
    return Numbers(np.asarray(values).reshape(-1, len(layout.columns)), np.asarray(numbers), layout.names)


def _layout(path: Path, lines: list[str], headings: Mapping[str, str], needed: int) -> _Layout:
    """From the header or the first row. Titles and comments may come before it."""
    wanted = list(headings)[:needed]
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        splits = {mark: next(_csv_reader([line.removeprefix("#")], delimiter=mark), []) for mark in _DELIMITERS}
        for delimiter, cells in splits.items():
            if list(named := dict(_named(cells, headings)))[:needed] == wanted:
                return _Layout(index + 1, delimiter, list(named.values()), range(len(cells)), cells, list(named))
        for delimiter, cells in () if _COMMENT.match(line) else splits.items():
            filled = [column for column, cell in enumerate(cells) if cell.strip()]
            numeric = [column for column in filled if _NUMBER.fullmatch(cells[column])]
            is_row = (delimiter != " " and len(filled) >= needed) or (len(filled) > 1 and numeric[:2] == filled[:2])
            if not numeric and (is_row or len(list(_named(cells, headings))) > 1):
                raise InputError(f"{path}, line {index + 1}: name the columns {', '.join(wanted)}, not '{line:.80}'")
            if is_row:
                columns = range(filled[0], max(filled[-1] + 1, filled[0] + needed))
                return _Layout(index, delimiter, columns, columns)
    if any(line.strip(_DELIMITERS) and not _COMMENT.match(line) for line in lines):
        raise InputError(f"{path} holds no rows of {', '.join(wanted)}")
    return _Layout(len(lines), ",", range(needed), range(needed))


def _rows(path: Path, lines: list[str], layout: _Layout) -> Rows:
    reader = _csv_reader(islice(lines, layout.start, None), delimiter=layout.delimiter, strict=True)
    pick, last, left, right = itemgetter(*layout.columns), max(layout.columns), layout.span.start, layout.span.stop
    is_first = True
    for cells in reader:
        line = layout.start + reader.line_num
        if len(cells) == right and not left and not is_first and cells[0].isdigit():  # the usual row, for speed
            yield line, pick(cells)
        elif "".join(cells).strip() and not _COMMENT.match(cells[0]) and cells != layout.header:
            if is_first and layout.header and "".join(cells[right:]).strip():  # it names only the first columns
                last, right = len(cells) - 1, len(cells)
            is_first = False
            if len(cells) <= last or "".join(cells[:left] + cells[right:]).strip():
                raise InputError(f"{path}, line {line}: expected {right - left} columns, not '{lines[line - 1]:.80}'")
            yield line, pick(cells)


def _named(cells: list[str], headings: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    texts = [re.sub("[^a-z0-9]", "", cell.lower()) for cell in cells]
    for name, patterns in headings.items():
        found = ((name, i) for one in patterns.split() for i, text in enumerate(texts) if re.fullmatch(one, text))
        yield from islice(found, 1)


def _number_reader(path: Path, rows: Rows, delimiter: str) -> Callable[[str], float]:
    """1.234 may be one or a thousand, so the file's other numbers must show which is its decimal mark."""
    decimals: dict[str, tuple[int, str]] = {}
    unclear: dict[str, tuple[int, str]] = {}
    has_groups = False
    for line, cell in ((line, cell.strip()) for line, cells in rows for cell in cells if "." in cell or "," in cell):
        mark, grouped = max(".,", key=cell.rfind), _THOUSANDS.fullmatch(cell)
        has_groups |= bool(grouped and grouped["fraction"])
        is_unclear = grouped and not grouped["fraction"] and not (mark == "." and delimiter in ", ")
        (unclear if is_unclear else decimals).setdefault(mark, (line, cell))
    decimal = next(iter(decimals), ".")
    doubts = [found for mark, found in unclear.items() if mark not in decimals and not has_groups]
    for line, cell in *list(decimals.values())[1:], *doubts:
        raise InputError(
            f"{path}, line {line}: '{cell}' is unclear, since its mark may stand for decimals or for thousands. "
            "Save the numbers with no thousands separator, with decimal points, and with commas between them"
        )
    plain = str.maketrans({".": None, ",": None} | {decimal: "."})
    return lambda cell: float(_SPACED_THOUSANDS.sub("", cell).translate(plain))
