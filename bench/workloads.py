"""The models and workloads behind every benchmark. A workload is named "job/variant/model".

`WORKLOADS[name]()` does the untimed preparation. With FASTOLRM_BENCH_SMALL=1 the names stay and the sizes shrink.
"""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import fastolrm as fo
from bench.answers import ERROR, Bracket, bellman, gain_bracket, largest_error, require, value_bracket, within
from bench.shared_radii import shared_bracket
from bench.timing import SMALL
from fastolrm.environments import examples
from fastolrm.model import kinds
from fastolrm.model.ragged import Array

DISCOUNT, RADIUS, HORIZON = 0.99, 0.2, 20
DIVERGENCE = 0.05  # the radius of the balls that are not measured in L1
TIGHT = 1e-10  # the tolerance of the solve from which true values are bracketed


def sized(full: int, small: int) -> int:
    return small if SMALL else full


def _square_grid(side: int, **options: Any) -> fo.MDP:
    return examples.grid_world(side, side, **options)


def _inventory(n_levels: int, n_orders: int, n_demands: int) -> fo.MDP:
    """An order arrives at once, up to the shelf's room. Demand is bell-shaped, and what cannot be met is lost."""
    stock, order = np.divmod(np.arange(n_levels * n_orders), n_orders)
    shelf, demands = np.minimum(stock + 2 * order, n_levels - 1)[:, None], np.arange(n_demands)
    chances = np.exp(-0.5 * ((demands - n_demands / 2) / (n_demands / 6)) ** 2)
    chances, left = chances / chances.sum(), np.maximum(shelf - demands, 0)
    P = sparse.csr_array(
        (np.tile(chances, len(stock)), (np.repeat(np.arange(len(stock)), n_demands), left.ravel())),
        (len(stock), n_levels),
    )
    profit = (1.6 * (shelf - left) - 0.05 * left) @ chances - 2 * order - 3 * (order > 0)
    return fo.MDP.from_pairs(P, profit / n_demands, stock, order)


MODELS: dict[str, Any] = {
    "dense-100": lambda: examples.garnet(sized(100, 20), 4, sized(100, 20)),
    "garnet-100": lambda: examples.garnet(sized(100, 20)),
    "garnet-1k": lambda: examples.garnet(sized(1000, 30)),
    "garnet-10k": lambda: examples.garnet(sized(10_000, 35)),
    "garnet-25k": lambda: examples.garnet(sized(25_000, 40)),
    "garnet-100k": lambda: examples.garnet(sized(100_000, 50)),
    "garnet-1m": lambda: examples.garnet(sized(10**6, 60)),
    "garnet-10m": lambda: examples.garnet(sized(10**7, 70), 2, 5),  # 10^8 transitions
    "wide-1k": lambda: examples.garnet(sized(1000, 40), 4, sized(1000, 40)),
    "wide-3k": lambda: examples.garnet(sized(3000, 60), 4, sized(1000, 40)),
    "torus": lambda: examples.torus(sized(31, 5)),
    "queue": lambda scale=1: examples.controlled_queue(round(scale * sized(10_000, 100))),
    "grid": lambda scale=1: _square_grid(round(scale * sized(300, 20))),
    "maze-30": lambda: _square_grid(sized(30, 4), step_cost=0.01, episodic=True),
    "maze-300": lambda: _square_grid(sized(300, 8), step_cost=0.01, episodic=True),
    "inventory": lambda: _inventory(sized(200, 20), sized(50, 5), sized(100, 10)),
    "riverswim": examples.riverswim,
}


@lru_cache(maxsize=2)
def model(name: str) -> fo.MDP:
    return MODELS[name]()


def _intervals(mdp: fo.MDP) -> fo.MDP:
    p = mdp.probabilities
    lower, upper = np.maximum(p - 0.05, p / 2), np.minimum(p + 0.05, 1)
    return mdp.with_uncertainty(fo.Interval(mdp.matrix(lower), mdp.matrix(upper)))


def _shaped(mdp: fo.MDP, kind: int, blocks: Array) -> fo.MDP:
    shapes = {"shape_start": np.arange(mdp.n_pairs + 1) * blocks[0].size, "shape_data": blocks.ravel()}
    return fo.MDP(replace(mdp.layout(), kinds=np.full(mdp.n_pairs, kind, np.uint8), **shapes))


def _vertices(mdp: fo.MDP) -> fo.MDP:
    """Four random vertices around each row of a Garnet."""
    rows = mdp.probabilities.reshape(mdp.n_pairs, 1, -1)
    noise = np.random.default_rng(0).dirichlet(np.ones(rows.shape[2]), (mdp.n_pairs, 4))
    return _shaped(mdp, kinds.VERTICES, 0.8 * rows + 0.2 * noise)


def _polytopes(mdp: fo.MDP) -> fo.MDP:
    """The intervals of a Garnet, written as general inequalities."""
    boxed = _intervals(mdp)
    lower, upper = (np.asarray(bound).reshape(mdp.n_pairs, -1, 1) for bound in (boxed.lower, boxed.upper))
    unit = np.tile(np.eye(lower.shape[1]), (mdp.n_pairs, 1, 1))
    return _shaped(mdp, kinds.POLYTOPE, np.block([[unit, upper], [-unit, -lower]]))


def _mixed(mdp: fo.MDP) -> fo.MDP:
    """Each pair of a Garnet draws its kind of set."""
    choices = np.array([kinds.POINT, kinds.L1_LISTED, kinds.L1_ALL, kinds.INTERVAL, kinds.SIMPLEX], np.uint8)
    drawn = np.random.default_rng(0).choice(choices, mdp.n_pairs)
    return fo.MDP(replace(_intervals(mdp).layout(), kinds=drawn, radii=np.full(mdp.n_pairs, RADIUS)))


def _successor_rewards(mdp: fo.MDP) -> fo.MDP:
    paid = np.random.default_rng(0).random(mdp.n_transitions)
    return SETS["l1"](fo.MDP(replace(mdp.layout(), rewards=np.zeros(mdp.n_pairs), successor_rewards=paid)))


def _weights(mdp: fo.MDP) -> Array:
    return np.random.default_rng(0).uniform(0.5, 2, mdp.n_states)


def _places(mdp: fo.MDP) -> Array:
    """Points of the unit square; or of the unit line, where rows are runs of states, as levels of stock are."""
    is_line = (np.diff(mdp.successors) == 1).mean() > 0.8
    return np.linspace(0, 1, mdp.n_states) if is_line else np.random.default_rng(0).random((mdp.n_states, 2))


BALLS: dict[str, Callable[[fo.MDP], fo.MDP]] = {
    "weighted-l1": lambda mdp: mdp.with_uncertainty(fo.L1Ball(RADIUS, "listed", _weights(mdp))),
    "kl": lambda mdp: mdp.with_uncertainty(fo.KLBall(DIVERGENCE)),
    "likelihood": lambda mdp: mdp.with_uncertainty(fo.LikelihoodBall(DIVERGENCE, "listed")),
    "chi-square": lambda mdp: mdp.with_uncertainty(fo.ChiSquareBall(DIVERGENCE)),
    "wasserstein": lambda mdp: mdp.with_uncertainty(fo.WassersteinBall(DIVERGENCE, _places(mdp))),
}
PER_STATE: dict[str, Callable[[fo.MDP], fo.MDP]] = {
    "per-state-l1": lambda mdp: mdp.with_uncertainty(fo.PerState(fo.L1Ball(RADIUS, "listed"))),
    "per-state-weighted-l1": lambda mdp: mdp.with_uncertainty(fo.PerState(fo.L1Ball(RADIUS, "listed", _weights(mdp)))),
    "per-state-kl": lambda mdp: mdp.with_uncertainty(fo.PerState(fo.KLBall(DIVERGENCE))),
}
SETS: dict[str, Callable[[fo.MDP], fo.MDP]] = {
    **BALLS,
    **PER_STATE,
    "plain": lambda mdp: mdp,
    "l1": lambda mdp: mdp.with_uncertainty(fo.L1Ball(RADIUS, "listed")),
    "optimistic": lambda mdp: mdp.with_uncertainty(fo.L1Ball(RADIUS, "all")),
    "interval": _intervals,
    "vertices": _vertices,
    "polytope": _polytopes,
    "mixed": _mixed,
    "successor-rewards": _successor_rewards,
}


class Workload(NamedTuple):
    run: Callable[[], Any]
    check: Callable[[Any], str]  # says how right a result of `run` is, or raises WrongAnswer
    mdp: fo.MDP | None = None  # the model whose matrix-vector product is the natural unit of time
    truth: Callable[[], Bracket] | None = None  # for judging a peer's answer
    units: int = 1  # the steps or objectives in one run


def product(mdp: fo.MDP, dense: bool = False) -> Callable[[], Array]:
    """One matrix-vector product with the model's transitions."""
    matrix = mdp.matrix(mdp.probabilities)
    return partial((matrix.toarray() if dense else matrix).__matmul__, np.random.default_rng(0).random(mdp.n_states))


def _certified(
    mdp: fo.MDP, solve: Callable[..., Any], answer: Callable[[Any], Any], bracket: Callable[[Any], Bracket]
) -> Workload:
    """A solve to ERROR, held to bounds that follow from its own result or else from a tighter one."""

    @cache
    def truth() -> Bracket:
        try:
            low, high = bracket(solve(tol=TIGHT))
        except fo.ConvergenceError as error:  # the bracket holds for any guess
            low, high = bracket(error.result)
        within("width of the bounds on the true answer", np.max(high - low), ERROR / 10)
        return low, high

    def check(result: Any) -> str:
        error = largest_error(answer(result), bracket(result))
        return within("error", error if error <= ERROR else largest_error(answer(result), truth()))

    return Workload(partial(solve, tol=ERROR), check, mdp, truth)


def _discounted(mdp: fo.MDP, solve: Callable[..., Any], **options: Any) -> Workload:
    if mdp.per_state:
        return _certified(mdp, solve, lambda r: r.value, partial(shared_bracket, mdp, DISCOUNT))
    return _certified(mdp, solve, lambda r: r.value, lambda r: value_bracket(mdp, r.value, DISCOUNT, **options))


def _average(mdp: fo.MDP, solve: Callable[..., Any], **options: Any) -> Workload:
    return _certified(mdp, solve, lambda r: r.gain, lambda r: gain_bracket(mdp, r.bias, **options))


def discounted(sets: str, name: str) -> Workload:
    mdp = SETS[sets](model(name))
    equivalent = _intervals(model(name)) if sets == "polytope" else mdp
    return _discounted(equivalent, partial(fo.solve_discounted, mdp, DISCOUNT))


def average(sets: str, name: str) -> Workload:
    mdp, optimistic = SETS[sets](model(name)), sets == "optimistic"
    return _average(mdp, partial(fo.solve_average, mdp, optimistic=optimistic), optimistic=optimistic)


def evi(sets: str, name: str) -> Workload:
    """From dense arrays, as a user's own UCRL2 calls it."""
    mdp = SETS[sets](model(name))
    R = mdp.rewards.reshape(mdp.n_states, -1).copy()
    P = mdp.matrix(mdp.probabilities).toarray().reshape(*R.shape, -1)
    return _average(mdp, partial(fo.extended_value_iteration, P, R, np.full(R.shape, RADIUS)), optimistic=True)


def evaluation(sets: str, name: str) -> Workload:
    mdp = SETS[sets](model(name))
    policy = np.random.default_rng(0).integers(mdp.n_actions, size=mdp.n_states)
    return _discounted(mdp, partial(fo.evaluate_policy, mdp, policy, discount=DISCOUNT), policy=policy)


def finite_horizon(sets: str, name: str) -> Workload:
    mdp = SETS[sets](model(name))

    def check(result: Any) -> str:
        residuals = [bellman(mdp, result.value[t + 1], 1.0) - result.value[t] for t in (0, HORIZON - 1)]
        return within("residual", np.abs([*residuals, result.value[HORIZON]]).max())

    return Workload(partial(fo.solve_finite_horizon, mdp, HORIZON, tol=ERROR), check, mdp)


def _fixed_point(mdp: fo.MDP, solve: Callable[..., Any], ends: Array) -> Workload:
    """`ends` holds the values of the terminal states, which come last."""

    def check(result: Any) -> str:
        residuals = np.append(bellman(mdp, result.value, 1.0) - result.value, result.value[-len(ends) :] - ends)
        return within("residual", np.abs(residuals).max(), 2 * ERROR)

    return Workload(partial(solve, tol=ERROR), check, mdp)


def reachability(sets: str, name: str) -> Workload:
    """One state in fifty is a target, and as many are traps."""
    full = model(name)
    n_targets = max(1, full.n_states // 50)
    live = np.flatnonzero(full.states < full.n_states - 2 * n_targets)
    P = full.matrix(full.probabilities)[live]
    mdp = SETS[sets](fo.MDP.from_pairs(P, np.zeros(len(live)), full.states[live], full.actions[live]))
    targets = np.arange(mdp.n_states - n_targets, mdp.n_states)
    return _fixed_point(mdp, partial(fo.solve_reachability, mdp, targets), np.repeat([0, 1], n_targets))


def total(sets: str, name: str) -> Workload:
    mdp = SETS[sets](model(name))
    return _fixed_point(mdp, partial(fo.solve_total, mdp), np.zeros(1))


def compat(solver: str, name: str) -> Workload:
    from fastolrm.compat import mdptoolbox

    mdp = model(name)
    P = [sparse.csr_matrix(mdp.matrix(mdp.probabilities)[a :: mdp.n_actions]) for a in range(mdp.n_actions)]
    R = mdp.rewards.reshape(mdp.n_states, -1).copy()

    def solve(tol: float) -> Any:
        solved = getattr(mdptoolbox.mdp, solver)(P, R, DISCOUNT, **{"epsilon": tol} if "Value" in solver else {})
        solved.run()
        return solved.V

    return _certified(mdp, solve, np.array, lambda values: value_bracket(mdp, np.array(values), DISCOUNT))


def _same_model(mdp: fo.MDP, other: fo.MDP) -> str:
    fields = ("row_start", "successors", "probabilities", "rewards")
    alike = (np.allclose(getattr(mdp, field), getattr(other, field), 1e-14, 0) for field in fields)
    return require(all(alike), "same model")


def build(_: str, name: str) -> Workload:
    mdp = model(name)
    arrays = mdp.matrix(mdp.probabilities), mdp.rewards, mdp.states, mdp.actions
    return Workload(partial(fo.MDP.from_pairs, *arrays), partial(_same_model, mdp), mdp)


def saved(name: str, suffix: str) -> Path:
    """The model in a file that lasts as long as this process."""
    path = Path(tempfile.mkdtemp()) / f"{name}.{suffix}"
    atexit.register(shutil.rmtree, path.parent)
    fo.save(model(name), path)
    return path


def read(suffix: str, name: str) -> Workload:
    return Workload(partial(fo.load, saved(name, suffix)), partial(_same_model, model(name)), model(name))


def polytope_problem(objectives: str) -> tuple[Array, Array, Array]:
    """Objectives, a_ub and b_ub for 10 successors and 20 inequalities. Drifting objectives move by 1% a step."""
    random = np.random.default_rng(0)
    a_ub, values = random.normal(size=(20, 10)), random.normal(size=(sized(2000, 20), 10))
    if objectives == "drifting":
        values = random.normal(size=10) + 0.01 * np.cumsum(values, axis=0)
    return values, a_ub, a_ub.mean(axis=1) + random.uniform(0.05, 0.3, 20)


def polytope(objectives: str, _: str) -> Workload:
    values, a_ub, b_ub = polytope_problem(objectives)

    def check(result: Any) -> str:
        sample = slice(None, None, len(values) // 20)
        exact = [linprog(row, a_ub, b_ub, np.ones((1, 10)), [1]).fun for row in values[sample]]
        return within("error", np.abs(result[0][sample] - exact).max())

    return Workload(partial(fo.polytope_minimum, values, a_ub, b_ub), check, units=len(values))


LEARNERS: dict[str, Callable[..., Any]] = {
    "ucrl2": lambda known, seed: fo.UCRL2(known, seed=seed),
    "olrm2": lambda known, seed: fo.OLRM2(known, seed=seed),
    "olrm2-tight": lambda known, seed: fo.OLRM2(known, bounds="tight", seed=seed),
    "olrm": lambda known, seed: fo.OLRM(known, HORIZON, seed=seed),
    "olrm-tight": lambda known, seed: fo.OLRM(known, HORIZON, bounds="tight", seed=seed),
}


def learning(learner: str, name: str, steps: int = sized(10**6, 2000), seed: int = 0) -> Workload:
    """From nothing but the rewards, with no adversary."""
    mdp = model(name)
    known, environment = mdp.without_transitions(), fo.Environment(mdp, horizon=None if "2" in learner else HORIZON)

    def check(result: Any) -> str:
        return require(not result.flagged and -0.1 < result.regret / steps < 1, "no flags, regret in range")

    return Workload(lambda: fo.run(LEARNERS[learner](known, seed), environment, steps, seed), check, units=steps)


def _family(job: Callable[..., Workload], variants: Any, models: Any) -> dict[str, Callable[[], Workload]]:
    title = job.__name__.replace("_", "-")
    return {f"{title}/{variant}/{name}": partial(job, variant, name) for variant in variants for name in models}


STANDARD = ("dense-100", "garnet-1k", "garnet-100k", "garnet-1m", "torus", "queue", "grid")
GARNETS = ("garnet-1k", "garnet-100k")
WORKLOADS = {
    **_family(discounted, ["plain", "l1", "interval"], [*STANDARD, "garnet-10m", "wide-1k", "wide-3k"]),
    **_family(discounted, ["vertices", "mixed", "successor-rewards"], GARNETS),
    **_family(discounted, BALLS | PER_STATE, ["garnet-10k", "torus", "inventory"]),
    **_family(discounted, ["plain", "l1", "interval"], ["inventory"]),
    **_family(discounted, ["polytope"], ["garnet-100", "garnet-1k"]),
    **_family(average, ["plain", "l1", "optimistic"], STANDARD),
    **_family(evi, ["optimistic"], ["dense-100"]),
    **_family(evaluation, ["plain", "l1"], GARNETS),
    **_family(finite_horizon, ["plain", "l1"], GARNETS),
    **_family(reachability, ["plain", "interval"], GARNETS),
    **_family(total, ["plain", "l1"], ["maze-30", "maze-300"]),
    **_family(compat, ["ValueIteration", "PolicyIteration"], GARNETS),
    **_family(build, ["pairs"], ["garnet-1k", "garnet-100k", "garnet-1m", "garnet-10m", "grid"]),
    **_family(read, ["json", "csv", "drn", "npz"], ["garnet-1k", "garnet-25k"]),
    **_family(polytope, ["fresh", "drifting"], ["10x20"]),
    **_family(learning, LEARNERS, ["riverswim", "garnet-100"]),
}

# What asv and `bench.compare` follow from commit to commit: every code path, at sizes that take about a second or less.
TRACKED_SOLVES = [
    *(f"discounted/plain/{name}" for name in ("dense-100", "garnet-1k", "garnet-100k", "torus", "queue", "grid")),
    *(f"discounted/{sets}/{name}" for sets in ("l1", "interval") for name in ("garnet-100k", "torus", "wide-1k")),
    *(f"discounted/{sets}/garnet-1k" for sets in ("vertices", "polytope", "mixed", "successor-rewards")),
    *(f"discounted/{sets}/{name}" for sets in BALLS | PER_STATE for name in ("garnet-10k", "torus", "inventory")),
    *(f"average/plain/{name}" for name in ("garnet-1k", "torus", "queue", "grid")),
    "average/l1/queue",
    "average/optimistic/garnet-100k",
    "evi/optimistic/dense-100",
    "evaluation/l1/garnet-1k",
    "finite-horizon/l1/garnet-1k",
    "reachability/interval/garnet-1k",
    "total/l1/maze-30",
]
TRACKED_LEARNING = [*(f"learning/{learner}/riverswim" for learner in LEARNERS), "learning/olrm2-tight/garnet-100"]
TRACKED = [
    *TRACKED_SOLVES,
    *TRACKED_LEARNING,
    *(f"polytope/{objectives}/10x20" for objectives in ("fresh", "drifting")),
    *(f"read/{suffix}/garnet-1k" for suffix in ("json", "csv", "drn", "npz")),
    "compat/ValueIteration/garnet-1k",
    "build/pairs/garnet-100k",
]
