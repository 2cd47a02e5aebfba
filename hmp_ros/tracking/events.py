"""What happens to identities. Everything downstream learns of it this way."""

from dataclasses import dataclass
from enum import IntEnum


class EventKind(IntEnum):
    STARTED = 0
    LOST = 1  # no camera has shown it for tracker.max_hidden_s
    REVIVED = 2  # shown again after it was lost
    MERGED = 3  # it proved to be an older identity, whose ID it has from now on
    ENDED = 4  # forgotten: this ID never comes back


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    id: int
    into_id: int | None = None  # the older ID that goes on after MERGED
    confidence: float | None = None  # of REVIVED and MERGED
