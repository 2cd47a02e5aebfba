"""The thread that runs the models, so that callbacks never wait for them."""

from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import Condition, Event, Thread
from time import monotonic
from typing import Generic, TypeVar

from hmp_ros.node.health.problems import log_traceback

Key = TypeVar("Key")
Item = TypeVar("Item")
FINISH_WAIT_S = 3.0  # ros2 launch sends SIGTERM after five
_HANDOVER_S = 0.002


class Worker(Generic[Key, Item]):
    """Keeps the newest item under each key, and processes whatever is waiting as one batch."""

    def __init__(self, process: Callable[[dict[Key, Item]], None]) -> None:
        self._process = process
        self._changed = Condition()
        self._waiting: dict[Key, Item] = {}
        self._calls: deque[Callable[[], None]] = deque()
        self._stopping = False
        self._busy_since: float | None = None
        self._thread = Thread(target=self._run, name="hmp-worker", daemon=True)
        self._thread.start()

    @property
    def busy_s(self) -> float:
        """How long the current batch has taken so far."""
        since = self._busy_since
        return 0.0 if since is None else monotonic() - since

    def offer(self, key: Key, item: Item) -> bool:
        """True if this displaced an older item."""
        with self._changed:
            displaced = key in self._waiting
            self._waiting[key] = item
            self._changed.notify()
            if self._busy_since is None:
                # Else the caller would keep the GIL for its next half millisecond of bookkeeping.
                self._changed.wait(_HANDOVER_S)
        return displaced

    def call(self, function: Callable[[], None]) -> None:
        """Runs the function before the next batch."""
        with self._changed:
            self._calls.append(function)
            self._changed.notify()

    def together(self) -> AbstractContextManager[object]:
        """No batch comes between the calls made inside this."""
        return self._changed

    def finish(self) -> None:
        """Discards what is waiting, and waits for the current batch and the calls."""
        done = Event()
        with self._changed:
            self._waiting.clear()
        self.call(done.set)
        done.wait(FINISH_WAIT_S)

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(0.1 if self.busy_s > FINISH_WAIT_S else FINISH_WAIT_S)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or self._calls or self._waiting)
                if self._stopping:
                    return
                call = self._calls.popleft() if self._calls else None
                batch = {} if call else self._waiting.copy()
                if batch:
                    self._waiting.clear()
                self._busy_since = monotonic()
                self._changed.notify()
            try:
                call() if call else self._process(batch)
            except Exception as error:
                log_traceback(error)
            self._busy_since = None
