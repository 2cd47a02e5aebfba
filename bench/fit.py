"""Fits the shipped weights: ./dev run python bench/fit.py [--seed N] [--out FOLDER]

Each round plays new variations of all the footage through the tracker, and fits the three models to what it met. The
first round starts from a rule of thumb. Beside the model of all places, one is fitted for each fold without that fold's
places, and bench/accuracy.py scores each place with that one. A place is also played with that one, so the fit meets
the mistakes that the tracker makes on footage that is new to it.
"""

import argparse
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the same sums in the same order on any number of cores

import numpy as np
from corpus.recipes import recipes
from corpus.recorded import FOLDS, fold_of
from yardstick import LEFT_OUT

from hmp_ros import Config
from hmp_ros.fitting.examples import examples_from
from hmp_ros.fitting.learning import Lessons, fit, randomise
from hmp_ros.tracking.evidence.network import MODELS, SHIPPED, Network, save_networks
from hmp_ros.tracking.tables import feature_names, table

RULES_OF_THUMB = {
    "match": ({"overlap": 6, "has_identity": 1, "stride": -0.5, "is_new": 2}, 0),
    "start": ({"score_share": 6}, -4),
    "link": ({"lineage": 8, "adapted_likeness": 3, "has_floor": 6, "floor_surprise": -2}, -2.5),
}
CONFIG = Config().updated({"revival.memory_s": 1000.0})  # so that hundreds are absent at a busy door
ROUNDS = 7
REMEMBERED_ROUNDS = 4
MOST_MOVES = {"match": 4000, "start": 1500, "link": 6000}  # from one clip
STEPS = {"match": 1500, "start": 400, "link": 2500}  # in one round
WEIGHT_DECAYS = {"match": 1.0, "start": 3.0, "link": 0.35}
RATE = 0.006


def first_networks(seed):
    networks = table(Network, len(MODELS))
    for network, (model, (weights, bias)) in zip(networks, RULES_OF_THUMB.items(), strict=True):
        randomise(network, np.random.default_rng(seed))
        network["direct"][[feature_names(MODELS[model]).index(name) for name in weights]] = list(weights.values())
        network["bias"] = bias
    return networks


def play(index, models, seed):
    """The fold of one clip, and its lessons for each model. The last of `models` is that of all places."""
    random = np.random.default_rng(seed)
    clip = RECIPES[index](random)
    fold = FOLDS if clip.place is None else fold_of(clip.place)
    networks = models[index % FOLDS if clip.place is None else fold]
    floors = [view.floor for view in clip.views]
    examples = examples_from(clip.shots(), floors, CONFIG, networks, int(random.integers(2**31)))
    return fold, [
        Lessons.of(one, most, clip.worth, random) for one, most in zip(examples, MOST_MOVES.values(), strict=True)
    ]


def refit(fold, networks, steps_factor, seed):
    for index, (steps, decay) in enumerate(zip(STEPS.values(), WEIGHT_DECAYS.values(), strict=True)):
        lessons = Lessons.joined([one[index] for own, one in PLAYED if own != fold or fold == FOLDS])
        fit(networks[index], lessons, int(steps * steps_factor), RATE, decay, np.random.default_rng(seed))
    return networks


RECIPES, PLAYED = [], []  # the workers get these by forking


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--out", type=Path, help="a folder for all the weights, in place of those of the repository")
    args, started = parser.parse_args(), time.monotonic()
    RECIPES.extend(recipes())
    models = [first_networks(args.seed) for _ in range(FOLDS + 1)]
    play(0, models, 0)  # compiles once for all workers
    for number in range(args.rounds):
        with ProcessPoolExecutor() as pool:
            jobs = [pool.submit(play, index, models, [args.seed, number, index]) for index in range(len(RECIPES))]
            # The rule of thumb's states are soon forgotten: the fitted tracker never gets into them.
            kept = PLAYED[-len(RECIPES) * (REMEMBERED_ROUNDS - 1) :] if number > 1 else []
            PLAYED[:] = kept + [job.result() for job in jobs]
        played = time.monotonic()
        with ProcessPoolExecutor() as pool:
            factor = 3 if number == args.rounds - 1 else 1
            jobs = [pool.submit(refit, fold, one, factor, [args.seed, number]) for fold, one in enumerate(models)]
            models = [job.result() for job in jobs]
        counts = {name: sum(len(one[index].weights) for _, one in PLAYED) for index, name in enumerate(MODELS)}
        print(f"round {number + 1}: moves {counts}, played at {played - started:.0f} s", flush=True)
        (args.out or LEFT_OUT).mkdir(parents=True, exist_ok=True)
        for fold in range(FOLDS):
            save_networks(models[fold], (args.out or LEFT_OUT) / f"fold{fold}.npz")
        save_networks(models[FOLDS], args.out / SHIPPED.name if args.out else SHIPPED)


if __name__ == "__main__":
    main()
