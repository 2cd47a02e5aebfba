"""Right and false revivals after an absence, for each embedder: ./dev run python bench/revival.py [name=value ...]

The tracker sees 3 s of a clip, nothing for the length of the absence, and then the 3 s that really came next. A person
seen in both parts should get the old ID (right), and nobody should get another's (false). `alone` shows one person in
each part, the same or another, so that there are no strangers to calibrate on. Only PETS09 lasts long enough for 30
and 60 s. Each clip is tracked with the weights that left its place out.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
from yardstick import left_out, play, scenes, suite

from hmp_ros import Config

PART_S = 3


def labels_of(boxes, frame):
    """The person under each box, or 0."""
    truth = frame.truth[frame.truth[:, 7] == 1]
    overlaps = scenes.overlap(boxes, np.hstack([truth[:, 2:4], truth[:, 2:4] + truth[:, 4:6]]))
    return np.r_[0, truth[:, 1]].astype(int)[np.insert(overlaps, 0, 0.5, axis=1).argmax(axis=1)]


def usual_ids(frames, output, rate):
    """Each person's commonest ID, for those tracked for a second or more."""
    ids = defaultdict(Counter)
    for frame, (track_ids, boxes) in zip(frames, output, strict=True):
        for person, track_id in zip(labels_of(boxes, frame), track_ids, strict=True):
            ids[person][track_id] += 1
    return {person: seen.most_common(1)[0][0] for person, seen in ids.items() if person and seen.total() >= rate}


def only(frames, person):
    kept = [(f, labels_of(f.boxes, f) == person) for f in frames]
    return [replace(f, boxes=f.boxes[k], scores=f.scores[k], embeddings=f.embeddings[k]) for f, k in kept]


def trial(scene, before, between, after, config, tally):
    output, _ = play(replace(scene, frames=before + between + after), left_out(scene.name, config))
    first, second = (
        usual_ids(before, output[: len(before)], scene.rate),
        usual_ids(after, output[-len(after) :], scene.rate),
    )
    for person, track_id in second.items():
        is_right = first.get(person) == track_id
        tally.update(returns=int(person in first), right=int(is_right), chances=int(bool(first.keys() - {person})))
        tally.update(false=int(not is_right and track_id in first.values()))
    return list(first), list(second)


def main():
    config, random = Config().assigned(sys.argv[1:]), np.random.default_rng(0)
    print("| embedder | absence | right | false | right, alone | false, alone |\n" + "|---" * 6 + "|")
    for embedder in "osnet", "colour":
        clips = suite("people", embedder)
        for absence_s in 3, 10, 30, 60:
            together, alone = Counter(), Counter()
            for scene in clips:
                part, gap = round(PART_S * scene.rate), round(absence_s * scene.rate)
                for start in range(0, len(scene.frames) - 2 * part - gap, round(scene.rate)):
                    before, between, after = (
                        list(scene.frames[start + a : start + b])
                        for a, b in [(0, part), (part, part + gap), (part + gap, 2 * part + gap)]
                    )
                    between = [scenes.blocked(frame) for frame in between[:: round(scene.rate)]]
                    first, second = trial(scene, before, between, after, config, together)
                    if first and second:
                        person = random.choice(first)
                        for later in {person, random.choice(second)} & set(second):
                            trial(scene, only(before, person), between, only(after, later), config, alone)
            cells = [
                f"{t[a]} of {t[b]}" for t in (together, alone) for a, b in (("right", "returns"), ("false", "chances"))
            ]
            print(f"| {embedder} | {absence_s} s |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
