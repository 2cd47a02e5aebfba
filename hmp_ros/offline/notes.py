"""How a result was made. It lies beside the result as NAME.json, for reruns and reports."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from hmp_ros.offline.reading.paths import TABLE_SUFFIXES
from hmp_ros.offline.reading.source import Source

FORMAT = 1


@dataclass(frozen=True)
class RunNotes:
    source: Source
    fingerprint: str  # of the inputs, settings and outputs asked for
    settings: dict[str, Any]
    models: list[str]
    frames: int
    last_frame: int
    broken_frames: int
    identities: int
    rate_hz: float | None  # of the recording
    wall_s: float  # from the first frame to the last
    stage_ms: dict[str, float]  # mean a frame
    result_bytes: int
    text_sha256: str | None = None
    stretch: tuple[float, float] = (1, 1)  # from a video's stored pixels to the result's

    @property
    def summary(self) -> str:
        broken = f", {self.broken_frames} broken and skipped" if self.broken_frames else ""
        return f"{self.frames} frames{broken}, {self.identities} IDs, {self.frames / self.wall_s:.1f} frames/s"


def notes_path(result: Path) -> Path:
    return result.with_name(f"{result.name}.json")


def notes_text(notes: RunNotes) -> str:
    content: dict[str, Any] = {"format": FORMAT} | asdict(notes)
    content["source"]["path"] = str(notes.source.path.absolute())
    return json.dumps(content, indent=1) + "\n"


def digest_of(result: Path) -> str | None:
    if result.suffix.lower() not in TABLE_SUFFIXES:
        return None
    digest = hashlib.sha256()
    with result.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def load_notes(path: Path) -> RunNotes | None:
    try:
        content = json.loads(path.read_bytes())
        content["source"] = Source(**content["source"] | {"path": path.parent / content["source"]["path"]})
        return RunNotes(**{field.name: content[field.name] for field in fields(RunNotes) if field.name in content})
    except (OSError, ValueError, KeyError, TypeError):
        return None


def read_notes(result: Path) -> RunNotes | None:
    """None unless there are notes that describe this very file: a result is whole without them."""
    notes = load_notes(notes_path(result))
    return notes if notes and result.is_file() and notes.result_bytes == result.stat().st_size else None
