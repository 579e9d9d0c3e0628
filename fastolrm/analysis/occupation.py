"""The share of time that a policy spends in each state."""

import numpy as np
from scipy import sparse

from fastolrm.analysis.play import Nature, Play, start_distribution
from fastolrm.backends import get_backend
from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, States, StateValues
from fastolrm.model import MDP
from fastolrm.model.ragged import Array
from fastolrm.solvers import ConvergenceError
from fastolrm.solvers.arguments import checked_discount, checked_model
from fastolrm.solvers.bias import closed_classes
from fastolrm.solvers.evaluation import PolicyLike
from fastolrm.solvers.linear.visits import expected_visits

ACCURACY = 1e-10  # in total, over all states
FAINTEST_LEAK = 2.0**-900  # stands in for no discount in an elimination
FIRST_STEPS = 200  # enough for a chain that mixes well
MOST_WORK = 10**10  # transitions followed, on a chain that mixes badly and is too wide to eliminate
CHECK_EVERY = 10


@with_shared_text
def occupancy(
    mdp: MDP,
    policy: PolicyLike,
    start: States | StateValues | None = None,
    discount: float | None = None,
    *,
    nature: Nature = None,
    until: States | None = None,
    backend: BackendName | None = None,
) -> Array:
    """The share of time that a policy spends in each state.

    With a discount γ this is (1 − γ) Σ γᵗ P(state at step t); without one, it is the mean over a long run. Play that
    has ended stays in its last state.

    Parameters
    ----------
    {mdp}
    {policy}
        It must be the same at every step.
    {start}
    discount : float, optional
        At least 0 and below 1.
    {nature}
    {until}
    {backend}

    Returns
    -------
    ndarray, shape (n_states,)
        The shares, which sum to 1.

    Raises
    ------
    ValueError
        If an argument is out of range, or does not fit the model.
    ConvergenceError
        If the chain both takes very long to settle and is too well connected to be solved by elimination.

    Examples
    --------
    >>> import fastolrm as fo
    >>> weather = fo.MDP.from_dense([[[0.9, 0.1]], [[0.3, 0.7]]], [1, 0])
    >>> fo.occupancy(weather, [0, 0]).round(6)
    array([0.75, 0.25])
    """
    discount, chosen = None if discount is None else checked_discount(discount), get_backend(backend)
    play = Play(checked_model(mdp), policy, nature, until, None, discount, backend)
    shares = _Shares(play.chain(), start_distribution(play.model, start), discount)
    found = shares.by_steps(FIRST_STEPS)
    if found is None:
        leak = FAINTEST_LEAK if discount is None else 1 - discount
        visits = expected_visits((1 - leak) * shares.chain, leak, shares.starts, chosen)
        if visits is None:
            found = shares.by_steps(MOST_WORK // (shares.chain.nnz + mdp.n_states))
        else:
            found = leak * visits[0] if discount is not None else shares.long_run(leak * visits)
    if found is None:
        raise ConvergenceError("under this policy, play takes too long to settle for its occupancy to be found")
    return found / found.sum()


class _Shares:
    """A second start, spread at random over the closed classes, shows when the first has been forgotten."""

    def __init__(self, chain: sparse.csr_array, start: Array, discount: float | None) -> None:
        self.chain, self.discount = chain, discount
        self._forward = sparse.csr_array((chain + sparse.diags_array(1.0 * (np.diff(chain.indptr) == 0))).T)
        self.starts = start[None]
        if discount is None:
            self._classes = closed_classes(chain)
            other = np.random.default_rng(0).random(len(start)) * (self._classes >= 0)
            if self._classes.max() == 0:  # play gets there from any start, however long that takes
                start = 1.0 * (np.arange(len(start)) == other.argmax())
            self.starts = np.array([start, other / other.sum()])
        self._present = self.starts.T

    def by_steps(self, most: int) -> Array | None:
        """Follow the chain for at most so many more steps."""
        # Without a discount, staying put some of the time keeps a periodic chain from swinging.
        moving = 0.8 if self.discount is None else self.discount
        for step in range(1, most + 1):
            earlier = self._present
            rest = earlier if self.discount is None else self.starts.T
            self._present = moving * (self._forward @ earlier) + (1 - moving) * rest
            if step % CHECK_EVERY == 0 and np.abs(self._present - earlier).sum() <= ACCURACY * (1 - moving):
                found = self._present[:, 0] if self.discount is not None else self.long_run(self._present.T)
                if found is not None:
                    return found
        return None

    def long_run(self, shares: Array) -> Array | None:
        """The shares from the first start, if play has settled: in a class, both starts then give the same."""
        closed = self._classes >= 0
        classes, (first, second) = self._classes[closed], shares[:, closed]
        weights, found = np.bincount(classes, first), np.zeros(len(closed))
        within = second / np.bincount(classes, second)[classes]
        found[closed] = weights[classes] * within
        return found if np.abs(found - shares[0]).sum() <= ACCURACY else None
