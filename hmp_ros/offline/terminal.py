"""Progress bars, and log lines that do not garble them."""

import logging
import sys
from contextlib import suppress
from typing import Any


class _AboveProgress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        with suppress(OSError):  # a closed terminal must not cost the run its files
            tqdm.write(f"{'Warning: ' * (record.levelno == logging.WARNING)}{record.getMessage()}", sys.stderr)


def show_log() -> None:
    logging.basicConfig(handlers=[_AboveProgress()])
    logging.getLogger("hmp_ros").setLevel(logging.INFO)


def progress_bar(title: str, total: int | None, unit: str, shown: bool = True) -> Any:
    from tqdm import tqdm

    interval_s = 0.2 if sys.stderr.isatty() else 10  # a log file keeps every update
    return tqdm(desc=title, total=total, unit=f" {unit}", mininterval=interval_s, disable=not shown)
