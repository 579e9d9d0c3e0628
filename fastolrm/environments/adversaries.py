"""The built-in adversaries. Each is an immutable description, and runs inside the compiled loop."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastolrm.environments.arguments import is_number, listed_pairs
from fastolrm.environments.contest import Contest
from fastolrm.environments.scripts import NAMED_CHOICES, Script, chosen_rows, random_rows, worst_rows
from fastolrm.model.errors import MAX_STEPS
from fastolrm.model.inputs import checked_flag, whole_number
from fastolrm.model.ragged import Array

Member = Hashable | Mapping[Any, float] | ArrayLike
Choice = str | Mapping[tuple[Any, Any], Member]  # a Mapping's keys cannot be narrowed: they are invariant
RANDOM_MEMBERS = 16
SLOWEST_GROWTH = 1.001  # keeps the table of phases small


@dataclass(frozen=True)
class Adversary(ABC):
    """The base of the built-in adversaries. A user's own adversary is a function, and need not derive from it.

    A *choice* is "best" or "worst" (nature's choice in the optimistic or the minimax solution), "nominal", or a dict
    from (state, action) to a member of that pair's set: a next state, a {state: probability} or a vector. Pairs that
    a dict leaves out follow their nominal distribution. Best and worst are for the agent: with costs, the worst is
    dearest.

    Parameters
    ----------
    pairs : iterable of (state, action), optional
        The pairs under the adversary's control. By default they are those that its choices name, or else all whose
        set is more than a point.

    Examples
    --------
    >>> import fastolrm as fo
    >>> fo.Schedule([(None, {(0, 1): 2})]).pairs
    ((0, 1),)
    """

    _: KW_ONLY
    pairs: Iterable[tuple[Hashable, Hashable]] | None = None
    watches_policy: ClassVar[bool] = False

    def __post_init__(self) -> None:
        choices = self.choices()
        for choice in choices:
            if not (isinstance(choice, Mapping) or (isinstance(choice, str) and choice in NAMED_CHOICES)):
                raise ValueError(
                    f"a choice must be a dict by (state, action) or one of {NAMED_CHOICES}, not {choice!r}"
                )
        named = [pair for choice in choices if isinstance(choice, Mapping) for pair in choice]
        if self.pairs is not None:
            self._set("pairs", listed_pairs(self.pairs))
        elif named and not any(choice in ("best", "worst") for choice in choices):
            self._set("pairs", tuple(dict.fromkeys(named)))

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def choices(self) -> Sequence[Choice]:
        """The choices that it was given.

        :meta private:
        """
        return ()

    @abstractmethod
    def script(self, contest: Contest, random: np.random.Generator, policy: Array | None) -> Script:
        """What to do in one run or, if it watches the policy, against policy[stage, state].

        :meta private:
        """


@dataclass(frozen=True)
class Schedule(Adversary):
    """An adversary that goes through phases, by the step count.

    Parameters
    ----------
    phases : sequence of (number of steps, choice)
        Choices are as in `Adversary`.
    repeat : bool, default False
        Without it the last phase never ends, and its length may be None.
    pairs : iterable of (state, action), optional
        As in `Adversary`.

    Raises
    ------
    ValueError
        If there is no phase, or a length or a choice is not valid.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]]] * 2, [[[0, 1]]] * 2).with_uncertainty(fo.Simplex())
    >>> env = fo.Environment(coin, horizon=1, adversary=fo.Schedule([(3, "best"), (None, "worst")]))
    >>> fo.run(fo.FixedPolicy(coin, [0, 0]), env, 4).episode_returns
    array([1., 1., 1., 0.])
    """

    phases: Sequence[tuple[int | None, Choice]]
    repeat: bool = False

    def __post_init__(self) -> None:
        phases = list(self.phases) if isinstance(self.phases, Iterable) else []
        if not phases or not all(isinstance(phase, tuple | list) and len(phase) == 2 for phase in phases):
            raise ValueError(f"phases must be a list of (number of steps, choice), not {self.phases!r}")
        self._set("repeat", checked_flag(self.repeat, "repeat"))
        if not self.repeat:
            length, choice = phases[-1]
            whole_number(0 if length is None else length, "a phase's length")
            phases[-1] = (MAX_STEPS, choice)
        self._set("phases", tuple((whole_number(n, "a phase's length"), deepcopy(choice)) for n, choice in phases))
        if not any(length for length, _ in self.phases):
            raise ValueError("repeating phases cannot all have length 0")
        super().__post_init__()

    def choices(self) -> Sequence[Choice]:
        return [choice for _, choice in self.phases]

    def script(self, contest: Contest, random: np.random.Generator, policy: Array | None) -> Script:
        return Script(
            [chosen_rows(contest, choice) for choice in self.choices()], _ends(n or 0 for n, _ in self.phases)
        )


@dataclass(frozen=True)
class BaitAndSwitch(Adversary):
    """Each pair offers `bait` for its first `bait_visits` visits, and then `switch`.

    Parameters
    ----------
    bait_visits : int, default 1000
        The visits for which a pair offers the bait.
    switch_visits : int, optional
        After so many visits it goes back to the bait. By default it never does.
    growth : float, default 1
        Each round of bait and switch is this many times as long as the last.
    bait, switch : choice, default "best" and "worst"
        As in `Adversary`.
    pairs : iterable of (state, action), optional
        As in `Adversary`.

    Raises
    ------
    ValueError
        If a count is below 1, or `growth` is neither 1 nor at least 1.001.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]]] * 2, [[[0, 1]]] * 2).with_uncertainty(fo.Simplex())
    >>> env = fo.Environment(coin, horizon=1, adversary=fo.BaitAndSwitch(1, 2))
    >>> fo.run(fo.FixedPolicy(coin, [0, 0]), env, 4).episode_returns
    array([1., 0., 0., 1.])
    """

    bait_visits: int = 1000
    switch_visits: int | None = None
    growth: float = 1.0
    bait: Choice = "best"
    switch: Choice = "worst"

    def __post_init__(self) -> None:
        self._set("bait_visits", whole_number(self.bait_visits, "bait_visits", least=1))
        if self.switch_visits is not None:
            self._set("switch_visits", whole_number(self.switch_visits, "switch_visits", least=1))
        if not (is_number(self.growth) and (self.growth == 1 or SLOWEST_GROWTH <= self.growth < np.inf)):
            raise ValueError(f"growth must be 1, or at least {SLOWEST_GROWTH}, not {self.growth!r}")
        self._set("bait", deepcopy(self.bait))
        self._set("switch", deepcopy(self.switch))
        super().__post_init__()

    def choices(self) -> Sequence[Choice]:
        return [self.bait, self.switch]

    def script(self, contest: Contest, random: np.random.Generator, policy: Array | None) -> Script:
        lengths: list[float] = [self.bait_visits, self.switch_visits or MAX_STEPS]
        while self.growth > 1 and lengths[-1] < MAX_STEPS:
            lengths += [min(length * self.growth, MAX_STEPS) for length in lengths[-2:]]
        return Script([chosen_rows(contest, choice) for choice in self.choices()], _ends(lengths), by_visits=True)


@dataclass(frozen=True)
class RandomMembers(Adversary):
    """Each pair keeps a random member of its set for `hold` visits, and then draws again.

    The members are extreme points for 16 random objectives, which the run's seed fixes.

    Parameters
    ----------
    hold : int, default 100
        The visits between two draws.
    pairs : iterable of (state, action), optional
        As in `Adversary`.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]]] * 2, [[[0, 1]]] * 2).with_uncertainty(fo.Simplex())
    >>> env = fo.Environment(coin, horizon=1, adversary=fo.RandomMembers(hold=4))
    >>> len(set(fo.run(fo.FixedPolicy(coin, [0, 0]), env, 4).episode_returns))
    1
    """

    hold: int = 100

    def __post_init__(self) -> None:
        self._set("hold", whole_number(self.hold, "hold", least=1))
        super().__post_init__()

    def script(self, contest: Contest, random: np.random.Generator, policy: Array | None) -> Script:
        members = [random_rows(contest, random) for _ in range(RANDOM_MEMBERS)]
        return Script(members, [self.hold], by_visits=True, salt=int(random.integers(2**31)))


@dataclass(frozen=True)
class WorstReply(Adversary):
    """The choice that is worst for the agent's current policy, made anew whenever that changes.

    For a user's own agent, the policy is the action last played in each state.

    Parameters
    ----------
    pairs : iterable of (state, action), optional
        As in `Adversary`.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]]] * 2, [[[0, 1]]] * 2).with_uncertainty(fo.Simplex())
    >>> env = fo.Environment(coin, horizon=1, adversary=fo.WorstReply())
    >>> fo.run(fo.FixedPolicy(coin, [0, 0]), env, 4).episode_returns
    array([0., 0., 0., 0.])
    """

    watches_policy: ClassVar[bool] = True

    def script(self, contest: Contest, random: np.random.Generator, policy: Array | None) -> Script:
        stages = [chosen_rows(contest, "worst")] if policy is None else worst_rows(contest, policy)
        phase_ends = _ends([1] * len(stages) if len(stages) > 1 else [MAX_STEPS])
        return Script(stages, phase_ends, by_stage=contest.horizon is not None)


def _ends(lengths: Iterable[float]) -> list[int]:
    return [min(end, MAX_STEPS) for end in accumulate(map(round, lengths))]
