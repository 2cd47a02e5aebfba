"""Scores on places that the weights were not fitted on: ./dev run python bench/accuracy.py [PART ...] [name=value ...]

Each scene is tracked with the weights of the fold that left its place out, which bench/fit.py wrote.
suites: the yardstick's, with each embedder. rates: the clips with pictures, at fewer frames a second.
rigs: several cameras.
"""

import sys

from yardstick import cameras_of_rigs, left_out, play, play_rig, scenes, scoring, suite

from hmp_ros import Config

WITH_PICTURES = "people", "people-5hz", "blackout", "strangers", "long", "long-5hz"
HEADINGS = "HOTA | IDF1 | MOTA | switches | mixed |\n" + "|---" * 7 + "|"
CELLS = "{HOTA:.1f} | {IDF1:.1f} | {MOTA:.1f} | {IDSW:.0f} | {mixed} |"


def scored(clips, config):
    return scoring.score(clips, [play(scene, left_out(scene.name, config))[0] for scene in clips])


def suites(config):
    print("| suite | embedder |", HEADINGS)
    for name in scenes.SUITES:
        for embedder in [
            "osnet",
            *["colour"] * (name in WITH_PICTURES),
            *["none"] * (name in (*WITH_PICTURES, "room")),
        ]:
            label = "as given" if embedder == "osnet" else embedder
            print(f"| {name} | {label} |", CELLS.format(**scored(suite(name, embedder), config)), flush=True)


def rates(config):
    print("| suite | frames a second |", HEADINGS)
    for name in "people", "long":
        clips = suite(name)
        for rate_hz in 1, 2, 5, 10, 30:
            thinned = [scenes.irregular(scene, seed, rate_hz) for scene in clips for seed in range(3)]
            print(f"| {name} | up to {rate_hz} |", CELLS.format(**scored(thinned, config)), flush=True)


def rigs(config):
    print("| rig | setting |", HEADINGS)
    for name, setting, cameras in cameras_of_rigs():
        scene, output = play_rig(cameras, left_out(name, config))
        print(f"| {name} | {setting} |", CELLS.format(**scoring.score([scene], [output])), flush=True)


if __name__ == "__main__":
    settings = Config().assigned(word for word in sys.argv[1:] if "=" in word)
    for part in [word for word in sys.argv[1:] if "=" not in word] or ["suites"]:
        {"suites": suites, "rates": rates, "rigs": rigs}[part](settings)
