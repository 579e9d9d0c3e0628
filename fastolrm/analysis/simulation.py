"""Sampled runs of a policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastolrm.analysis.play import Nature, Play, start_distribution
from fastolrm.backends import get_backend
from fastolrm.backends.shared.paths import Episodes, accumulate, advance
from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, Name, States, StateValues
from fastolrm.model import MDP
from fastolrm.model.inputs import checked_flag, whole_number
from fastolrm.model.names import Names, name_of, names_of
from fastolrm.model.ragged import Array
from fastolrm.solvers import StagedResult
from fastolrm.solvers.arguments import checked_discount
from fastolrm.solvers.evaluation import PolicyLike
from fastolrm.solvers.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_STEPS = 1000
MOST_RECORDED = 200_000_000  # steps of all episodes together, at 16 bytes each
MOST_EPISODES = 100_000_000
DRAWS_PER_CALL = 1 << 18


class _Naming(NamedTuple):
    """All that a table needs of a model, so that a simulation does not keep the model's arrays."""

    state_names: Names | None
    action_names: Names | None
    costs: bool


def _named(numbers: Array, names: Names | None) -> Array | list[Name]:
    return numbers if names is None else names_of(numbers, names)


@dataclass(frozen=True, repr=False)
class Simulation:
    """The episodes that `simulate` played. Its arrays hold the numbers of states and actions; `to_frame` has names.

    Attributes
    ----------
    returns : ndarray
        Per episode, the discounted sum of its rewards.
    lengths : ndarray of int
        Per episode, the steps that it played before it ended.
    paths : ndarray of int
        ``paths[episode, t]`` is the state after t steps. An episode that has ended stays in its last state.
    actions : ndarray of int
        ``actions[episode, t]`` is the action of step t, or -1 after the end.
    rewards : ndarray
        ``rewards[episode, t]`` is the reward of step t, or 0 after the end.

    Examples
    --------
    >>> import fastolrm as fo
    >>> swap = fo.MDP.from_dense([[[0, 1]], [[1, 0]]], [4, 0])
    >>> fo.simulate(swap, [0, 0], steps=3, episodes=2).returns
    array([8., 8.])
    """

    returns: Array
    lengths: Array
    paths: Array
    actions: Array
    rewards: Array
    _models: Sequence[_Naming]  # one, or one per step

    def to_frame(self) -> "pd.DataFrame":
        """The steps that were played, as a table by name. It is a log that `MDP.from_log` reads.

        Returns
        -------
        pandas.DataFrame
            One row per step, with the columns "episode", "step", "state", "action", "reward" and "next_state". For a
            model of costs, "cost" takes the place of "reward".

        Raises
        ------
        ValueError
            If the steps were not recorded.

        Examples
        --------
        >>> import fastolrm as fo
        >>> swap = fo.MDP.from_dense([[[0, 1]], [[1, 0]]], [4, 0]).with_names(["here", "there"], ["go"])
        >>> fo.simulate(swap, [0, 0], steps=2, episodes=1).to_frame()
           episode  step  state action  reward next_state
        0        0     0   here     go     4.0      there
        1        0     1  there     go     0.0       here
        """
        import pandas as pd

        if not len(self.paths):
            raise ValueError("the steps were not recorded: simulate with record=True, or read `returns` and `lengths`")
        episodes, steps = np.nonzero(np.arange(self.actions.shape[1]) < self.lengths[:, None])
        first, actions = self._models[0], self.actions[episodes, steps]
        if len({model.action_names for model in self._models}) == 1:
            action_column = _named(actions, first.action_names)
        else:  # each stage numbers the actions in its own way
            played = zip(actions, steps.tolist(), strict=True)
            action_column = [name_of(action, self._models[step].action_names) for action, step in played]
        return pd.DataFrame(
            {
                "episode": episodes,
                "step": steps,
                "state": _named(self.paths[episodes, steps], first.state_names),
                "action": action_column,
                "cost" if first.costs else "reward": self.rewards[episodes, steps],
                "next_state": _named(self.paths[episodes, steps + 1], first.state_names),
            }
        )

    def __repr__(self) -> str:
        n = len(self.returns)
        error = f" ± {self.returns.std(ddof=1) / np.sqrt(n):.2g} (standard error)" if n > 1 else ""
        return f"Simulation of {n:,} episodes, with a mean return of {self.returns.mean():.6g}{error}"


@with_shared_text
def simulate(
    mdp: MDP | Sequence[MDP],
    policy: PolicyLike,
    start: States | StateValues | None = None,
    steps: int | None = None,
    episodes: int = 1000,
    discount: float = 1,
    nature: Nature = None,
    seed: int | np.random.Generator | None = 0,
    *,
    until: States | None = None,
    record: bool = True,
    backend: BackendName | None = None,
) -> Simulation:
    """Play a policy many times. Each step pays the reward of the outcome that was drawn.

    Parameters
    ----------
    mdp : MDP or list of MDP
        The model, or one for each step.
    {policy}
        It may also be one of these per step.
    {start}
    steps : int, optional
        The most steps of an episode. The default is the horizon of a result that has one, or else 1,000. With fewer
        steps than its horizon, such a result plays its first stages.
    episodes : int, default 1000
        How many episodes to play.
    discount : float, default 1
        From 0 to 1. A return counts the reward of step t ``discount**t`` times.
    {nature}
    seed : int or numpy.random.Generator, default 0
        The source of the random draws. The same number gives the same episodes.
    {until}
    record : bool, default True
        With False only the returns and the lengths are kept, so the steps take no memory.
    {backend}

    Returns
    -------
    Simulation
        Each episode's return, length, states, actions and rewards.

    Raises
    ------
    ValueError
        If an argument does not fit the model, or more than 200 million steps would be recorded.

    Examples
    --------
    >>> import fastolrm as fo
    >>> swap = fo.MDP.from_dense([[[0, 1]], [[1, 0]]], [4, 0])
    >>> run = fo.simulate(swap, [0, 0], steps=3, episodes=1, discount=0.5)
    >>> run.paths.tolist(), run.returns
    ([[0, 1, 0, 1]], array([5.]))
    """
    steps = _default_steps(mdp, policy, nature) if steps is None else whole_number(steps, "steps")
    discount, n, bind = (
        checked_discount(discount, allow_one=True),
        whole_number(episodes, "episodes", 1, MOST_EPISODES),
        get_backend(backend).bind,
    )
    n_recorded = n * checked_flag(record, "record")
    if n_recorded * steps > MOST_RECORDED:
        raise ValueError(f"{n * steps:,} steps are past the limit of {MOST_RECORDED:,} to record; pass record=False")
    play, rng = Play(mdp, policy, nature, until, steps, discount, backend), np.random.default_rng(seed)
    states = rng.choice(play.model.n_states, n, p=start_distribution(play.model, start)).astype(np.int32)
    paths, actions = np.empty((n_recorded, steps + 1), np.int32), np.full((n_recorded, steps), -1, np.int32)
    paths[:, 0] = states[:n_recorded]
    run = Episodes(states, np.zeros(n), np.zeros(n, np.int64), paths, actions, np.zeros((n_recorded, steps)))
    playing, done = np.arange(n), 0
    with Progress("steps", steps) as progress:
        while done < steps and len(playing):
            if done == 0 or play.is_by_stage:
                table = play.steps(done)
                bind(accumulate)(table, cumulative := np.empty(len(table.probabilities)))
            count = 1 if play.is_by_stage else min(steps - done, 1 + DRAWS_PER_CALL // len(playing))
            uniforms = rng.random((count, len(playing)))
            playing = playing[: bind(advance)(table, cumulative, run, playing, uniforms, done, discount)]
            progress.show(done := done + count)
    if record and run.lengths.min() < steps:
        np.copyto(paths, states[:, None], where=np.arange(steps + 1) > run.lengths[:, None])
    namings = [_Naming(model.state_names, model.action_names, model.costs) for model in play.models]
    return Simulation(run.returns, run.lengths, paths, actions, run.rewards, namings)


def _default_steps(mdp: Any, policy: Any, nature: Any) -> int:
    if isinstance(mdp, list | tuple):
        return len(mdp)
    return next(
        (len(given.transitions) for given in (policy, nature) if isinstance(given, StagedResult)), DEFAULT_STEPS
    )
