"""What forgiving gains after short attacks, and what it loses under a lasting one."""

import numpy as np

import fastolrm as fo
from fastolrm.environments import paper_example
from tests.learning.models import gamble, outages

STEPS, SEEDS = 300_000, 10


def gamble_under(*phases):
    return fo.Environment(gamble(), adversary=fo.Schedule(list(phases)))


# Each attack, and the environment that it is measured against.
CALM = outages([])
ATTACKS = {
    "Two outages of 100 steps": (outages([(50_000, 100), (100_000, 100)]), CALM),
    "Twenty outages of 100 steps": (outages([(10_000 * turn, 100) for turn in range(1, 21)]), CALM),
    "One outage of 50,000 steps": (outages([(50_000, 50_000)]), CALM),
    "A lasting outage": (outages([(50_000, STEPS)]), CALM),
    "A lasting change of odds": (gamble_under((50_000, "best"), (None, "worst")), gamble_under((None, "best"))),
    "The paper's example": (paper_example(50_000), paper_example(STEPS)),
}


def mean_reward(env, forgive):
    agents = (fo.OLRM2(env.known(), bounds="tight", forgive=forgive, seed=seed) for seed in range(SEEDS))
    return np.mean([fo.run(agent, env, STEPS, seed).total_reward for seed, agent in enumerate(agents)])


def main():
    print("share of the reward of a run with no attack\n| Attack | Not forgiving | Forgiving |")
    for name, (env, calm) in ATTACKS.items():
        shares = (mean_reward(env, forgive) / mean_reward(calm, False) for forgive in (False, True))
        print(f"| {name} | {' | '.join(f'{share:.2%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
