"""The constructors of `MDP` that take arrays of numbers."""

from typing import TYPE_CHECKING, Self

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import ArrayLike, Matrix, States
from fastolrm.model import build
from fastolrm.model.confidence import Bound
from fastolrm.model.counts import counts_layout
from fastolrm.model.layout import Layout
from fastolrm.model.outcomes import transitions_layout
from fastolrm.model.sealing import handed_over


class FromArrays:
    if TYPE_CHECKING:

        def __init__(self, layout: Layout) -> None: ...

    @classmethod
    @with_shared_text
    def from_dense(cls, P: ArrayLike, R: ArrayLike, *, terminal: States | None = None) -> Self:
        """A model from arrays by state and action.

        Parameters
        ----------
        P : array_like, shape (S, A, S)
            ``P[s, a, t]`` is the probability that action a leads from state s to state t. A row whose sum is within
            1e-5 of 1 is normalised.
        R : array_like, shape (S,), (S, A) or (S, A, S)
            The reward of each state, pair or transition. ``R[s, a] = -inf`` makes an action unavailable, but each state
            that is not terminal needs one that is available.
        {terminal_states}

        Returns
        -------
        MDP
            Each pair lists the successors whose probability is not 0.

        Raises
        ------
        {model_error}

        Examples
        --------
        >>> import fastolrm as fo
        >>> P = [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]]  # a machine is new or worn; run it or repair it
        >>> fo.MDP.from_dense(P, [[1, 0], [0.2, -1]])
        <MDP: 2 states, 4 pairs, 5 transitions>
        """
        return cls(handed_over(build.pairs_layout(*build.dense_rows(P, R), terminal)))

    @classmethod
    @with_shared_text
    def from_pairs(
        cls, P: Matrix, R: Matrix, states: ArrayLike, actions: ArrayLike, *, terminal: States | None = None
    ) -> Self:
        """A model from one row per (state, action) pair, in any order. A state with no rows is terminal.

        Parameters
        ----------
        P : array_like or sparse matrix, shape (rows, S)
            Each pair's distribution. A sparse row lists every successor that it stores, even with probability 0.
        R : array_like or sparse matrix, shape (rows,) or (rows, S)
            The reward of each pair or transition. -inf makes a pair unavailable.
        states, actions : array_like of int, shape (rows,)
            The state and the action of each row.
        {terminal_states}

        Returns
        -------
        MDP
            Its pairs are sorted by state, and then by action.

        Raises
        ------
        {model_error}

        Examples
        --------
        >>> import fastolrm as fo
        >>> from scipy import sparse
        >>> P = sparse.csr_array([[0.9, 0.1], [0, 1], [1, 0]])
        >>> fo.MDP.from_pairs(P, [1, 0.2, -1], states=[0, 1, 1], actions=[0, 0, 1])
        <MDP: 2 states, 3 pairs, 4 transitions>
        """
        return cls(handed_over(build.pairs_layout(P, R, states, actions, terminal)))

    @classmethod
    @with_shared_text
    def from_transitions(
        cls,
        n_states: int,
        states: ArrayLike,
        actions: ArrayLike,
        successors: ArrayLike,
        probabilities: ArrayLike,
        rewards: ArrayLike,
        *,
        terminal: States | None = None,
    ) -> Self:
        """A model from one item per transition, in any order. A state with no transitions is terminal.

        Parameters
        ----------
        n_states : int
            The number of states.
        states, actions, successors : array_like of int, shape (transitions,)
            Where each transition starts, under which action, and where it leads.
        probabilities, rewards : array_like, shape (transitions,)
            How likely it is, and what it pays.
        {terminal_states}

        Returns
        -------
        MDP
            Equal outcomes are merged. Outcomes that share a successor but pay differently stay apart, so that nature
            can move probability among them.

        Raises
        ------
        {model_error}

        Examples
        --------
        >>> import fastolrm as fo
        >>> fo.MDP.from_transitions(2, [0, 0], [0, 0], [0, 1], [0.75, 0.25], [0, 8]).expected_rewards
        array([2.])
        """
        layout = transitions_layout(n_states, states, actions, successors, probabilities, rewards, terminal)
        return cls(handed_over(layout))

    @classmethod
    @with_shared_text
    def from_counts(
        cls,
        counts: Matrix,
        R: Matrix,
        confidence: float = 0.95,
        support: Matrix | None = None,
        *,
        states: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        terminal: States | None = None,
        bound: Bound = "anytime",
    ) -> Self:
        """A model whose sets all hold the true distributions with probability `confidence`.

        Parameters
        ----------
        counts : array_like, shape (S, A, S)
            How often each transition was logged. With `states` and `actions`, one row per pair, dense or sparse.
        R : array_like
            The rewards, as in `from_dense` or `from_pairs`. They must be exact: the sets do not cover the error in a
            mean of logged rewards. `from_log` does.
        confidence : float, default 0.95
            The probability with which all the bounds hold together.
        support : array_like of bool, shaped like the counts, optional
            The successors that are possible. By default all are. It must be chosen without looking at the counts.
        {optional_pairs}
        {terminal_states}
            Every other state that can be reached needs a pair, if only with zero counts.
        bound : {"anytime", "fixed-size"}, default "anytime"
            The first holds however the number of draws of each pair came about. The second is tighter, and holds only
            if those numbers were fixed before any outcome was seen.

        Returns
        -------
        MDP
            Its sets are intervals around the observed frequencies.

        Raises
        ------
        {model_error}

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_counts([[[500, 500]], [[500, 500]]], [0, 1])
        >>> low, high = (fo.solve_average(mdp, optimistic=way).gain[0] for way in (False, True))
        >>> bool(0.4 < low < 0.5 < high < 0.6)
        True
        """
        return cls(handed_over(counts_layout(counts, R, confidence, support, states, actions, terminal, bound)))

    @classmethod
    @with_shared_text
    def from_intervals(
        cls,
        lower: Matrix,
        upper: Matrix,
        R: Matrix,
        *,
        states: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        terminal: States | None = None,
    ) -> Self:
        """A model whose pairs may follow any distribution p with lower ≤ p ≤ upper.

        Parameters
        ----------
        lower, upper : array_like, shape (S, A, S)
            The bounds on each probability. With `states` and `actions`, one row per pair, dense or sparse.
        R : array_like
            The rewards, as in `from_dense` or `from_pairs`.
        {optional_pairs}
        {terminal_states}

        Returns
        -------
        MDP
            Each nominal distribution lies the same share of the way from `lower` to `upper` at every successor.

        Raises
        ------
        {model_error}

        Examples
        --------
        >>> import fastolrm as fo
        >>> fo.MDP.from_intervals([[0.1, 0.5]], [[0.5, 0.9]], [1], states=[0], actions=[0]).probabilities
        array([0.3, 0.7])
        """
        return cls(handed_over(build.intervals_layout(lower, upper, R, states, actions, terminal)))
