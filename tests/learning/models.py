"""The models and hand-written adversaries behind the learning figures."""

import numpy as np

import fastolrm as fo
from fastolrm.environments import controlled_queue, garnet, grid_world, machine_replacement, riverswim

HORIZON = 5
MOVES = ((-1, 0), (0, -1), (0, 1), (1, 0))  # up, left, right, down
TWO_ROOMS = ("....#....", "....#....", ".........", "....#....", "....#....")
# Each learner from (known, seed, further options).
LEARNERS = {
    "OLRM2": lambda known, seed, **options: fo.OLRM2(known, seed=seed, **options),
    "OLRM2, tight": lambda known, seed, **options: fo.OLRM2(known, bounds="tight", seed=seed, **options),
    "OLRM": lambda known, seed, horizon=HORIZON, **options: fo.OLRM(known, horizon, seed=seed, **options),
    "OLRM, tight": lambda known, seed, horizon=HORIZON, **options: fo.OLRM(
        known, horizon, bounds="tight", seed=seed, **options
    ),
}


def horizon_of(learner):
    return None if learner.startswith("OLRM2") else HORIZON


def gamble():
    """In state 0, action 0 leads to a win (state 1) or a loss (state 2), and action 1 to a sure 0.5 (state 3).

    All return to state 0 but for a chance of 0.03 to go anywhere, so the model is communicating whatever happens.
    The gamble wins with any probability from 0.3 to 0.7.
    """
    P, R = np.zeros((4, 2, 4)), np.full((4, 2), -np.inf)
    P[0, 0], P[0, 1], P[1:, 0] = [0, 0.7, 0.3, 0], [0, 0, 0, 1], [0.97, 0.01, 0.01, 0.01]
    R[0], R[1:, 0] = 0, [1, 0, 0.5]
    return fo.MDP.from_dense(P, R).with_uncertainty({(0, 0): fo.Interval([0.3, 0.3], [0.7, 0.7], [1, 2])})


def reward_gamble():
    """Two states that are worth the same. Action 0 pays 1 on a move to state 0 and else 0; action 1 pays 0.5."""
    P, R = np.full((2, 2, 2), 0.5), np.full((2, 2, 2), 0.5)
    R[:, 0] = [1, 0]
    return fo.MDP.from_dense(P, R).with_uncertainty(
        {(state, 0): fo.Interval([0.1, 0.1], [0.9, 0.9]) for state in (0, 1)}
    )


def rooms(plan, slip=0.2):
    """A walk from the first free cell to the last, which pays 1 and restarts. A slip goes to either side."""
    free = [(i, j) for i, row in enumerate(plan) for j, cell in enumerate(row) if cell == "."]
    index = {cell: s for s, cell in enumerate(free)}
    P, R = np.zeros((len(free), 4, len(free))), np.zeros((len(free), 4))
    for (i, j), s in index.items():
        for a, meant in enumerate(MOVES):
            for move in MOVES:
                chance = {1: 1 - slip, 0: slip / 2, -1: 0}[int(np.dot(meant, move))]
                P[s, a, index.get((i + move[0], j + move[1]), s)] += chance
    P[-1], R[-1] = np.eye(len(free))[0], 1
    return fo.MDP.from_dense(P, R)


def two_rooms():
    """41 states."""
    return rooms(TWO_ROOMS)


def six_arms():
    """After Strehl and Littman: rarer rooms pay more. In room i, action i stays and pays; the others leave."""
    P, R = np.zeros((7, 6, 7)), np.zeros((7, 6))
    P[1:, :, 0] = 1
    chances, pays = (1, 0.15, 0.1, 0.05, 0.03, 0.01), (50, 133, 300, 800, 1660, 6000)
    for arm, (chance, pay) in enumerate(zip(chances, pays, strict=True)):
        P[0, arm, arm + 1], P[0, arm, 0] = chance, 1 - chance
        P[arm + 1, arm], R[arm + 1, arm] = np.eye(7)[arm + 1], pay / 6000
    return fo.MDP.from_dense(P, R)


def sparse_garnet(n_states=50, n_actions=4, n_successors=3, n_paying=5, seed=0):
    """Random successors, with a ring under action 0 so that it communicates. A few pairs pay 1."""
    random = np.random.default_rng(seed)
    P, R = np.zeros((n_states, n_actions, n_states)), np.zeros((n_states, n_actions))
    for s, a in np.ndindex(n_states, n_actions):
        successors = random.choice(n_states, n_successors, replace=False)
        if a == 0 and (s + 1) % n_states not in successors:
            successors[0] = (s + 1) % n_states
        P[s, a, successors] = random.dirichlet(np.ones(n_successors))
    R.flat[random.choice(R.size, n_paying, replace=False)] = 1
    return fo.MDP.from_dense(P, R)


# Communicating models with rewards in [0, 1], for measuring regret from state 0.
REGRET_MODELS = {
    "RiverSwim, 25 states": lambda: riverswim(25),
    "Two rooms": two_rooms,
    "SixArms": six_arms,
    "Sparse Garnet, 50 states": sparse_garnet,
}


def stochastic_case(seed):
    """A model with no adversary, what the learner is told of it, and the learner's options. All vary with the seed."""
    random = np.random.default_rng(seed)
    size = int(random.integers(3, 8))
    mdp = [
        lambda: garnet(size, int(random.integers(1, 4)), int(random.integers(2, size + 1)), seed=seed),
        lambda: riverswim(size),
        lambda: machine_replacement(size),
        lambda: controlled_queue(size),
        lambda: grid_world(2, 3),
        lambda: fo.MDP.from_dense(random.dirichlet([0.3] * size, (size, 2)), random.uniform(-3, 7, (size, 2, size))),
    ][seed % 6]()
    told = [
        mdp.without_transitions,
        lambda: mdp.with_uncertainty(fo.Simplex()),
        lambda: mdp.with_uncertainty(fo.L1Ball(0.3, "listed")),
        lambda: mdp.with_uncertainty(fo.L1Ball(0.5, "all")),
    ][random.integers(4)]()
    return mdp, told, {"learn_rewards": bool(random.integers(2))}


class UnderTheThreshold:
    """In `gamble`: benign for `bait` steps, and then as hostile as it can be while the learner's checks still pass."""

    pairs = ((0, 0),)

    def __init__(self, bait):
        self.bait = bait

    def start(self, agent):
        self.agent = agent

    def __call__(self, step, state, action, random):
        if step < self.bait:
            return 0.7, 0.3
        shortfall, threshold = self.agent.check(state, action)
        is_safe = shortfall < 0.95 * threshold and self.agent.alarm_level(state, action) < 1e-5
        return (0.3, 0.7) if is_safe else (0.7, 0.3)


def outages(spans, horizon=None):
    """A route that pays 1 unless it is down, and a detour that pays 0.6. It is down for each (first step, length)."""
    P, R = np.zeros((4, 2, 4)), np.full((4, 2), -np.inf)
    P[0, 0, 1], P[0, 1, 3], P[1:, 0, 0] = 1, 1, 1
    R[0], R[1:, 0] = 0, [1, 0, 0.6]
    mdp = fo.MDP.from_dense(P, R).with_uncertainty({(0, 0): fo.Simplex([1, 2])})
    phases, now = [], 0
    for first, length in spans:
        phases, now = [*phases, (first - now, "best"), (length, "worst")], first + length
    return fo.Environment(mdp, horizon=horizon, adversary=fo.Schedule([*phases, (None, "best")]))
