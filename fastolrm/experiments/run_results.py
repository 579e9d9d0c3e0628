"""What a run gives."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastolrm.model.inputs import checked_flag
from fastolrm.model.sealing import sealed

Floats = NDArray[np.float64]
ARRAYS = ("times", "reward_curve", "expected_regret_curve", "episode_curve", "return_curve", "_episodes")


@dataclass(frozen=True, eq=False)
class RunResult:
    """What `run` returns: totals, and thinned curves of them. It is a snapshot, and its arrays are read-only.

    With `costs`, every reward and return is a cost. A larger regret is worse either way.

    Attributes
    ----------
    times : ndarray of int
        The steps taken at each point of the curves, from 0 to all.
    reward_curve : ndarray
        The reward so far.
    minimax_rate, minimax_return : float or None
        The minimax reward per step and per episode, as in `Environment`. Gymnasium has no model, and so neither.
    flagged : dict
        The agent's step τ at which each (state, action) failed a check.
    costs : bool
    expected_regret_curve : ndarray or None
        `expected_regret` so far.
    episode_curve, return_curve : ndarray or None
        The number of episodes completed so far, and the sum of their returns. None in a result pickled by 0.1.0.

    Examples
    --------
    >>> import fastolrm as fo
    >>> result = fo.RunResult([0, 10], [0.0, 4.0], minimax_rate=0.5, flagged={})
    >>> result.steps, result.total_reward, result.regret
    (10, 4.0, 1.0)
    """

    times: NDArray[np.int64]
    reward_curve: Floats
    minimax_rate: float | None
    flagged: dict[tuple[Hashable, Hashable], int]
    costs: bool = False
    minimax_return: float | None = None
    expected_regret_curve: Floats | None = None
    episode_curve: NDArray[np.int64] | None = None
    return_curve: Floats | None = None
    _episodes: Floats | None = None  # two rows: the step at which each ended, and its return

    def __post_init__(self) -> None:
        arrays = {name: sealed(np.array(array)) for name in ARRAYS if (array := getattr(self, name)) is not None}
        vars(self).update(arrays, flagged=dict(self.flagged), costs=checked_flag(self.costs, "costs"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # pickling does not keep arrays read-only

    @property
    def steps(self) -> int:
        """The length of the run."""
        return int(self.times[-1])

    @property
    def total_reward(self) -> float:
        """The sum of all rewards."""
        return float(self.reward_curve[-1])

    @property
    def regret_curve(self) -> Floats | None:
        """`regret` at each of `times`."""
        if self.minimax_rate is not None:
            minimax, earned = self.times * self.minimax_rate, self.reward_curve
        elif self.minimax_return is not None and self.episode_curve is not None and self.return_curve is not None:
            minimax, earned = self.episode_curve * self.minimax_return, self.return_curve
        else:
            return None
        return earned - minimax if self.costs else minimax - earned

    @property
    def regret(self) -> float | None:
        """Steps × `minimax_rate`, less the reward. None in Gymnasium.

        With both restarts and a horizon, it is completed episodes × `minimax_return`, less their returns.
        """
        return None if (curve := self.regret_curve) is None else float(curve[-1])

    @property
    def expected_regret(self) -> float | None:
        """The sum of the gaps of the pairs played, which is regret without the luck of the draws. None in Gymnasium.

        A pair's gap is g* + h*(s) − Q*(s, a) or, with a horizon, V*[t](s) − Q*[t](s, a), when the adversary does its
        worst. It is also None if the horizon times the pairs exceeds 2**28.
        """
        return None if (curve := self.expected_regret_curve) is None else float(curve[-1])

    @property
    def episode_returns(self) -> Floats:
        """The sum of the rewards of each completed episode. Raises ValueError if there were over `max_episodes`."""
        return self._each_episode()[1]

    @property
    def episode_ends(self) -> NDArray[np.int64]:
        """The steps taken when each of those episodes ended."""
        return sealed(self._each_episode()[0].astype(np.int64))

    def _each_episode(self) -> Floats:
        if self._episodes is None:
            cause = "its episodes" if self.episode_curve is None else f"each of its {self.episode_curve[-1]:,} episodes"
            raise ValueError(f"the run did not keep {cause}; raise max_episodes, or use episode_curve and return_curve")
        return self._episodes

    def __repr__(self) -> str:
        n_episodes = 0 if self.episode_curve is None else self.episode_curve[-1]
        episodes = f", {n_episodes:,} episodes" if n_episodes else ""
        regret = "" if self.regret is None else f", regret {self.regret:,.6g}"
        total = f"{'cost' if self.costs else 'reward'} {self.total_reward:,.9g}"
        return f"<RunResult: {self.steps:,} steps{episodes}, {total}{regret}, {len(self.flagged)} flags>"
