"""Nature's choice in one ball, on both back ends, held to the very error that the proofs allow for."""

import os
from fractions import Fraction

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.backends import get_backend
from fastolrm.backends.game import EPS, make_workspace
from fastolrm.backends.reference.rows import choose
from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.backends.shared.sets import choice_rounding, mass_error
from fastolrm.model import Layout
from fastolrm.sets.registry import KINDS
from fastolrm.sets.wasserstein import LEAST_COORDINATE
from fastolrm.solvers.games import Arena, game_of, pair_values
from tests.sets.duals import least_value

N_CASES = int(os.environ.get("FASTOLRM_SET_CASES", 40))
BACKENDS = "reference", "numba"
BALLS = {
    "kl": lambda radius, _: fo.KLBall(radius),
    "chi-square": lambda radius, _: fo.ChiSquareBall(radius),
    "likelihood": lambda radius, _: fo.LikelihoodBall(radius, "listed"),
    "weighted": lambda radius, block: fo.L1Ball(radius, "listed", block[0]),
    "wasserstein": lambda radius, block: fo.WassersteinBall(radius, block.T),
}


def one_pair(nominal, ball):
    n, zero = len(nominal), np.zeros(1, int)
    row = {"row_start": np.array([0, n]), "successors": np.arange(n), "probabilities": np.array(nominal)}
    return game_of(
        fo.MDP(Layout(n_states=n, states=zero, actions=zero, rewards=zero, kinds=zero, **row)).with_uncertainty(ball)
    )


def chosen(game, major, minor, backend):
    work, n = make_workspace(game), len(major)
    work.scratch[:] = np.nan
    work.scratch[MAJOR, :n], work.scratch[MINOR, :n] = major, minor
    get_backend(backend).bind(choose)(game, work, 0, n)
    return work.scratch[CHOSEN, :n]


def edge_case(name, seed):
    random = np.random.default_rng(seed)
    n = random.choice([1, 2, 2, 3, 3, 5, 8, 9, 16, 20])

    def one_of(*options):
        return options[random.integers(len(options))]

    rare = 10.0 ** -random.integers(0, one_of(4, 30, 120), n)
    nominal = random.random(n) * one_of(1, 1, rare, (random.random(n) < 0.6) | (np.arange(n) == 0))
    normal = random.normal(size=n)
    spike = normal + one_of(-1e12, 1e12) * (random.random(n) < 0.3)
    keys = one_of(
        normal, normal, normal.round(), spike, 1e12 + normal, normal * rare[::-1], normal * 1e-150, normal * 1e140
    )
    radius = one_of(
        0.05, random.random(), 3 * random.random(), 10 ** random.uniform(-40, 0), 10 ** random.uniform(0, 4), 0.0, 1e200
    )
    block = None
    if name == "weighted":
        block = one_of(random.random(n), random.integers(0, 3, n), 10 ** random.uniform(-8, 8, n))[None] * 1.0
    elif name == "wasserstein":
        block = (
            one_of(
                random.random((3, n)),
                random.integers(0, 3, (2, n)),
                normal[None] ** 2,
                np.sort(rare).clip(min=LEAST_COORDINATE)[None],
                np.arange(n)[None] // 2,
            )
            * 1.0
        )
    return nominal / nominal.sum(), keys, radius, block


@pytest.mark.parametrize("name", BALLS)
def test_each_choice_is_as_near_to_the_dual_as_the_proofs_assume(name):
    for seed in range(N_CASES):
        nominal, keys, radius, block = edge_case(name, seed)
        game = one_pair(nominal, BALLS[name](radius, block))
        truth = Fraction(*map(int, least_value(name, game.probabilities, keys, radius, block).as_integer_ratio()))
        for backend in BACKENDS:
            p = chosen(game, keys, keys, backend)
            assert p.min() >= 0 and abs(p.sum() - 1) <= (4 + len(p)) * EPS, (seed, backend)
            errors = [mass_error(game, 0, i, mass, 1.0) + choice_rounding(game, 0) * mass for i, mass in enumerate(p)]
            found = sum(Fraction(mass) * Fraction(key) for mass, key in zip(p, keys, strict=True))
            assert abs(found - truth) <= errors @ np.abs(keys * (p > 0)) / 4 + 1e-300, (seed, backend)
            work = make_workspace(game)
            for earlier in (
                keys,
                -keys,
                keys[::-1],
                *(keys + size * keys[::-1] for size in (1e-4, 1e-5, 1e-6)),
            ):  # each leaves another warm start
                swept = [pair_values(game, values, get_backend(backend), work)[0] for values in (earlier, keys)][1]
                assert abs(Fraction(swept) - truth) <= Arena(game).rounding * np.abs(keys).max() / 4, (seed, backend)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("name", "cost"), [("kl", -np.log(0.75)), ("chi-square", 1 / 3), ("weighted", 0.75), ("wasserstein", 0.25)]
)
def test_a_successor_gets_exactly_nothing_just_when_the_radius_suffices(name, cost, backend):
    nominal, barred, minor = [0.25, 0.25, 0.5], [1, 0, 0], [-5, 1, 0]
    block = np.array([[1.0, 2, 3]])

    def at(radius):
        return chosen(one_pair(nominal, BALLS[name](radius, block)), barred, minor, backend)

    assert at(cost * (1 - 1e-12))[0] > 0
    assert at(cost)[0] == 0
    assert at(1.5 * cost)[0] == 0 and at(cost)[2] < at(1.5 * cost)[2] < 1  # the rest is spent on the second key
    assert at(np.inf).tolist() == [0, 0, 1]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", BALLS)
def test_mass_that_must_stay_or_can_arrive_is_never_lost_to_rounding(name, backend):
    block, nominal = np.array([[1.0, 2, 3]]), [1e-200, 1, 0]
    game = one_pair(nominal, BALLS[name](1e-210, block))
    assert chosen(game, [1, 0, 0], [0, 0, 0], backend)[0] > 0
    assert (chosen(game, [0, 0, 0], [0, 0, -1], backend)[2] > 0) == (name not in ("kl", "chi-square"))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_likelihood_ball_keeps_every_successor_unless_it_is_infinite(backend):
    for radius, keeps in ((1e6, True), (np.inf, False)):
        game = one_pair([0.5, 0.5], fo.LikelihoodBall(radius, "listed"))
        assert (chosen(game, [1, 0], [0, 0], backend)[0] > 0) == keeps


def everyday_rows(name, random):
    """Rows of every path's lengths, with ties, and with places on a line or in a plane."""
    for n in (2, 4, 8, 9, 16, 17, 40):
        for radius in (0.0, 0.02, 0.3, 2.0):
            nominal = random.dirichlet(np.ones(n)) * (random.random(n) < 0.8) + 0.01 * (np.arange(n) == 0)
            blocks = random.uniform(0.2, 2, (2, n)), np.sort(random.integers(0, n, (1, n))) / n
            for block in blocks[: 1 + (name in ("weighted", "wasserstein"))]:
                yield one_pair(nominal / nominal.sum(), BALLS[name](radius, block))


@pytest.mark.parametrize("name", BALLS)
def test_each_kernel_follows_the_reference_as_values_drift(name):
    random = np.random.default_rng(0)
    for game in everyday_rows(name, random):
        n, work, keys = len(game.successors), make_workspace(game), np.zeros(len(game.successors))
        for size, digits in ((1, 0), (1, 15), (0.1, 15), (1e-3, 15), (0, 15)):
            keys = keys + (size * random.normal(size=n)).round(digits)
            plain = chosen(game, keys, keys, "reference")
            assert pair_values(game, keys, get_backend("numba"), work)[0] == pytest.approx(plain @ keys, abs=1e-13)
            swept = work.scratch[CHOSEN, :n]
            assert swept.min() >= 0 and swept.sum() == pytest.approx(1, abs=1e-14)
            assert chosen(game, keys, keys, "numba") @ keys == pytest.approx(plain @ keys, abs=1e-13)


@pytest.mark.parametrize("name", BALLS)
def test_a_kernel_runs_uncompiled_on_the_plain_vectors(name):
    random = np.random.default_rng(1)
    for game in everyday_rows(name, random):
        work, keys = make_workspace(game), random.normal(size=len(game.successors))
        work.scratch[[MAJOR, MINOR], : len(keys)] = keys
        with np.errstate(all="ignore"):
            KINDS[game.kinds[0]].kernel(game, work, 0, len(keys), False)
        found = work.scratch[CHOSEN, : len(keys)] @ keys
        assert found == pytest.approx(chosen(game, keys, keys, "reference") @ keys, abs=1e-13)
