"""What each part of the tracker is worth: ./dev run python bench/ablations.py [--embedder colour]

Every row plays the people, people-5hz, blackout and strangers suites. Its change in IDF1 from the first row of its
table comes with a 95% interval from a paired bootstrap over people: the four clips hold about a hundred.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from yardstick import play, scoring, suite

from hmp_ros import Config
from hmp_ros.offline.reading.mot import SequenceInfo
from hmp_ros.offline.scoring.metrics import combined, compare, count, frames_together
from hmp_ros.offline.scoring.truth import Truth

PRESETS = Path(__file__).resolve().parents[1] / "config"
SUITES = "people", "people-5hz", "blackout", "strangers"
DRAWS = 2000
B1_A1 = {"memory.queue_length": 0}
B1 = B1_A1 | {"memory.max_prototypes": 1}
EMA = B1 | {"reliability.enabled": False}
STEPS = {"EMA": EMA, "+B1": B1, "+A1": B1_A1, "+A2 (HMP)": {}}
POLICIES = {
    "no freezing": {"association.frozen": False},
    "no margin": {"association.advantage_margin": -2.0},
    "no gap": {"association.ambiguity_gap": 0.0},
}
SWEEPS = {f"M = {m}": {"memory.max_prototypes": m} for m in (1, 2, 5)} | {
    f"S = {s}": {"memory.queue_length": s} for s in (0, 2, 12)
}
TCEI = {"tcei.enabled": True}
PARTS = {
    "TCEI, confident": TCEI | {"tcei.uncertain_entries": 0},
    "TCEI, uncertain": TCEI | {"tcei.confident_entries": 0},
    "TCEI, both": TCEI,
    "no revival": {"revival.memory_s": 0.0},
    "no calibration": {"appearance.calibrate": False},
    "no learning of motion": {"motion.adapt": False},
    "no doubt": {"appearance.max_doubt": 0.0},
    "no weighing by support": {"memory.weigh_support": False},
    "every crop embedded": {"appearance.refresh_s": 0.0},
}
TABLES = {
    "HMP as published, BoT-SORT-style host": (PRESETS / "hmp_botsort.yaml", STEPS | POLICIES),
    "HMP as published, observation-centric host": (PRESETS / "hmp_ocsort.yaml", STEPS | POLICIES),
    "HMP on the default host": (None, STEPS),
    "Changes to the default": (None, {"default": {}} | POLICIES | SWEEPS | PARTS),
}


def compared(scene, output):
    truth = np.concatenate([np.insert(f.truth[:, 1:], 0, n, axis=1) for n, f in enumerate(scene.frames, 1)])
    rows = [
        np.column_stack([np.full(len(ids), n), ids, boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
        for n, (ids, boxes) in enumerate(output, 1)
    ]
    return truth, compare(Truth(scene.name, truth, SequenceInfo(), "MOT17"), np.concatenate(rows))


def by_person(truth, comparison):
    """For each label, IDF1's numerator and its share of the denominator."""
    labels, frames = np.unique(truth[comparison.truth_rows, 1].astype(int), return_counts=True)
    together, right = frames_together(comparison), np.zeros(len(labels))
    chosen = linear_sum_assignment(-together)
    right[chosen[0]] = together[chosen]
    return zip(labels, 2 * right, frames * (1 + len(comparison.tracks) / len(comparison.people)), strict=True)


def mixed(comparison, rate_hz):
    """By the yardstick's rule, which takes TrackEval's lists."""
    overlaps, data = comparison.overlaps, {"gt_ids": [], "tracker_ids": [], "similarity_scores": []}
    for labelled, found, pairs in overlaps.frames:
        people, tracks = comparison.people[labelled], comparison.tracks[found]
        ious = np.zeros((len(people), len(tracks)))
        ious[overlaps.labelled[pairs] - labelled.start, overlaps.found[pairs] - found.start] = overlaps.ious[pairs]
        for items, item in zip(data.values(), (people, tracks, ious), strict=True):
            items.append(item)
    return scoring.mixed(data, rate_hz)


def measure(scenes, config):
    """The totals, and IDF1's two parts for each person, summed over the scenes made from one clip."""
    counts, events, parts = [], Counter(), {}
    for clip, scene in scenes:
        output, tracker = play(scene, config)
        truth, comparison = compared(scene, output)
        counts.append(count(comparison, ["IDF1", "IDSW"]))
        events.update(tracker.counts, mixed=mixed(comparison, scene.rate))
        for label, *part in by_person(truth, comparison):
            parts[clip, label] = parts.get((clip, label), 0) + np.array(part)
    return combined(counts) | events, np.array([parts[person] for person in sorted(parts)])


def interval(parts, reference):
    draws = np.random.default_rng(0).integers(len(parts), size=(DRAWS, len(parts)))
    ours, theirs = (100 * np.divide(*one[draws].sum(axis=1).T) for one in (parts, reference))
    return np.percentile(ours - theirs, [2.5, 97.5])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder", choices=["osnet", "colour"], default="osnet")
    embedder = parser.parse_args().embedder
    clips = [scene.name for scene in suite("people")]
    scenes = [(next(c for c in clips if s.name.startswith(c)), s) for name in SUITES for s in suite(name, embedder)]
    for title, (preset, rows) in TABLES.items():
        print(f"\n{title}\n\n| | IDF1 | change (95%) | switches | mixed | spawns | Stage 2 |\n" + "|---" * 7 + "|")
        results = {name: measure(scenes, Config.load(preset).updated(values)) for name, values in rows.items()}
        first_totals, first_parts = next(iter(results.values()))
        for name, (totals, parts) in results.items():
            change = "{:+.1f} ({:+.1f}, {:+.1f})".format(
                totals["IDF1"] - first_totals["IDF1"], *interval(parts, first_parts)
            )
            cells = [f"{totals['IDF1']:.1f}", "" if parts is first_parts else change]
            cells += [totals[column] for column in ("IDSW", "mixed", "spawns", "recoveries")]
            print("|", name, "|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
