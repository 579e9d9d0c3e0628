"""How long the checks take to notice a switch."""

from itertools import product

import numpy as np

import fastolrm as fo
from fastolrm.environments import paper_example
from fastolrm.environments.paper import STEPS, SWITCH, clairvoyant_total
from tests.learning.models import gamble


def delay(env, bounds, switch, steps, seed, known=None):
    """The steps from the switch to the first flag, and the run."""
    result = fo.run(fo.OLRM2(known or env.mdp, bounds=bounds, seed=seed), env, steps, seed)
    return min(result.flagged.values(), default=np.inf) - switch, result


def noisy_delay(bounds, seed):
    """The gamble's odds go from (0.7, 0.3) to (0.3, 0.7)."""
    env = fo.Environment(gamble(), adversary=fo.Schedule([(SWITCH, "best"), (None, "worst")]))
    return delay(env, bounds, SWITCH, SWITCH + 1_000_000, seed)[0]


def main():
    env = paper_example()
    for bounds, told in product(("paper", "tight"), ("points given", "points not given")):
        known = env.mdp if told == "points given" else env.known()
        runs = [delay(env, bounds, SWITCH, STEPS, seed, known) for seed in range(10)]
        delays, gaps = [lag for lag, _ in runs], [clairvoyant_total() - run.total_reward for _, run in runs]
        print(f"paper's example, {bounds}, {told}: first flag after {min(delays):,} to {max(delays):,} steps;", end=" ")
        print(f"{min(gaps):,.0f} to {max(gaps):,.0f} short of knowing the switch")
    for bounds in ("paper", "tight"):
        delays = [noisy_delay(bounds, seed) for seed in range(20)]
        print(f"noisy switch, {bounds}: mean {np.mean(delays):,.0f} steps, from {min(delays):,} to {max(delays):,}")


if __name__ == "__main__":
    main()
