"""An adversary's behaviour as data: a few distributions per pair, and when each is in force."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastolrm.environments.contest import Contest
from fastolrm.environments.membership import member
from fastolrm.environments.replies import chosen_for
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array, starts_from_lengths
from fastolrm.model.repeats import has_repeats
from fastolrm.solvers import evaluate_policy, solve_finite_horizon

NAMED_CHOICES = ("best", "worst", "nominal")


class Script(NamedTuple):
    """Phase i ends at time phase_ends[i] and uses choices[i % len(choices)]. After the last, the phases repeat."""

    choices: list[sparse.csr_array]  # each has a row per controlled pair
    phase_ends: list[int]
    by_visits: bool = False  # time is the pair's own visit count, and not the step
    salt: int = -1  # if not negative, it seeds a random choice for each pair in each round of the phases
    by_stage: bool = False  # time goes on to the horizon when an episode ends early


def chosen_rows(contest: Contest, choice: Any) -> sparse.csr_array:
    if choice in ("best", "worst"):
        return (contest.worst if choice == "worst" else contest.best).rows
    mdp = contest.playable.mdp
    nominal = contest.nominal[contest.controlled]
    if not isinstance(choice, Mapping) or not choice:
        return nominal
    pairs = contest.pair_indices(choice)
    if not (allowed := np.isin(pairs, contest.controlled)).all():
        raise mdp.error(pairs[allowed.argmin()], "a choice names this pair, but the adversary does not control it")
    rows = [member(mdp, pair, given) for pair, given in zip(pairs.tolist(), choice.values(), strict=True)]
    successors, masses = (np.concatenate(column) for column in zip(*rows, strict=True))
    starts = starts_from_lengths(np.array([len(row[0]) for row in rows]))
    named = sparse.csr_array((masses, successors, starts), shape=(len(rows), nominal.shape[1]))
    return _replaced(nominal, np.searchsorted(contest.controlled, pairs), named)


def random_rows(contest: Contest, random: np.random.Generator) -> sparse.csr_array:
    """The extreme points of the sets for one random objective."""
    layout = contest.true_model.layout()
    if has_repeats(layout):  # values of states cannot choose among outcomes with one successor, but rewards can
        return _random_outcomes(contest, layout, random)
    paid = layout.successor_rewards
    scale = 1.0 if paid is None else 1e6 * np.abs(paid).max()  # rewards per successor must not steer the choice
    sign = -1 if contest.mdp.costs else 1  # a seed picks the same members for costs as for their negatives
    return _reply_to(contest, sign * scale * random.random(contest.mdp.n_states))


def _random_outcomes(contest: Contest, layout: Layout, random: np.random.Generator) -> sparse.csr_array:
    objective = replace(
        layout,
        rewards=np.zeros(layout.n_pairs),
        successor_rewards=random.random(layout.n_transitions),
        unlisted_reward=0.5,
        costs=False,
    )
    return chosen_for(objective, random.random(layout.n_states), contest.nominal.shape[1])[contest.controlled_in_mdp]


def worst_rows(contest: Contest, policy: Array) -> list[sparse.csr_array]:
    """Nature's worst reply to policy[stage, state], for each stage of an episode."""
    model, horizon = contest.solved_model, contest.horizon
    if horizon is not None:
        stages = policy[np.arange(horizon) % len(policy)]
        staged: Any = evaluate_policy(model, stages, horizon=horizon, minimize=model.costs)
        return [_reply_to(contest, ahead) for ahead in staged.value[1:]]
    return [_replaced(contest.worst.rows, *contest.long_run_reply(policy[0]))]


def _reply_to(contest: Contest, values: Array) -> sparse.csr_array:
    model = contest.true_model
    reply = solve_finite_horizon(model, 1, terminal=values, minimize=model.costs)
    return contest.outcomes_in(reply)[contest.controlled_in_mdp]


def _replaced(matrix: sparse.csr_array, rows: Array, replacements: sparse.csr_array) -> sparse.csr_array:
    source = np.arange(matrix.shape[0])
    source[rows] = len(source) + np.arange(len(rows))
    return sparse.vstack([matrix, replacements], format="csr")[source]
