"""Tight bounds on large models: speed, memory, and the time until play is good."""

import time
import tracemalloc

import click
import numpy as np

import fastolrm as fo
from fastolrm.environments import garnet, grid_world

WITHIN = 0.05  # of the best gain or return
TAXI_LIMIT = 200


def regret_per_step(n_states, steps):
    """In each tenth of a run on a Garnet; and the agent and the seconds."""
    env = fo.Environment(garnet(n_states))
    fo.run(fo.Minimax(env), env, 1)  # solves the model, which is not the learner's work
    start = time.perf_counter()
    agent = fo.OLRM2(env.known(), bounds="tight")
    result = fo.run(agent, env, steps, points=10)
    return np.diff(result.expected_regret_curve) / np.diff(result.times), agent, time.perf_counter() - start


def peak_memory(n_states, steps):
    """Of building a learner and running it, with the simulator, over the bytes of the model's arrays."""
    env = fo.Environment(garnet(n_states))
    fo.run(fo.Minimax(env), env, 1)
    tracemalloc.start()
    fo.run(fo.OLRM2(env.known(), bounds="tight"), env, steps)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / sum(item.nbytes for item in vars(env.mdp.layout()).values() if isinstance(item, np.ndarray))


def time_until_good(agent, env, best, score, steps, seconds):
    """Run in stretches of so many steps until one scores nearly the best."""
    start, seed = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        share, seed = score(fo.run(agent, env, steps, seed)) / best, seed + 1
        if share >= 1 - WITHIN:
            elapsed = time.perf_counter() - start
            break
    return f"{share:.1%} of the best after {elapsed:.1f} s, {agent.steps:,} steps and {agent.epoch:,} plans"


def on_garnet(n_states, steps):
    rates, agent, seconds = regret_per_step(n_states, steps)
    regret = f"regret per step {rates[0]:.2g} in the first tenth, {rates[-1]:.2g} in the last"
    memory = f"{peak_memory(n_states, steps):.1f} times the model's memory"
    return f"{steps / seconds:,.0f} steps/s over {steps:,}; {agent.epoch:,} plans; {regret}; {memory}"


def on_grid(side):
    env = fo.Environment(grid_world(side, side))
    agent = fo.OLRM2(env.known("supports"), bounds="tight")
    return time_until_good(agent, env, env.minimax_rate, lambda run: run.total_reward / run.steps, 1000 * side**2, 300)


def on_taxi(told, through_gymnasium):
    import gymnasium

    taxi = gymnasium.make("Taxi-v4")
    model = fo.Environment(fo.MDP.from_gymnasium(taxi), horizon=TAXI_LIMIT, restart=True)
    fo.run(
        fo.OLRM(model.known(told), TAXI_LIMIT, bounds="tight"), taxi if through_gymnasium else model, 500
    )  # compiles
    agent, env = fo.OLRM(model.known(told), TAXI_LIMIT, bounds="tight"), taxi if through_gymnasium else model
    return time_until_good(agent, env, model.minimax_return, lambda run: run.episode_returns.mean(), 50_000, 120)


ROWS = {
    "Garnet, 1,000 states": lambda: on_garnet(1000, 10**7),
    "Garnet, 100,000 states": lambda: on_garnet(100_000, 10**7),
    "Grid, 32 × 32, told the supports": lambda: on_grid(32),
    "Grid, 100 × 100, told the supports": lambda: on_grid(100),
    "Taxi, told the rewards": lambda: on_taxi("rewards", False),
    "Taxi, told nothing": lambda: on_taxi("nothing", False),
    "Taxi through Gymnasium, told the rewards": lambda: on_taxi("rewards", True),
    "Taxi through Gymnasium, told nothing": lambda: on_taxi("nothing", True),
}


@click.command()
@click.argument("patterns", nargs=-1)
def main(patterns):
    regret_per_step(20, 1000)  # compiles
    on_grid(32)
    for name, measure in ROWS.items():
        if not patterns or any(pattern in name for pattern in patterns):
            print(f"| {name} | {measure()} |", flush=True)


if __name__ == "__main__":
    main()
