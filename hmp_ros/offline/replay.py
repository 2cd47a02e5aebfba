"""A recording through the node's own pipeline, into files."""

import logging
import threading
from array import array
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from time import perf_counter
from typing import cast
from uuid import NAMESPACE_OID, uuid5

from hmp_ros.config import Config
from hmp_ros.errors import InputError
from hmp_ros.offline.interrupts import deferred_interrupt
from hmp_ros.offline.job import Job, check_jobs
from hmp_ros.offline.notes import RunNotes, digest_of, notes_path, notes_text
from hmp_ros.offline.reading.opening import open_recording
from hmp_ros.offline.reading.recording import RecordedFrame, Recording
from hmp_ros.offline.reading.source import ASSUMED_RATE_HZ
from hmp_ros.offline.terminal import progress_bar
from hmp_ros.offline.writing.files import Write, claimed, completed, partial_path, publish
from hmp_ros.offline.writing.ownership import video_comment
from hmp_ros.offline.writing.partials import keep_partials
from hmp_ros.offline.writing.text import csv_writer, mot_writer
from hmp_ros.pipeline import Frame, FrameResult, Models, Pipeline
from hmp_ros.tracking import IdSource

log = logging.getLogger(__name__)
_FRAMES_AHEAD = 4
_MOST_PROBLEMS = 20
_MOST_REFUSED_AT_START = 30  # then the cause is a model or a setting, and not the frames
_loaded = threading.local()  # a worker keeps its models from one recording to the next


def pipeline_for(recording: Recording, config: Config) -> Pipeline:
    """Loads only the models that this recording gives work to."""
    if recording.has_detections:
        config = config.updated({"detector.model": "external"})
    if not recording.has_images:
        config = config.updated({"embedder.model": "none"})
    before = getattr(_loaded, "models", None)
    models = _loaded.models = Models.load(config, reuse=before)
    if before is None or before.descriptions != models.descriptions:
        log.info("Detector: %(detector)s. Embedder: %(embedder)s", models.descriptions)
        for warning in models.warnings:
            log.warning("%s", warning)
    return Pipeline(config, models, IdSource(config.first_id))


@contextmanager
def results_of(recording: Recording, pipeline: Pipeline, show_progress: bool) -> Iterator[Iterator[FrameResult]]:
    """Decoding runs a few frames ahead, on a thread of its own."""
    frames, reader = recording.frames(), ThreadPoolExecutor(1, "hmp-read")
    has_worked, refusals = False, count(1)

    def read_ahead() -> Iterator[RecordedFrame]:
        ahead = deque(reader.submit(next, frames, None) for _ in range(_FRAMES_AHEAD))
        while frame := ahead.popleft().result():
            ahead.append(reader.submit(next, frames, None))
            bar.update(frame.number - bar.n)
            yield frame

    def skip(frame: Frame, error: InputError) -> None:
        if not has_worked and next(refusals) == _MOST_REFUSED_AT_START:
            raise error
        recording.skip(cast(RecordedFrame, frame).number, error)

    def results() -> Iterator[FrameResult]:
        nonlocal has_worked
        with closing(pipeline.stream(read_ahead(), skip)) as stream:  # type: ignore[type-var]
            for result in stream:
                has_worked = True
                yield result

    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar(recording.source.name, recording.length, "frames", show_progress))
        stack.callback(reader.shutdown, cancel_futures=True)
        yield stack.enter_context(closing(results()))  # type: ignore[type-var]


@dataclass
class _Tally:
    numbers: "array[int]" = field(default_factory=lambda: array("I"))  # of the frames written
    last_id: int = 0
    stage_ms: Counter[str] = field(default_factory=Counter)
    problems: set[str] = field(default_factory=set)

    def add(self, frame: RecordedFrame, result: FrameResult) -> None:
        self.numbers.append(frame.number)
        self.last_id = max(self.last_id, int(result.tracks.ids[-1]) if len(result.tracks) else 0)
        self.stage_ms.update(result.stage_ms)
        if result.world is not None and len(self.problems) < _MOST_PROBLEMS:
            self.problems.update(result.world.problems)


def run_job(job: Job, show_progress: bool = False) -> RunNotes:
    """After an error or Ctrl-C, the frames done so far stay under the names that `partial_path` gives."""
    fingerprint, tally, files = job.fingerprint(), _Tally(), job.outputs[:-1]
    with ExitStack() as stack:
        recording = stack.enter_context(closing(open_recording(job.source, job.config)))
        if job.video and not recording.has_images:
            raise InputError(f"--video needs images, and {job.source.path} has only detections")
        if recording.stretch != (1, 1):
            log.info(
                "%s: boxes are in the picture that a player shows, %.3g by %.3g times the stored one",
                job.source.name,
                *recording.stretch,
            )
        pipeline = pipeline_for(recording, job.config)
        for file in files:
            stack.enter_context(claimed(file))
        start = perf_counter()
        try:
            _replay(job, recording, pipeline, tally, fingerprint, show_progress)
            notes = _notes(job, recording, pipeline, tally, fingerprint, perf_counter() - start)
            check_jobs([job], ())  # hours may have passed
            with deferred_interrupt() as was_interrupted, completed(notes_path(job.out)) as draft:
                draft.write_text(notes_text(notes), "utf-8")
                for file in files:
                    publish(partial_path(file), file)
            if was_interrupted():
                raise KeyboardInterrupt
        except BaseException as error:
            keep_partials(files, tally.numbers, were_closed=isinstance(error, KeyboardInterrupt))
            raise
    for problem in *pipeline.warnings, *sorted(tally.problems):
        log.warning("%s: %s", job.source.name, problem)
    return notes


def _notes(
    job: Job, recording: Recording, pipeline: Pipeline, tally: _Tally, fingerprint: str, wall_s: float
) -> RunNotes:
    return RunNotes(
        recording.source,
        fingerprint,
        job.config.values(),
        [f"{role}: {text}" for role, text in pipeline.models.descriptions.items()],
        len(tally.numbers),
        tally.numbers[-1],
        recording.broken.total(),
        max(0, tally.last_id - job.config.first_id + 1),
        recording.rate_hz,
        wall_s,
        {stage: total_ms / len(tally.numbers) for stage, total_ms in tally.stage_ms.items()},
        partial_path(job.out).stat().st_size,
        digest_of(partial_path(job.out)),
        recording.stretch,
    )


def _replay(
    job: Job, recording: Recording, pipeline: Pipeline, tally: _Tally, fingerprint: str, progress: bool
) -> None:
    with ExitStack() as stack:
        was_interrupted = stack.enter_context(deferred_interrupt())
        writers = [stack.enter_context(writer) for writer in _writers(job, recording, fingerprint)]
        for result in stack.enter_context(results_of(recording, pipeline, progress)):
            for write in *writers, tally.add:
                write(cast(RecordedFrame, result.frame), result)
            if was_interrupted():
                raise KeyboardInterrupt
    if not tally.numbers:
        raise InputError(f"{job.source.path} holds no frame that can be used")


def _writers(job: Job, recording: Recording, fingerprint: str) -> Iterator[AbstractContextManager[Write]]:
    path = partial_path(job.out)
    if path.suffix.lower() == ".mcap":
        from hmp_ros.offline.writing.bag import bag_writer

        yield bag_writer(path, job.config, uuid5(NAMESPACE_OID, fingerprint), job.with_images)
    else:
        yield csv_writer(path) if path.suffix.lower() == ".csv" else mot_writer(path)
    if job.video:
        from hmp_ros.offline.writing.video import video_writer

        comment = video_comment(recording.source.origin())
        yield video_writer(partial_path(job.video), recording.rate_hz or ASSUMED_RATE_HZ, comment)
