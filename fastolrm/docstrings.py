"""Text that several docstrings share. A line such as `{tol}` in a docstring stands for the entry of that name."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

PLACEHOLDER = re.compile(r"^( *)\{(\w+)\}$", re.MULTILINE)
SHARED = {
    "mdp": """
        mdp : MDP
            The model, with its uncertainty sets.""",
    "mdp_or_stages": """
        mdp : MDP or list of MDP
            The model. With a horizon, a list may give each stage a model of its own. Their states are matched by
            name, and the order of the states and the labels are those of the first.""",
    "optimistic": """
        optimistic : bool or array_like of bool, default False
            By default nature picks from each set the distribution that is worst for the agent. With True it picks the
            best. To mix the two, give one bool per pair, a table ``[s, a]``, or a dict by (state, action).""",
    "minimize": """
        minimize : bool, optional
            Whether the agent wants the value low. By default it does for a model of costs; see `MDP.as_costs`.""",
    "minimize_probability": """
        minimize : bool, default False
            Find the lowest probability in place of the highest. A hostile nature then works to raise it.""",
    "tol": """
        tol : float, optional
            The largest absolute error allowed in any value. The default is 1e-8, scaled down if the rewards are
            smaller than 1, and widened only where the values are too large for float64 to hold them that closely.
            A `tol` that you give is never widened.""",
    "backend": """
        backend : {"numba", "reference"}, optional
            Compiled kernels, or plain Python. The default is the environment variable FASTOLRM_BACKEND, or "numba".""",
    "solver_errors": """
        ValueError
            If an argument is out of range, or does not fit the model.
        ConvergenceError
            If bounds within `tol` cannot be proved. Its `result` holds the bounds that could.""",
    "policy": """
        policy : Result, array_like or dict
            A solver's result, one action per state, a dict from states to actions, or a table ``[s, a]`` of
            probabilities.""",
    "start": """
        start : state, collection of states, or probabilities, optional
            Where play starts. Several states are equally likely. Probabilities are a dict by state, or one float per
            state. The default is the label "init", or else the first state.""",
    "nature": """
        nature : {"nominal", "worst", "best"} or Result, default "nominal"
            The distributions that play follows. "worst" and "best" are nature's reply to this policy: the one held in
            `policy`, if that is such a result for this model, and otherwise the one for the expected return. A result
            stands for the distributions that nature chose in it.""",
    "until": """
        until : label or states, optional
            Where play ends. If `policy` is a result, the default is where play ended there, such as at its targets.""",
    "terminal_states": """
        terminal : collection of int, or one bool per state, optional
            States where play ends. They have no actions and earn 0, whatever the other arguments hold for them.""",
    "optional_pairs": """
        states, actions : array_like of int, optional
            The state and the action of each row, where there is one row per pair.""",
    "columns": """
        columns : dict, optional
            The header of each column whose role cannot be told from its name, as in ``{"reward": "QALYs"}``.""",
    "known": """
        known : MDP
            What the learner is told: the states and actions, the rewards, and the set of each pair.""",
    "known_to_baseline": """
        known : MDP
            Gives the states, the actions and the reward range. Every pair is learnt, whatever its set.""",
    "delta": """
        delta : float, default 0.05
            The δ of the guarantees, between 0 and 1.""",
    "bounds": """
        bounds : {"paper", "tight"}, default "paper"
            "paper" is the published learner. "tight" keeps its guarantee, learns and notices a change far sooner,
            scales to large models, and takes a set that is a single point as known.""",
    "forgive": """
        forgive : bool, default False
            Try a flagged pair again after a wait that grows with each relapse, so that an attack that ends is not
            paid for for ever. The regret bound keeps its order.""",
    "baseline_options": """
        learn_rewards : bool, default True
            Ignore the given rewards, and learn them.
        use_supports : bool, default False
            Hope only for the successors that the sets of `known` allow.""",
    "learner_options": """
        seed : int, SeedSequence, Generator or None, default 0
            Drives the learner's own choices, such as between actions that tie.
        reward_range : (float, float), optional
            The least and the largest reward. By default [0, 1] if the given rewards lie in it, else their own range.
        backend : {"numba", "reference"}, optional
            Compiled kernels, or plain Python. The default is the environment variable FASTOLRM_BACKEND, or "numba".""",
    "learner_errors": """
        ValueError
            If an argument is out of range, or `known` is no MDP or has `PerState` sets.""",
    "model_error": """
        ModelError
            If the input is no valid model. The message names the cause, and the state and action at fault.""",
}


def with_shared_text(function: F) -> F:
    """Fill in the placeholders of a function's docstring."""
    if function.__doc__:  # python -OO leaves none
        function.__doc__ = PLACEHOLDER.sub(
            lambda line: textwrap.indent(inspect.cleandoc(SHARED[line[2]]), line[1]), function.__doc__
        )
    return function
