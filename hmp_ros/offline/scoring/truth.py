"""Finding and reading labelled truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hmp_ros.errors import InputError
from hmp_ros.offline.reading.mot import (
    CLASS,
    ID,
    SequenceInfo,
    Table,
    check_tracks,
    read_sequence_info,
    read_table,
)
from hmp_ros.offline.reading.paths import sequence_folder
from hmp_ros.offline.reading.tables import read_text

_MOT15_COLUMNS = 10  # it ends in a position in metres, where the later benchmarks have class and visibility
_CLASSES = range(1, 14)


@dataclass(frozen=True)
class Truth:
    name: str
    table: Table
    info: SequenceInfo
    rules: str


def find_truths(path: Path) -> dict[str, Path]:
    """Each sequence's file, from one file, one sequence's folder, or a folder of either."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    patterns = "gt/gt.txt", "gt.txt", "*/gt/gt.txt", "*/gt.txt", "*.txt", "*.csv"
    files = [path] if path.is_file() else next(filter(None, (sorted(path.glob(pattern)) for pattern in patterns)), [])
    if not files:
        raise InputError(f"{path} holds no truth: expected gt/gt.txt, SEQUENCE/gt/gt.txt or SEQUENCE.txt")
    return {_sequence_name(file): file for file in files}


def _sequence_name(file: Path) -> str:
    return sequence_folder(file).name if file.stem == "gt" else file.stem


def read_truth(path: Path, rules: str | None = None, join_returns: bool = False) -> Truth:
    """Without `rules`, they follow from the columns and the sequence's name."""
    name, table = _sequence_name(path), read_table(path, with_classes=True)
    if not len(table):
        raise InputError(f"{path} holds no labelled boxes")
    has_classes = table.shape[1] > CLASS and table.shape[1] != _MOT15_COLUMNS and (table[:, CLASS] != -1).any()
    rules = rules or ("MOT15" if not has_classes else "MOT20" if name.upper().startswith("MOT20") else "MOT17")
    if rules != "MOT15":
        classes = set(table[:, CLASS]) if table.shape[1] > CLASS else set()
        if 1 not in classes or not classes <= set(_CLASSES):
            raise InputError(
                f"{path}: column 8 does not hold {rules}'s classes (1 to 13, where 1 is scored). "
                "To score every box, pass --rules MOT15"
            )
    joins = path.with_name("same_person.txt")
    if join_returns and joins.is_file():
        _join(table, joins)
    check_tracks(table, path)
    return Truth(name, table, read_sequence_info(sequence_folder(path)), rules)


def _join(table: Table, path: Path) -> None:
    """Gives the labels on each line the first one: the published truth relabels a person who returns."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            labels = [int(word) for word in line.partition("#")[0].replace(",", " ").split()]
        except ValueError:
            raise InputError(f"{path}, line {number}: expected the IDs of one person, not '{line}'") from None
        table[np.isin(table[:, ID], labels[1:]), ID] = labels[0] if labels else 0
