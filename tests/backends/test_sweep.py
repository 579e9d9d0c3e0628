"""The sweep kernels against their references, and both against linear programs."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import fastolrm as fo
from fastolrm.backends import get_backend
from fastolrm.backends.game import make_game, make_workspace
from fastolrm.backends.reference.ranking import rank_states
from fastolrm.backends.reference.sweep import chain_seidel, chain_sweep, freeze, sweep
from fastolrm.model import kinds
from fastolrm.sets.registry import REACHES_UNLISTED
from fastolrm.solvers.games import Arena, Task, game_of, pair_values
from fastolrm.solvers.methods.sweeps import Sweeps
from fastolrm.solvers.nature import best_replies, replies_matrix

SHAPES = [(1, 1), (4, 1), (6, 3), (12, 10), (30, 29), (30, 30), (60, 45), (9, 8), (20, 15), (20, 16)]
SETS = ["point", "l1-listed", "l1-all", "interval", "open-interval", "simplex", "vertices", "polytope", "mixed"]


def one_set(kind, p, rng):
    if kind.startswith("l1"):
        return fo.L1Ball(rng.choice([0, 0.2, 2 * p[0], 1.3, 2, 7]), kind[3:])
    if kind.endswith("interval"):
        return fo.Interval(p * rng.choice([0, 0.5, 1], len(p)), p + rng.choice([0, 0.05, 1], len(p)))
    if kind == "vertices":
        return fo.Vertices([p, p, *rng.dirichlet(np.ones(len(p)), 3)])
    if kind == "polytope":  # degenerate: several constraints meet at p, one comes twice, and some have an equality
        a = rng.integers(-3, 4, (6, len(p)))
        a[1] = a[0]
        equality = rng.integers(0, 2, (rng.integers(2), len(p)))
        return fo.Polytope(a, a @ p + rng.choice([0, 0, 0.3], 6), equality, equality @ p)
    return fo.Simplex() if kind == "simplex" else fo.L1Ball(0, "listed")


def random_model(kind, n, width, paid, rng):
    n_pairs = 2 * n if n < 30 else n + 2
    states = np.sort(np.arange(n_pairs) % max(n - 1, 1))  # the last state is terminal
    successors = np.sort([rng.permutation(n)[:width] for _ in states])
    p = rng.multinomial(40, np.ones(width) / width, n_pairs) / 40
    P = sparse.csr_array((p.ravel(), successors.ravel(), np.arange(0, p.size + 1, width)), (n_pairs, n))
    R = sparse.csr_array((rng.integers(-2, 3, p.size), P.indices, P.indptr), P.shape) if paid else rng.random(n_pairs)
    mdp = fo.MDP.from_pairs(P, R, states, np.arange(n_pairs))
    if kind == "point":
        return mdp
    mdp = fo.MDP(replace(mdp.layout(), unlisted_reward=0.5))
    names = rng.choice(SETS[:-1], n_pairs) if kind == "mixed" else np.full(n_pairs, kind)
    mdp = mdp.with_uncertainty({(s, a): one_set(names[a], p[a], rng) for a, s in enumerate(states)})
    is_open = names == "open-interval"
    radii = np.where(is_open, rng.choice([0, 0.1, 1], n_pairs), 0 if mdp.radii is None else mdp.radii)
    return fo.MDP(replace(mdp.layout(), kinds=np.where(is_open, kinds.INTERVAL_OPEN, mdp.kinds), radii=radii))


def program(mdp, pair):
    """The set of a pair as linprog's constraints on (p over all states, helper variables)."""
    n, row, kind = mdp.n_states, mdp.row(pair), mdp.kinds[pair]
    listed, nominal = np.eye(n)[mdp.successors[row]], mdp.probabilities[row]
    low, high = np.zeros(n), listed.sum(axis=0) + (kind in (kinds.L1_ALL, kinds.INTERVAL_OPEN))
    a_ub, b_ub, a_eq, b_eq = np.zeros((0, n)), [], np.ones((1, n)), [1]
    if kind == kinds.POINT:
        low = high = nominal @ listed
    elif kind <= kinds.L1_ALL:
        a_ub = np.block([[np.eye(n), -np.eye(n)], [-np.eye(n), -np.eye(n)], [np.zeros(n), np.ones(n)]])
        b_ub = [*(nominal @ listed), *(-nominal @ listed), mdp.radii[pair]]
    elif kind <= kinds.INTERVAL_OPEN:
        low[mdp.successors[row]], high[mdp.successors[row]] = mdp.lower[row], mdp.upper[row]
        a_ub, b_ub = 1 - listed.sum(axis=0, keepdims=True), [mdp.radii[pair] if kind == kinds.INTERVAL_OPEN else 0]
    elif kind == kinds.VERTICES:
        points = mdp.shape_block(pair).reshape(-1, len(listed)) @ listed
        a_eq, b_eq = np.block([[np.ones(n), np.zeros(len(points))], [np.eye(n), -points.T]]), [1, *np.zeros(n)]
    elif kind == kinds.POLYTOPE:
        block = mdp.shape_block(pair).reshape(-1, len(listed) + 1)
        a_ub, b_ub = block[:, :-1] @ listed, block[:, -1]
    width = max(a_ub.shape[1], a_eq.shape[1])
    a_ub, a_eq = (np.pad(a, ((0, 0), (0, width - a.shape[1]))) for a in (a_ub, a_eq))
    bounds = [*zip(low, high, strict=True), *[(0, None)] * (width - n)]
    return {"A_ub": a_ub, "b_ub": b_ub, "A_eq": a_eq, "b_eq": b_eq, "bounds": bounds}


def rewards_row(mdp, pair):
    mdp = mdp.layout()
    rewards = np.full(mdp.n_states, mdp.rewards[pair])
    if mdp.successor_rewards is not None and mdp.successor_rewards[mdp.row(pair)].any():
        rewards[:] = mdp.unlisted_reward or 0
        rewards[mdp.successors[mdp.row(pair)]] = mdp.successor_rewards[mdp.row(pair)]
    return rewards


@pytest.mark.parametrize("paid", [False, True], ids=["pair-rewards", "successor-rewards"])
@pytest.mark.parametrize("kind", SETS)
def test_sweeps_match_the_reference(kind, paid):
    rng = np.random.default_rng(SETS.index(kind))
    for n, width in SHAPES[: 5 if kind == "polytope" else None]:
        mdp = random_model(kind, n, width, paid, rng)
        game = game_of(mdp, rng.random(mdp.n_pairs) < 0.5)
        runs = [Sweeps(Task(Arena(game), get_backend(name)), 0.9, None) for name in ("numba", "reference")]
        values = rng.normal(size=n)
        # Cold, settled, drifting, full of ties, and flat: each sweep starts from the workspace of the one before.
        for step in (values, values, values + rng.normal(size=n) / 10, rng.integers(0, 3, n) * 1.0, np.zeros(n)):
            found, first = [], runs[0].chain
            for run in runs:
                bind, out, frozen = run.task.backend.bind, np.empty(n), np.empty(n)
                bind(rank_states)(step, run.work.ranking)
                bind(sweep)(game, run.work, step, 0.9, np.inf, out, run.policy, 0, n)
                bind(freeze)(game, run.work, step, 0.9, run.policy, run.chain, False, 0, n)
                bind(chain_sweep)(run.chain, step, 0.9, 0.5, 0.25, frozen, 0, n)
                np.testing.assert_allclose(frozen, step + 0.5 * (out - 0.25 - step), rtol=1e-12, atol=1e-12)
                in_place = step.copy()
                report = [bind(chain_seidel)(first, in_place, 0.9, 0.25, way) for way in (True, False)]
                found.append(np.concatenate([in_place, report, out, run.work.pair_values, step[run.work.ranking]]))
            np.testing.assert_allclose(*found, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("paid", [False, True], ids=["pair-rewards", "successor-rewards"])
@pytest.mark.parametrize("kind", SETS[:-1])
def test_values_and_choices_match_linear_programs(kind, paid, backend):
    rng = np.random.default_rng(100 + SETS.index(kind))
    for n, width in [(4, 1), (5, 3), (8, 7)]:
        mdp = random_model(kind, n, width, paid, rng)
        optimistic, values = rng.random(mdp.n_pairs) < 0.5, rng.integers(-3, 4, n) * 1.0
        game = game_of(mdp, optimistic)
        found = pair_values(game, values, get_backend(backend))
        chosen = replies_matrix(game, best_replies(Task(Arena(game), get_backend(backend)), values, 1.0)).toarray()
        for pair in range(mdp.n_pairs):
            constraints, worth = program(mdp, pair), rewards_row(mdp, pair) + values
            sign = -1 if optimistic[pair] else 1
            cost = np.pad(sign * worth, (0, len(constraints["bounds"]) - n))
            assert found[pair] == pytest.approx(sign * linprog(cost, **constraints).fun, abs=1e-9)
            assert chosen[pair] @ worth == pytest.approx(found[pair], abs=1e-12)
            for (low, high), mass in zip(constraints["bounds"], chosen[pair], strict=False):
                assert low - 1e-15 <= mass <= high + 1e-15
                assert mass == 0 or mass > 1e-9, "rounding dust would change the recurrent classes"
            constraints["bounds"][:n] = zip(chosen[pair], chosen[pair], strict=True)
            assert linprog(cost, **constraints).success


def test_skipping_pairs_changes_no_result():
    rng = np.random.default_rng(0)
    mdp = random_model("mixed", 12, 4, False, rng)
    game, bind, n = game_of(mdp), get_backend("numba").bind, mdp.n_states
    work, out, policy, values, rise = make_workspace(game), np.empty(n), np.zeros(n, np.int32), np.zeros(n), np.inf
    for _ in range(20):
        bind(rank_states)(values, work.ranking)
        bind(sweep)(game, work, values, 1.0, rise, out, policy, 0, n)
        exact = pair_values(game, values, get_backend("reference"))
        np.testing.assert_allclose(out[:-1], np.maximum.reduceat(exact, mdp.state_start[:-2]), rtol=1e-12)
        assert (work.pair_values >= exact - 1e-12).all()
        change = rng.normal(size=n) / 50
        values, rise = values + change, change.max()
    assert (work.pair_values > exact + 1e-6).any(), "nothing was skipped"


@pytest.mark.parametrize("kind", [kinds.POINT, kinds.L1_LISTED, kinds.L1_ALL, kinds.INTERVAL, kinds.INTERVAL_OPEN])
@pytest.mark.parametrize("paid", [False, True], ids=["pair-rewards", "successor-rewards"])
def test_rows_with_repeats_match_linear_programs(kind, paid, backend):
    rng, bind = np.random.default_rng(kind), get_backend(backend).bind
    for n, length in [(3, 3), (3, 7), (26, 25), (26, 26), (26, 40)]:
        successors, p = np.sort(rng.integers(n - 1, size=(n, length))), rng.dirichlet(np.ones(length), n)
        rewards, values = rng.normal(size=p.shape) * paid, np.append(rng.normal(size=n - 1), -9)
        game = make_game(
            state_start=np.arange(n + 1),
            row_start=np.arange(n + 1) * length,
            successors=successors.ravel(),
            probabilities=p.ravel(),
            rewards=np.zeros(n),
            set_kinds=np.full(n, kind),
            optimistic=np.zeros(n),
            successor_rewards=rewards.ravel() if paid else None,
            radii=np.full(n, 0.2),
            lower=p.ravel() / 2,
            upper=p.ravel() * 2,
        )
        room, policy, work = length + 2, np.zeros(n, np.int32), make_workspace(game)
        chain = Sweeps(Task(Arena(game), get_backend(backend)), 1.0, None).chain
        chain = chain._replace(
            start=np.arange(n, dtype=chain.start.dtype) * room,
            successors=np.zeros(n * room, chain.successors.dtype),
            probabilities=np.zeros(n * room),
        )
        out, frozen = np.empty((2, n))
        bind(rank_states)(values, work.ranking)
        bind(sweep)(game, work, values, 1.0, np.inf, out, policy, 0, n)
        bind(freeze)(game, work, values, 1.0, policy, chain, False, 0, n)
        bind(chain_sweep)(chain, values, 1.0, 1.0, 0.0, frozen, 0, n)
        np.testing.assert_allclose(frozen, out, atol=1e-12)
        # The variables are the mass added to each outcome and to the worst state, which no row lists; then that taken.
        worth = np.append(rewards[0] + values[successors[0]], -9)
        nominal, is_ball = np.append(p[0], 0), kind in (kinds.L1_LISTED, kinds.L1_ALL)
        added = np.append(np.ones(length) if is_ball else p[0], 0.2 * REACHES_UNLISTED[kind]) * (kind != kinds.POINT)
        caps = [(0, cap) for cap in (*added, *(nominal if is_ball else nominal / 2))]
        moved = np.repeat([1, -1], length + 1)
        best = linprog(moved * np.tile(worth, 2), [moved**2], [0.2 if is_ball else 2], [moved], [0], caps)
        assert out[0] == pytest.approx(nominal @ worth + best.fun, abs=1e-9)
