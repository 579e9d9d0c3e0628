"""The built-in learners, environments and adversaries by name, as in "garnet:n_states=100,seed=1"."""

import inspect
import json
import os
import pkgutil
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from fastolrm import formats
from fastolrm.environments import BaitAndSwitch, Environment, RandomMembers, Schedule, WorstReply, examples
from fastolrm.environments.environment import Start
from fastolrm.environments.paper import paper_example
from fastolrm.environments.telling import Told, reward_range
from fastolrm.experiments.gymnasium_driver import is_gymnasium
from fastolrm.experiments.gymnasium_models import made_environment, modelled_environment
from fastolrm.learners import KLUCRL, OLRM, OLRM2, PSRL, UCRL2, Agent, Minimax, SlidingWindowUCRL2, StandardRobust
from fastolrm.model import MDP
from fastolrm.model.names import Number

# A sweep reads from a learner's signature what to give it: see `learner_recipe`.
LEARNERS: dict[str, Callable[..., Agent]] = {
    "olrm2": OLRM2,
    "olrm2-tight": partial(OLRM2, bounds="tight"),
    "olrm": OLRM,
    "olrm-tight": partial(OLRM, bounds="tight"),
    "ucrl2": UCRL2,
    "klucrl": KLUCRL,
    "psrl": PSRL,
    "sliding-window": SlidingWindowUCRL2,
    "robust": StandardRobust,
    "minimax": Minimax,
}
ENVIRONMENTS: dict[str, Callable[..., MDP | Environment]] = {
    "paper": paper_example,
    "riverswim": examples.riverswim,
    "garnet": examples.garnet,
    "grid-world": examples.grid_world,
    "torus": examples.torus,
    "machine-replacement": examples.machine_replacement,
    "controlled-queue": examples.controlled_queue,
}
ADVERSARIES: dict[str, Callable[..., Any]] = {
    "worst-reply": WorstReply,
    "random": RandomMembers,
    "bait-and-switch": BaitAndSwitch,
    "switch": lambda at: Schedule([(at, "best"), (None, "worst")]),
    "cycle": lambda every: Schedule([(every, "best"), (every, "worst")], repeat=True),
}


class Recipe(NamedTuple):
    """How to make a learner. `takes` names what its factory is given; only "minimax" takes the environment."""

    factory: Callable[..., Agent]
    takes: tuple[str, ...]

    def build(self, env: Environment, known: MDP, seed: int) -> Agent:
        given = {"env": env, "known": known, "seed": seed, "horizon": env.horizon}
        return self.factory(given[self.takes[0]], **{name: given[name] for name in self.takes[1:]})


def learner_recipe(learner: Any, env: Environment, told: Told = "rewards") -> Recipe:
    """From a built-in name, the dotted name of a user's factory, or the factory itself."""
    takes: tuple[str, ...] = ("known", "seed")
    factory = learner = next((name for name, known in LEARNERS.items() if known is learner), learner)
    if isinstance(learner, str):
        name, options = _parsed(learner)
        if "." in name:
            factory = partial(_imported(name), **options)
        else:
            built_in = _looked_up(LEARNERS, name, "learner")
            factory, parameters = partial(built_in, **options), inspect.signature(built_in).parameters
            takes = tuple(item for item in ("env", "known", "seed", "horizon") if item in parameters)
            if "horizon" in takes and env.horizon is None and parameters["horizon"].default is not None:
                raise ValueError(f"the learner {name} plays episodes: give each environment a horizon (--horizon)")
            if told == "nothing" and "known" in takes and "learn_rewards" not in parameters:
                raise ValueError(f"the learner {name} cannot learn rewards, so it must be told them")
        if fixed := sorted(set(options).intersection(takes)):
            raise ValueError(f"{learner}: the sweep sets {fixed[0]}, so it is no option of a learner")
    if not callable(factory):
        raise ValueError(f"a learner must be a name, or a factory (known, seed) → agent, not {learner!r}")
    _check_arguments(learner, factory, None, **dict.fromkeys(takes[1:]))
    return Recipe(_informed(factory, learner, env, told), takes)


def _informed(factory: Callable[..., Agent], label: Any, env: Environment, told: Told) -> Callable[..., Agent]:
    """The factory, set to use what it is told, and to learn the rest. A user's own options stand."""
    chosen = factory.keywords if isinstance(factory, partial) else {}
    options: dict[str, Any] = {"learn_rewards": told == "nothing", "use_supports": told in ("supports", "everything")}
    if told == "nothing":
        if not chosen.get("learn_rewards", True):
            raise ValueError(f"{label}: a learner that is told nothing must learn the rewards")
        options["reward_range"] = reward_range(env.true_model)
    parameters = inspect.signature(factory).parameters
    options = {name: value for name, value in options.items() if name in parameters and name not in chosen}
    return partial(factory, **options) if options else factory


def environment(
    source: Any, reward_model: str | None = None, start: Callable[[MDP], Start] | None = None
) -> Environment:
    """From a built-in name, "gym:" and Gymnasium's name, the path of a model file, a model or an environment.

    `start` picks the start in the model. By default a model starts at "init", or at 0.
    """
    kind, _, rest = source.partition(":") if isinstance(source, str) else ("", "", "")
    if _key(kind) == "gym" and rest:
        source = made_environment(*_parsed(rest))
    elif is_gymnasium(source):
        source = modelled_environment(source)
    elif _key(kind) in ENVIRONMENTS:
        source = _built(ENVIRONMENTS, source, "environment")
    elif isinstance(source, str) and not os.path.isfile(source):
        names = ", ".join([*ENVIRONMENTS, "gym:NAME"])
        raise ValueError(f"{source!r} is neither a file nor a built-in environment ({names})")
    elif isinstance(source, str | os.PathLike):
        source = formats.load(source, reward_model)
    if not isinstance(source, MDP | Environment):
        raise ValueError(f"an environment must be a name, a path, an MDP or an Environment, not {source!r}")
    if isinstance(source, MDP):
        return Environment(source, Number(_initial_state(source)) if start is None else start(source))
    if start is None:
        return source
    return Environment(source.mdp, start(source.mdp), source.horizon, source.adversary, source.restart)


def _initial_state(mdp: MDP) -> int:
    states = mdp.labels["init"].tolist() if "init" in mdp.labels else []
    if len(states) > 1:
        cause = f'the label "init" holds {len(states):,} states, so play could start in {states[0]} or in {states[1]}'
        raise ValueError(f"{cause}; choose with Environment(mdp, start=...) or --start")
    return states[0] if states else 0


def adversary(text: str) -> Any:
    return _built(ADVERSARIES, text, "adversary")


def _built(table: Mapping[str, Callable[..., Any]], text: str, kind: str) -> Any:
    name, options = _parsed(text)
    build = _looked_up(table, name, kind)
    _check_arguments(text, build, **options)
    return build(**options)


def _key(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def _looked_up(table: Mapping[str, Callable[..., Any]], name: str, kind: str) -> Callable[..., Any]:
    if _key(name) not in table:
        raise ValueError(f"there is no {kind} {name!r}; the built-in ones are {', '.join(table)}")
    return table[_key(name)]


def _imported(name: str) -> Callable[..., Any]:
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import the learner {name}: {error}") from error
    if not callable(found):
        raise ValueError(f"the learner {name} is not a function or a class")
    return found


def _check_arguments(label: Any, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> None:
    while isinstance(function, partial):  # its own signature hides the name of an unknown option
        arguments, options, function = function.args + arguments, function.keywords | options, function.func
    signature = inspect.signature(function)
    try:
        signature.bind_partial(*arguments, **options)
        signature.bind(*arguments, **options)
    except TypeError as error:
        raise ValueError(f"{label}: {error}; it takes {', '.join(signature.parameters) or 'nothing'}") from None


def _parsed(text: str) -> tuple[str, dict[str, Any]]:
    name, _, listed = text.partition(":")
    options = {}
    for item in re.split(r",(?![^\[]*\])", listed) if listed.strip() else ():  # not at the commas of a [list]
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or (key := key.replace("-", "_")) in options:
            raise ValueError(f"{text}: options are written name:option=value,option=value, each at most once")
        try:
            options[key] = json.loads(value if '"' in value else value.lower())  # True is true, but text keeps its case
        except json.JSONDecodeError:
            options[key] = value
    return name.strip(), options
