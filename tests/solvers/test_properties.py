"""Properties of random small games, against exact rational answers."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastolrm as fo
from fastolrm.solvers.linear import chain
from fastolrm.solvers.methods import strategy_iteration, sweeps, table
from tests.solvers import oracle

seeds = st.integers(0, 10**6)
CRITERIA = [("average", None), ("discounted", 0.9), ("discounted", 0.9999), ("reach", [0]), ("total", [0])]
criteria = pytest.mark.parametrize(("criterion", "argument"), CRITERIA)


def assert_within(values, expected, bound):
    np.testing.assert_allclose(values, expected, rtol=2e-16, atol=bound + 1e-30)


def check_against_oracle(model, optimistic, criterion, argument, minimize, method=oracle.game_value, **options):
    result, values = oracle.run(
        oracle.load(model), criterion, argument, optimistic=optimistic, minimize=minimize, **options
    )
    assert_within(values, oracle.truth(model, optimistic, criterion, argument, minimize, method), result.error_bound)
    attained = oracle.truth(*oracle.following(model, optimistic, result.policy), criterion, argument, minimize)
    assert_within(values, attained, result.error_bound)
    return result


@criteria
@settings(max_examples=15)
@given(seed=seeds, minimize=st.booleans())
def test_agrees_with_brute_force(criterion, argument, seed, minimize):
    game = oracle.random_game(seed, most_states=3, most_actions=2, sparse_rewards=seed % 2)
    assert check_against_oracle(*game, criterion, argument, minimize, oracle.brute_force).error_bound <= 1e-8


@criteria
@pytest.mark.parametrize("backend", ["numba", "reference"])
@settings(max_examples=25)
@given(seed=seeds, minimize=st.booleans())
def test_agrees_with_exact_strategy_iteration_on_leaky_games(criterion, argument, backend, seed, minimize):
    game = oracle.random_game(seed, most_states=6, leaky=True, sparse_rewards=seed % 2)
    check_against_oracle(*game, criterion, argument, minimize, backend=backend)


@criteria
@pytest.mark.parametrize("narrow", [True, False], ids=["lu", "krylov"])
@settings(max_examples=10)
@given(seed=seeds, minimize=st.booleans())
def test_the_methods_for_large_models_are_right_on_small_ones(criterion, argument, narrow, seed, minimize):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chain, "WORK_PER_LINK", -1 + 21 * narrow)  # only the reference reads these at run time
        patch.setattr(chain, "DENSE_WORK_UP_TO", 0)
        patch.setattr(sweeps, "BANDED_UP_TO", -1)
        patch.setattr(sweeps, "ALWAYS_BANDED_UP_TO", -1)
        game = oracle.random_game(seed, most_states=7, leaky=True)
        check_against_oracle(*game, criterion, argument, minimize, backend="reference")


@criteria
@settings(max_examples=10)
@given(seed=seeds, minimize=st.booleans())
def test_strategy_iteration_is_right_when_both_sides_move_at_once(criterion, argument, seed, minimize):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strategy_iteration, "TOGETHER_ABOVE", 0)
        patch.setattr(table, "IN_COMPONENTS", (table.POLICY_ITERATION._replace(rounds=0), *table.IN_COMPONENTS[1:]))
        game = oracle.random_game(seed, most_states=7, leaky=True, sparse_rewards=seed % 2)
        check_against_oracle(*game, criterion, argument, minimize, backend="reference")


@pytest.mark.parametrize(("seed", "minimize"), [(7384, False), (7647, False), (7978, False)])
def test_games_in_which_moving_at_once_walks_into_a_free_loop(seed, minimize):
    game = oracle.random_game(seed, most_states=7, leaky=seed % 2, sparse_rewards=True)
    check_against_oracle(*game, "total", [0], minimize)


@settings(max_examples=60)
@given(seed=seeds, minimize=st.booleans())
def test_total_reward_of_both_signs_is_right_or_refused(seed, minimize):
    try:
        check_against_oracle(*oracle.random_game(seed, rewards=(-100, 60)), "total", [0], minimize)
    except fo.ModelError as error:
        assert "ill-defined" in str(error)


@criteria
@settings(max_examples=15)
@given(seed=seeds)
def test_renaming_states_and_scaling_rewards(criterion, argument, seed):
    model, _ = oracle.random_game(seed)
    values = oracle.run(oracle.load(model), criterion, argument)[1]
    name = np.random.default_rng(seed).permutation(model["states"]).tolist()
    for scale in (1e-9, 1e9):
        pairs = [
            pair
            | {"state": name[pair["state"]], "next": [name[state] for state in pair["next"]]}
            | {"reward": np.multiply(pair["reward"], scale).tolist()}
            for pair in model["pairs"]
        ]
        renamed = [name[0]] if isinstance(argument, list) else argument
        scaled = oracle.run(oracle.load(model | {"pairs": pairs}), criterion, renamed)[1]
        assert_within(scaled[name] / (1 if criterion == "reach" else scale), values, 2e-8)


@criteria
@settings(max_examples=15)
@given(seed=seeds)
def test_worst_nominal_and_best_are_ordered_and_widen_with_the_radius(criterion, argument, seed):
    mdp = oracle.load(oracle.random_game(seed)[0])
    balls = [mdp.with_uncertainty(fo.L1Ball(radius, "listed")) for radius in (0.1, 0.6)]
    for models in ([mdp], balls):
        worst, best = ([oracle.run(m, criterion, argument, optimistic=way)[1] for m in models] for way in (False, True))
        ladder = np.array([*worst[::-1], oracle.run(mdp.without_uncertainty(), criterion, argument)[1], *best])
        assert (ladder[:-1] <= ladder[1:] + 2e-8).all()


@criteria
@settings(max_examples=15)
@given(seed=seeds)
def test_natures_choice_holds_the_agent_to_the_value(criterion, argument, seed):
    model, optimistic = oracle.random_game(seed)
    for pair in model["pairs"]:
        pair["reward"] = float(np.max(pair["reward"]))
    mdp = oracle.load(model)
    result, values = oracle.run(mdp, criterion, argument, optimistic=optimistic)
    fixed = fo.MDP.from_pairs(result.transitions, mdp.rewards, mdp.states, mdp.actions)
    assert_within(oracle.run(fixed, criterion, argument)[1], values, 3e-8)


@criteria
@settings(max_examples=15)
@given(seed=seeds, way=st.sampled_from(["worst", "best", "nominal"]), minimize=st.booleans())
def test_randomised_policies(criterion, argument, seed, way, minimize):
    model, _ = oracle.random_game(seed, most_states=4, most_actions=2, sparse_rewards=seed % 2)
    mdp, rng = oracle.load(model), np.random.default_rng(seed)
    table = np.zeros((mdp.n_states, 2))
    for state, count in enumerate(np.diff(mdp.state_start)):
        first = rng.choice([0, 0.25, 0.5]) if count == 2 else 1
        table[state] = first, 1 - first
    # A mixture of two sets is the set of the mixtures of their vertices.
    sign, rows = (
        -1 if minimize else 1,
        oracle.options(model | {"pairs": []}, [], absorbing=[0], reach=criterion == "reach"),
    )
    for state in set(mdp.states.tolist()) - {0 if criterion in ("reach", "total") else None}:
        mixtures = [([], [], 0)]
        for pair in (pair for pair in model["pairs"] if pair["state"] == state):
            weight = Fraction(table[state, pair["action"]])
            found = oracle.corners({k: v for k, v in pair.items() if k != "set" or way != "nominal"}, mdp.n_states)
            mixtures = [
                (to + more, p + [weight * mass for mass in q], r + weight * paid * (criterion != "reach"))
                for to, p, r in mixtures
                for more, q, paid in found
            ]
        rows[state] = [[row] for row in mixtures] if (way == "best") == (sign > 0) else [mixtures]
    expected = oracle.game_value(rows, oracle.exact(argument) if criterion == "discounted" else oracle.NEARLY_ONE)
    expected = (expected * (1 - oracle.NEARLY_ONE) if criterion in ("average", "reach") else expected).astype(float)
    named = {{"average": "until", "discounted": "discount", "reach": "reach", "total": "until"}[criterion]: argument}
    named |= {"missed": "free"} if criterion == "total" else {}
    result = fo.evaluate_policy(
        mdp, table, optimistic=way == "best", nominal=way == "nominal", minimize=minimize, **named
    )
    values = result.gain if criterion == "average" else result.value
    assert_within(values, np.where(expected > 1e35, np.inf, expected), result.error_bound)
