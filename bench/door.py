"""Hundreds of people through one door, a third of them returning: ./dev run python bench/door.py [name=value ...]

The walks and boxes are generated. The looks are those of MOT17-11's people in 700 other outfits, by the real embedders,
with weights that left that place out; or those of simulated embedders. Nobody is forgotten until 500 are absent. A
visit's ID is the one that it had longest. Only the second half is counted, when the most are absent.
"""

import sys
from collections import Counter, defaultdict

import numpy as np
from corpus import generated
from corpus.detector import detected
from corpus.embedder import embedded
from corpus.wardrobe import dressed, wardrobe
from yardstick import left_out

from hmp_ros import Config, EventKind, Tracker

PLACE, SEEDS, RATE_HZ, MINUTES = "MOT17-11", range(1000, 1006), 7, 15


def tally(view, config, counts, claims):
    tracker, visits, last_seen_s, owners = Tracker(config), defaultdict(list), {}, {}
    revived = set()
    for shot in view.shots(0):
        tracks, now_s = tracker.update(**shot.arguments), shot.arguments["stamp"]
        on = dict(zip(tracks.ids.tolist(), shot.objects[tracks.detection_indices].tolist(), strict=True))
        for event in tracker.events:
            if event.kind == EventKind.REVIVED and event.id in on:
                revived.add((event.id, on[event.id]))
            if event.kind == EventKind.REVIVED and event.id in owners and on.get(event.id, -1) >= 0:
                claims.append((event.confidence, owners[event.id].most_common(1)[0][0] == on[event.id]))
        for track_id, person in ((track_id, person) for track_id, person in on.items() if person >= 0):
            if now_s - last_seen_s.get(person, -np.inf) > 5:
                visits[person].append((now_s, Counter()))
            visits[person][-1][1][track_id] += 1
            owners.setdefault(track_id, Counter())[person] += 1
            last_seen_s[person] = now_s
    first_owners = {}
    for start_s, person, ids in sorted((start_s, one, ids) for one in visits for start_s, ids in visits[one]):
        usual_id = ids.most_common(1)[0][0]
        is_known, is_return = usual_id in first_owners, start_s > visits[person][0][0]
        owner = first_owners.setdefault(usual_id, person)
        if start_s > view.stamps[-1] / 2:
            counts.update(["returns", *["found"] * (is_known and owner == person)] if is_return else ["newcomers"])
            if not is_return and owner != person:
                counts["taken" if (usual_id, person) in revived else "swapped"] += 1


def main():
    config = left_out(PLACE, Config().updated({"revival.memory_s": 86400.0}).assigned(sys.argv[1:]))
    print("| embedder | newcomers | took an absent ID | swapped in view | returns | found | mean confidence | right |")
    print("|---" * 8 + "|")
    for embedder in "network", "colour", "simulated":
        counts, claims = Counter(), []
        for random in map(np.random.default_rng, SEEDS):
            view = detected(generated.door(random, RATE_HZ, 60 * MINUTES, present=5, returning=1 / 3), random)
            view = (
                embedded([view], random, 0)[0]
                if embedder == "simulated"
                else dressed(view, wardrobe(PLACE)[embedder], random)
            )
            tally(view, config, counts, claims)
        confidence, right = np.mean(claims, axis=0)
        taken, swapped = (f"{counts[kind] / counts['newcomers']:.1%}" for kind in ("taken", "swapped"))
        cells = counts["newcomers"], taken, swapped, counts["returns"], f"{counts['found'] / counts['returns']:.0%}"
        print("|", embedder, "|", " | ".join(map(str, cells)), f"| {confidence:.1%} | {right:.1%} |", flush=True)


if __name__ == "__main__":
    main()
