"""The Markov chain that a policy and a choice of nature make, stage by stage."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from fastolrm.backends.shared.paths import Steps
from fastolrm.model import MDP, Layout
from fastolrm.model.distributions import SUM_TOLERANCE
from fastolrm.model.policies import find_pairs
from fastolrm.model.ragged import Array, owners, starts_from_lengths, take_rows
from fastolrm.solvers import AverageResult, Result, StagedResult
from fastolrm.solvers.arguments import checked_stages, state_mask, state_vector
from fastolrm.solvers.criteria.average import Average
from fastolrm.solvers.criteria.criterion import Criterion
from fastolrm.solvers.criteria.discounted import Discounted
from fastolrm.solvers.criteria.finite_horizon import FiniteHorizon
from fastolrm.solvers.evaluation import evaluate
from fastolrm.solvers.games import game_of, is_task_of
from fastolrm.solvers.nature import nominal_replies
from fastolrm.solvers.policies import checked_policy
from fastolrm.solvers.results import Origin, origin_of, policy_of

Nature: TypeAlias = Literal["nominal", "worst", "best"] | Result | None
NATURES = "nominal", "worst", "best"


class Play:
    """`horizon` is None for play without end. `discount` tells nature what is worst."""

    def __init__(
        self, mdp: Any, policy: Any, nature: Any, until: Any, horizon: int | None, discount: float | None, backend: Any
    ) -> None:
        models = checked_stages(mdp, horizon)
        self.models = [model.layout() for model in models]
        self.model = self.models[0]
        own = origin_of(policy) if isinstance(policy, Result) else None
        given = policy if own is None else policy_of(policy, self.models)
        if own is not None and given.is_by_stage and horizon is not None:  # play may stop early
            given = given._replace(numbers=given.numbers[:horizon])
        self._policy = checked_policy(self.models, given, horizon)
        self.ends = state_mask(self.model, [] if until is None else until, "until")
        if until is None and own is not None and own.solution.ends is not None:
            self.ends = own.solution.ends
        self.is_by_stage = self._policy.is_by_stage or len(models) > 1
        if not (nature is None or isinstance(nature, Result) or (isinstance(nature, str) and nature in NATURES)):
            raise ValueError(f'nature must be "nominal", "worst", "best" or a solver\'s result, not {nature!r:.60}')
        if nature in NATURES[1:] and any(model.kinds.any() for model in self.models):
            helps = nature == "best"
            if until is None and own is not None and _holds_choice(own, models, helps, discount):
                nature = policy
            else:
                criterion = self._criterion(policy, horizon, discount)
                minimize = None if own is None else policy.direction(criterion.uses_rewards)
                nature = evaluate(criterion, models, self._policy, helps, minimize, backend=backend, ends=self.ends)
        self._nature = origin_of(nature) if isinstance(nature, Result) else None
        if isinstance(nature, StagedResult):
            stops_early = nature is policy and horizon is not None and horizon < len(nature.transitions)
            if len(nature.transitions) != horizon and not stops_early:
                raise ValueError(f"nature's result is for {len(nature.transitions):,} steps; play must be as long")
            self.is_by_stage = True

    def _criterion(self, policy: Any, horizon: int | None, discount: float | None) -> Criterion:
        if discount is not None and discount < 1 and not self.is_by_stage:
            return Discounted(discount)
        if horizon is None or (isinstance(policy, AverageResult) and not self.is_by_stage):
            return Average()
        return FiniteHorizon(horizon, None, 1.0 if discount is None else discount)

    def steps(self, stage: int = 0) -> Steps:
        model = self.models[min(stage, len(self.models) - 1)]
        weights = self._policy.weights(model, stage)
        pairs = np.flatnonzero((weights > 0) & ~self.ends[model.states])
        row_start, entries = take_rows(model.row_start, pairs)
        game = game_of(model, folds_rewards=False)
        replies = nominal_replies(game)
        own_entries, own_pairs = entries, pairs
        if self._nature is not None:
            own_pairs, own_entries = _same_rows(model, pairs, entries, self._nature.task(stage).model)
            replies = self._nature.replies(stage)
        paid = game.successor_rewards[entries] if len(game.successor_rewards) else np.zeros(len(entries))
        # Each row gets one more outcome, for what nature moves to a state that the row does not list.
        ends = row_start[1:]
        masses = np.insert(replies.listed[own_entries], ends, replies.outside_mass[own_pairs])
        successors = np.insert(model.successors[entries], ends, replies.outside_state[own_pairs])
        pairs, kept = pairs[owners(row_start + np.arange(len(row_start)))], masses > 0
        pairs, paid = pairs[kept], np.insert(paid, ends, 0)[kept]
        start = starts_from_lengths(np.bincount(model.states[pairs], minlength=model.n_states))
        return Steps(
            start, masses[kept] * weights[pairs], successors[kept], model.actions[pairs], game.rewards[pairs] + paid
        )

    def chain(self) -> sparse.csr_array:
        """A state in which play ends has an empty row."""
        steps, n = self.steps(), self.model.n_states
        chain = sparse.csr_array((steps.probabilities, steps.successors, steps.start), (n, n))
        chain.sum_duplicates()
        return chain


def _holds_choice(origin: Origin, models: list[MDP], helps: bool, discount: float | None) -> bool:
    """Whether a result already holds the choice of nature that is asked for."""
    is_same = len(origin.whole) == len(models) and all(
        is_task_of(task, model) and (task.arena.game.optimistic == helps).all()
        for task, model in zip(origin.whole, models, strict=True)
    )
    return is_same and discount in (None, 1, origin.solution.discount)


def _same_rows(model: Layout, pairs: Array, entries: Array, other: Layout) -> tuple[Array, Array]:
    """The same pairs and entries in the model that nature's result is for."""
    found, exists = find_pairs(other, model.states[pairs], model.actions[pairs])
    if not exists.all():
        raise ValueError(str(model.error(pairs[exists.argmin()], "the policy plays it, but nature's result lacks it")))
    own = take_rows(other.row_start, found)[1]
    if other.n_states != model.n_states or not np.array_equal(other.successors[own], model.successors[entries]):
        raise ValueError("nature's result is for a model with other transitions; pass the model that it was solved on")
    return found, own


def start_distribution(model: Layout, start: Any) -> Array:
    """From states, which are then equally likely, or from probabilities."""
    if start is None:
        start = model.labels["init"] if len(model.labels.get("init", ())) else np.arange(model.n_states) == 0
    is_numbers = isinstance(start, list | np.ndarray) and any(
        isinstance(item, float | np.floating) for item in start[:2]
    )
    if not (is_numbers or isinstance(start, Mapping) or getattr(getattr(start, "dtype", None), "kind", "") == "f"):
        mask = state_mask(model, start, "start")
        if not mask.any():
            raise ValueError("start holds no state")
        return mask / mask.sum()
    chances = state_vector(start, model, "start")
    if chances.min() < 0 or abs(chances.sum() - 1) > SUM_TOLERANCE:
        raise ValueError(f"start's probabilities must be at least 0 and sum to 1, not to {chances.sum():.10g}")
    return chances / chances.sum()
