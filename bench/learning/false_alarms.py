"""The share of purely stochastic runs in which any pair is flagged."""

import click

import fastolrm as fo
from tests.learning.models import LEARNERS, horizon_of, stochastic_case


def false_alarms(learner, runs, steps):
    alarms = 0
    for seed in range(runs):
        mdp, told, options = stochastic_case(seed)
        env = fo.Environment(mdp, horizon=horizon_of(learner))
        alarms += bool(fo.run(LEARNERS[learner](told, seed, **options), env, steps, seed).flagged)
    return alarms


@click.command()
@click.option("--runs", default=1000)
@click.option("--steps", default=100_000)
def main(runs, steps):
    for learner in LEARNERS:
        print(
            f"{learner}: a flag in {false_alarms(learner, runs, steps)} of {runs:,} runs of {steps:,} steps (δ = 0.05)"
        )


if __name__ == "__main__":
    main()
