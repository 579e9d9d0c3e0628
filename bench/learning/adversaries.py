"""Regret / √τ against each adversary, and how regret grows with the run when the switch comes at a quarter of it."""

import click
import numpy as np

import fastolrm as fo
from fastolrm.environments import paper_example
from tests.learning.models import LEARNERS, UnderTheThreshold, gamble, horizon_of, reward_gamble

# Each gives a model and its adversary for a run of so many steps.
ADVERSARIES = {
    "switch at a quarter": lambda steps: (gamble(), fo.Schedule([(steps // 4, "best"), (None, "worst")])),
    "repeating phases": lambda steps: (gamble(), fo.Schedule([(1000, "best"), (3000, "worst")], repeat=True)),
    "random members": lambda steps: (gamble(), fo.RandomMembers()),
    "worst reply": lambda steps: (gamble(), fo.WorstReply()),
    "bait and switch": lambda steps: (gamble(), fo.BaitAndSwitch(100, 300, growth=2)),
    "moves only rewards": lambda steps: (reward_gamble(), fo.Schedule([(steps // 8, "best"), (None, "worst")])),
    "under the threshold": lambda steps: (gamble(), UnderTheThreshold(steps // 2)),
}


def worst_scaled_regret(learner, adversary, steps, seed=0, **options):
    """The largest regret over any stretch of the run, over √τ at its end. Gains in a benign phase hide nothing."""
    mdp, opponent = ADVERSARIES[adversary](steps)
    env = fo.Environment(mdp, horizon=options.get("horizon", horizon_of(learner)), adversary=opponent)
    result = fo.run(LEARNERS[learner](env.known(), seed, **options), env, steps, seed)
    losses = result.regret_curve - np.minimum.accumulate(result.regret_curve)
    return float((losses[1:] / np.sqrt(result.times[1:])).max())


def regret_per_step(learner, steps, seed=0):
    env = paper_example(switch=steps // 4)
    return fo.run(learner(env.mdp, seed=seed), env, steps, seed).regret / steps


@click.command()
@click.option("--longest", type=click.IntRange(6, 9), default=8, help="The longest run, as a power of 10.")
def main(longest):
    print(f"largest regret / √τ, by the run's length\n| | | {' | '.join(LEARNERS)} |")
    for adversary in ADVERSARIES:
        powers = (5, 6) if adversary == "under the threshold" else (6, 7, 8, 9)  # a Python adversary is slower
        powers = [power for power in powers if power <= longest]
        cells = (
            ", ".join(f"{worst_scaled_regret(learner, adversary, 10**power):.1f}" for power in powers)
            for learner in LEARNERS
        )
        print(f"| {adversary} | 10^{powers[0]} … 10^{powers[-1]} | {' | '.join(cells)} |", flush=True)
    print("regret per step on the paper's example, in runs of 1, 2, 4, 8 and 16 million steps")
    for learner in (fo.UCRL2, fo.OLRM2):
        rates = (regret_per_step(learner, millions * 10**6) for millions in (1, 2, 4, 8, 16))
        print(f"| {learner.__name__} | {' | '.join(f'{rate:.4f}' for rate in rates)} |")


if __name__ == "__main__":
    main()
