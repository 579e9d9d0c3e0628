"""The methods, in the order in which they are tried. `result.method` names those that ran.

Thresholds that act within one method stand at the head of its own module.
"""

from typing import NamedTuple

INDUCTION = "backward induction"  # any finite horizon
FIGURE_SEVEN = "the paper's Figure 7"  # on request
SWEEPS = "sweeps"  # first, for a discount or average reward
LINEAR_SOLVES = "sweeps with linear solves"  # if the sweeps crawl, and the model is a narrow band or shares radii
VANISHING_DISCOUNT = "vanishing discount"  # otherwise for average reward, through the methods below
PLATEAUS = "fixed shares and plateaus"  # in its place, where the actions of a state share a radius
BACKUPS = "backups"  # each state on no cycle
GRAPH_SEARCH = "graph search"  # in each component, for infinite values and probabilities 0 and 1


class Method(NamedTuple):
    """A way to run strategy iteration in a component. Each is tried where those before it prove too little."""

    name: str
    floats: int  # per value
    rounds: int
    refinements: int
    is_rough: bool = False  # both sides move at once, between Gauss–Seidel sweeps
    is_ordered: bool = False  # eliminate exactly, in an order of minimum degree
    blur: bool = True  # the bounds allow for the last bit of each interval bound and radius
    bits: int = 0  # of a multiple-precision number, in place of floats
    faintest_leak: float = 2.0**-60


POLICY_ITERATION = Method("policy iteration", 1, rounds=300, refinements=1, is_rough=True)
STRATEGY_ITERATION = Method("strategy iteration", 2, rounds=1000, refinements=8)
LATER_METHODS = (
    Method("strategy iteration in 80 digits", 5, 1000, 16, is_ordered=True, faintest_leak=2.0**-200),
    Method("strategy iteration in 300 digits", 19, 1000, 32, is_ordered=True, blur=False, faintest_leak=2.0**-800),
    Method(
        "strategy iteration in 1,200 digits", 1, 400, 8, is_ordered=True, blur=False, bits=4000, faintest_leak=1e-300
    ),
)
IN_COMPONENTS = (POLICY_ITERATION, STRATEGY_ITERATION, *LATER_METHODS)

# Sweeps in place take over if the second round leaves so much of the bound, and changes fewer of the actions.
CREEPING_BOUND, CREEPING_SHARE = 0.25, 0.02
IN_PLACE_PATIENCE = 4  # they stop once so many rounds have not quartered their change
FIRST_ROUNDS = 16  # of sweeps; a model that needs more is searched for components,
SEARCHED_FROM = 2000  # unless it has fewer states than this
CONNECTED_SHARE = 0.5  # of the states; without so large a component, sweeping them all is wasted
SEARCH_FIRST_UP_TO = 2000  # states; a larger game first tries policy iteration without a graph search
WIDEST_ORDERED = 2500  # states in a separator; a wider component keeps its Krylov method
MOST_FILL = 100_000_000  # entries of exact factors
MOST_FOR_LIBRARY = 100_000  # entries of a component; each costs microseconds in multiple precision
# Rates of leaking that stand in for no discount. The first keeps ties in gain apart from rounding, for small models.
VANISHING_LEAKS = 2.0**-36, 2.0**-64, 2.0**-200, 2.0**-800
BEST_BIAS_UP_TO = 200  # states
