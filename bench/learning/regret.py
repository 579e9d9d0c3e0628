"""Regret on stochastic models, where every learner is told nothing: neither supports nor rewards."""

from functools import partial

import click
import numpy as np

import fastolrm as fo
from fastolrm.environments import garnet, grid_world, machine_replacement, riverswim
from tests.learning.models import REGRET_MODELS

MODELS = {
    **REGRET_MODELS,
    "RiverSwim, 6 states": riverswim,
    "Grid world, 4 × 4": partial(grid_world, 4, 4),
    "Garnet, 20 states": partial(garnet, 20, 4, 3),
    "Machine replacement, 10 states": partial(machine_replacement, 10),
}
LEARNERS = {
    "OLRM2, tight": partial(fo.OLRM2, bounds="tight"),
    "PSRL": fo.PSRL,
    "KL-UCRL": fo.KLUCRL,
    "OLRM2": fo.OLRM2,
    "UCRL2": fo.UCRL2,
}


def regrets(model, learner, seeds, steps=100_000):
    env = fo.Environment(MODELS[model]())
    agents = (LEARNERS[learner](env.known("nothing"), seed=seed) for seed in range(seeds))
    return np.array([fo.run(agent, env, steps, seed).expected_regret for seed, agent in enumerate(agents)])


@click.command()
@click.option("--seeds", default=20)
def main(seeds):
    print(f"mean expected regret ± standard error at 100,000 steps, over {seeds} seeds")
    print(f"| Model | {' | '.join(LEARNERS)} |")
    for model in MODELS:
        samples = (regrets(model, learner, seeds) for learner in LEARNERS)
        cells = (f"{sample.mean():,.0f} ± {sample.std(ddof=1) / np.sqrt(seeds):,.0f}" for sample in samples)
        print(f"| {model} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
