"""A model to act in, how its episodes start and end, and who controls its uncertain pairs."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastolrm.environments.adversaries import Adversary, Member
from fastolrm.environments.contest import Contest
from fastolrm.environments.scripts import chosen_rows
from fastolrm.environments.telling import Told, checked_told, known_model
from fastolrm.model import MDP
from fastolrm.model.inputs import checked_flag, whole_number
from fastolrm.model.sealing import sealed
from fastolrm.solvers import AverageResult, StagedResult

Start = Hashable | Iterable[Hashable] | Mapping[Any, float]
Opponent = Adversary | Callable[[int, int, int, np.random.Generator], Member]


class Environment:
    """A model to act in. A pair follows its nominal distribution, unless the adversary picks from its set.

    An environment is immutable and holds no state of a run, so it can be reused and pickled. It solves its model when
    that is first needed, and keeps the solution.

    Parameters
    ----------
    mdp : MDP
        The true transitions, and the sets that an adversary may choose from.
    start : state, collection of states, label, or probabilities, optional
        Where each episode starts. The states of a collection or a label are equally likely. Probabilities are a dict
        by state or a vector of floats. The default is the first state or, with `restart`, the label "init" if the
        model has it.
    horizon : int, optional
        The steps in an episode. With `restart`, the most that one may take.
    adversary : Adversary or callable, optional
        A built-in one, or a function (step, state, action, random) → member of the pair's set, where `step` counts
        from 0 and `random` is a seeded NumPy generator. Such a function may have the attributes `pairs`,
        `start(agent)`, called before each run, and `observe(state, action, reward, next_state)`, called after each
        step.
    restart : bool, default False
        Whether reaching a terminal state starts the next episode at once, as in Gymnasium. States with the label
        "terminated" then count as terminal too. Otherwise a terminal state stays put and pays 0.

    Raises
    ------
    ValueError
        If the adversary controls no pair or chooses outside a set; or, with `restart`, if an episode could start in a
        terminal state or none could end.

    Examples
    --------
    >>> import fastolrm as fo
    >>> walk = fo.MDP.from_transitions(3, [0, 1], [0, 0], [1, 2], [1, 1], [0, 3])  # state 2 is terminal
    >>> env = fo.Environment(walk, start={0: 0.5, 1: 0.5}, restart=True)
    >>> round(env.minimax_rate, 6)  # 3 in 1.5 steps
    2.0
    """

    def __init__(
        self,
        mdp: MDP,
        start: Start | None = None,
        horizon: int | None = None,
        adversary: Opponent | None = None,
        restart: bool = False,
    ) -> None:
        if isinstance(adversary, type) or not (
            adversary is None or isinstance(adversary, Adversary) or callable(adversary)
        ):
            raise ValueError(
                f"the adversary must be a built-in one, such as WorstReply(), or a function, not {adversary!r}"
            )
        horizon = None if horizon is None else whole_number(horizon, "horizon", least=1)
        pairs = () if adversary is None else getattr(adversary, "pairs", None)
        self._contest = contest = Contest(mdp, start, horizon, checked_flag(restart, "restart"), pairs)
        self._adversary = adversary
        if adversary is not None and not len(contest.controlled):
            raise ValueError("the adversary controls no pair: give the model sets with `with_uncertainty`")
        if isinstance(adversary, Adversary):
            for choice in adversary.choices():
                if not isinstance(choice, str):
                    chosen_rows(contest, choice)  # refuses a bad choice now, and not in a run

    @property
    def mdp(self) -> MDP:
        """The model, with all its sets."""
        return self._contest.mdp

    @property
    def start(self) -> int | NDArray[np.float64]:
        """The state in which episodes start or, if that is random, a read-only probability per state.

        A state is given by its number, or by its name where names are whole numbers.
        """
        states = np.flatnonzero(self._contest.start)
        return self._contest.playable.told_states[states[0]] if len(states) == 1 else sealed(self._contest.start)

    @property
    def horizon(self) -> int | None:
        """The length of an episode, or with `restart` its time limit. None if there is none."""
        return self._contest.horizon

    @property
    def restart(self) -> bool:
        """Whether a terminal state starts the next episode at once."""
        return self._contest.restart

    @property
    def adversary(self) -> Opponent | None:
        """Who picks from the sets, or None."""
        return self._adversary

    @property
    def adversarial_pairs(self) -> list[tuple[Hashable, Hashable]]:
        """The (state, action) pairs that the adversary controls, by name."""
        return [self._contest.playable.name(pair) for pair in self._contest.controlled.tolist()]

    @property
    def true_model(self) -> MDP:
        """Sets at the adversary's pairs, and the true distribution at the others."""
        return self._contest.true_model

    def known(self, told: Told = "rewards") -> MDP:
        """The model to give a learner. It always has the actions, the terminal states and the adversary's sets.

        Parameters
        ----------
        told : {"nothing", "rewards", "supports", "everything"}, default "rewards"
            With "rewards", every other pair may lead anywhere. "supports" adds the successors that each can have, but
            not their probabilities. "everything" is `mdp` itself. With "nothing" the rewards are placeholders, to be
            learnt within the model's attribute `reward_range`.

        Returns
        -------
        MDP
            A `RewardlessMDP` if nothing is told.

        Examples
        --------
        >>> import fastolrm as fo
        >>> env = fo.Environment(fo.MDP.from_dense([[[0.9, 0.1]], [[1, 0]]], [2, 5]))
        >>> env.known("supports").probabilities, env.known("nothing").reward_range
        (array([0.5, 0.5, 1. ]), (2.0, 5.0))
        """
        if checked_told(told) == "everything":
            return self.mdp
        return known_model(self.true_model, self._contest.controlled_in_mdp, told)

    @property
    def minimax(self) -> AverageResult | StagedResult:
        """The solution of `true_model` when the adversary does its worst.

        With `restart` and no horizon, it is that of the restarted model. Its `q` and `transitions` then have a further
        pair for each state that has no actions.
        """
        return self._contest.worst.result

    @property
    def maximax(self) -> AverageResult | StagedResult:
        """The solution when the adversary helps."""
        return self._contest.best.result

    @property
    def minimax_rate(self) -> float | None:
        """The minimax reward or cost per step: the gain, or an episode's value over the horizon; a mean over starts.

        It is None with both `restart` and a horizon, where episodes differ in length and regret is per episode.
        """
        return self._contest.yardstick()[0]

    @property
    def minimax_return(self) -> float | None:
        """The minimax reward or cost of an episode, as a mean over starts. None without a horizon."""
        return None if self.horizon is None else self._contest.yardstick()[1]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.mdp, self.start, self.horizon, self.adversary, self.restart)

    def __repr__(self) -> str:
        if self.horizon is None:
            kind = "episodes that restart" if self.restart else "continuing"
        else:
            kind = f"episodes of {'at most ' * self.restart}{self.horizon:,} steps"
        n_controlled = len(self._contest.controlled)
        return f"<Environment: {self.mdp.n_states:,} states, {kind}, {n_controlled:,} adversarial pairs>"
