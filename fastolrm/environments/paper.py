"""The example of Lim, Xu and Mannor (2013), Figure 5. Its edges and phase lengths are reconstructed from the text."""

from fastolrm.environments.adversaries import Schedule
from fastolrm.environments.environment import Environment
from fastolrm.model import MDP, Simplex

STEPS, SWITCH = 8_000_000, 2_000_000
BENIGN_GAIN, MINIMAX_GAIN = 0.25, 0.18
# state, action, successor before the switch, reward
EDGES = [
    (0, 0, 5, 0),
    (0, 1, 1, 0),
    (0, 2, 3, 0),
    (1, 0, 2, 0),
    (2, 0, 6, 0),
    (3, 0, 4, 0),
    (4, 0, 6, 0),
    (5, 0, 0, 0.36),
    (6, 0, 0, 1),
    (7, 0, 0, 0.04),
]


def paper_example(switch: int = SWITCH) -> Environment:
    """Three loops from state 0. Two pay 0.25 a step until `switch` and 0.01 after it; the third always pays 0.18.

    The paper's actions a1, a2 and a3 are 0, 1 and 2. Its learners are told `mdp`: three sets, and known points.

    Parameters
    ----------
    switch : int, default 2_000_000
        The steps after which the adversary turns hostile.

    Returns
    -------
    Environment
        The model, with its sets and its adversary.

    Examples
    --------
    >>> from fastolrm.environments import paper_example
    >>> paper_example().adversarial_pairs
    [(1, 0), (4, 0)]
    """
    states, actions, successors, rewards = zip(*EDGES, strict=True)
    mdp = MDP.from_transitions(8, states, actions, successors, [1] * len(EDGES), rewards)
    sets = {(0, 0): Simplex([0, 5]), (1, 0): Simplex([2, 4]), (4, 0): Simplex([6, 7])}
    adversary = Schedule([(switch, {(1, 0): 2, (4, 0): 6}), (None, {(1, 0): 4, (4, 0): 7})])
    return Environment(mdp.with_uncertainty(sets), adversary=adversary)


def clairvoyant_total(steps: int = STEPS, switch: int = SWITCH) -> float:
    """What knowing the time of the switch would earn."""
    return BENIGN_GAIN * min(steps, switch) + MINIMAX_GAIN * max(steps - switch, 0)
