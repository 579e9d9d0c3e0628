"""Learners × environments × seeds, on local processes or a Dask cluster."""

import hashlib
import os
import pickle
import random
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from fastolrm.environments import Environment
from fastolrm.environments.contest import Contest
from fastolrm.environments.telling import Told, checked_told
from fastolrm.experiments import catalogue
from fastolrm.experiments.executors import dask_cluster, local_processes, packed
from fastolrm.experiments.imported_code import CurrentCode, Imports, imports, library_fingerprint
from fastolrm.experiments.run_results import RunResult
from fastolrm.experiments.runs import reported_run
from fastolrm.experiments.store import load_run, save_run
from fastolrm.experiments.sweep_progress import SweepProgress, reporter, sweep_progress
from fastolrm.experiments.sweep_results import RunKey, SweepResult
from fastolrm.learners import Agent
from fastolrm.model import MDP
from fastolrm.model.inputs import checked_flag, whole_number
from fastolrm.solvers.progress import POLL_SECONDS

if TYPE_CHECKING:
    import gymnasium

Entrant: TypeAlias = str | Callable[..., Agent]
Place: TypeAlias = "str | os.PathLike[str] | MDP | Environment | gymnasium.Env[Any, Any]"

MAX_RUNS, MAX_POINTS = 10**6, 10**8  # all curves of a sweep are held in memory
QUEUED_PER_WORKER = 3  # a queued run holds a copy of its model
_LAST_CONTEST: dict[bytes, Contest] = {}  # in a worker, by its digest


class Settings(NamedTuple):
    """All that a run depends on, but for its seed."""

    recipe: catalogue.Recipe
    env: Environment
    steps: int
    points: int
    max_episodes: int
    told: Told
    library: str


def sweep(
    learners: Entrant | Iterable[Entrant] | Mapping[str, Entrant],
    environments: "Place | Iterable[Place] | Mapping[str, Place]",
    steps: int = 100_000,
    seeds: int | Iterable[int] = 10,
    *,
    told: Told | None = None,
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    tell_transitions: bool = False,
    points: int = 200,
    max_episodes: int = 100_000,
    progress: bool | None = None,
) -> SweepResult:
    """Run every learner in every environment, once for each seed. All learners are told the same things.

    Parameters
    ----------
    learners : str or callable, a list of them, or a dict whose keys label the results
        A name such as "olrm2:delta=0.1", or a factory that is called as `factory(known, seed=seed)`. One that has the
        parameter `learn_rewards` is given that too, and if it is told nothing also `reward_range`.
    environments : str, path, MDP, Environment or Gymnasium environment; a list, or a dict
        A name such as "garnet:n_states=100" or "gym:Taxi-v4", or a model file. Gymnasium's need a table `P`.
    steps : int, default 100_000
        The length of each run.
    seeds : int or iterable of int, default 10
        A count, or the seeds themselves.
    told : {"nothing", "rewards", "supports", "everything"}, default "rewards"
        Each learner gets `env.known(told)`.
    folder : path, optional
        Where each finished run is saved. A later call finds it there if the settings and the code are the same.
    workers : int, optional
        The number of local processes; by default one per core.
    scheduler : str, optional
        The address of a Dask cluster to use instead. The results are the same.
    tell_transitions : bool, default False
        Short for told="everything".
    points : int, default 200
        The most points on each curve, after the origin.
    max_episodes : int, default 100_000
        As in `run`. Tables and plots need only the curves.
    progress : bool, optional
        Whether to show a progress bar. By default it shows on a terminal.

    Returns
    -------
    SweepResult
        The runs, with their table and plots.

    Raises
    ------
    ValueError
        For a bad name or setting, before any run; or if a run is refused, naming that run.

    Examples
    --------
    >>> import fastolrm as fo
    >>> result = fo.sweep("minimax", "riverswim", steps=100, seeds=1)
    >>> result.told, result.summary()[0].expected_regret
    ('rewards', 0.0)
    """
    steps, points = whole_number(steps, "steps", least=1), whole_number(points, "points", least=1)
    if workers is not None and scheduler is not None:
        raise ValueError("workers counts local processes, so it cannot go with a scheduler")
    workers = None if workers is None else whole_number(workers, "workers", least=1)
    is_quiet = None if progress is None else not checked_flag(progress, "progress")
    learners, environments = _labelled(learners, "learner"), _labelled(environments, "environment")
    seeds = _checked_seeds(seeds, len(learners) * len(environments), min(points, steps))
    told = _chosen_told(told, checked_flag(tell_transitions, "tell_transitions"))
    common = steps, points, whole_number(max_episodes, "max_episodes"), told, library_fingerprint()
    settings: dict[tuple[str, str], Settings] = {}
    for place, source in environments.items():
        env = catalogue.environment(source)
        settings |= {
            (name, place): Settings(catalogue.learner_recipe(learner, env, told), env, *common)
            for name, learner in learners.items()
        }
    keys = [RunKey(*names, seed) for names in settings for seed in seeds]
    files, code = {} if folder is None else _files(Path(folder), settings, keys), CurrentCode()
    done = {key: result for key, file in files.items() if (result := load_run(file, code)) is not None}
    n_reused, missing = len(done), [key for key in keys if key not in done]
    if missing:
        pool = local_processes(workers, len(missing)) if scheduler is None else dask_cluster(scheduler)
        with sweep_progress(steps, n_reused, len(missing), scheduler is None, is_quiet) as bar, pool as (executor, n):
            for key, (result, used) in _finished(executor, QUEUED_PER_WORKER * n, _jobs(settings, missing), bar):
                if files:
                    save_run(result, used, files[key], code)
                done[key] = result
    return SweepResult({key: done[key] for key in keys}, n_reused, told)


def _chosen_told(told: Told | None, tell_transitions: bool) -> Told:
    if told is None:
        return "everything" if tell_transitions else "rewards"
    if checked_told(told) != "everything" and tell_transitions:
        raise ValueError(f'tell_transitions is short for told="everything", so it cannot go with told="{told}"')
    return told


def _labelled(items: Any, kind: str) -> dict[str, Any]:
    if isinstance(items, Mapping):
        labelled = [(str(label), item) for label, item in items.items()]
    else:
        listed = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
        labelled = [(_label(item) or f"{kind} {number}", item) for number, item in enumerate(listed, 1)]
    labels = [label for label, _ in labelled]
    if not labels:
        raise ValueError(f"a sweep needs at least one {kind}")
    if len(set(labels)) < len(labels):
        raise ValueError(f"the {kind} {max(labels, key=labels.count)!r} is given twice; a dict can label them apart")
    return dict(labelled)


def _label(item: Any) -> str | None:
    if isinstance(item, str | os.PathLike):
        return os.fspath(item)
    name = getattr(item, "__name__", "")
    return name if name.isidentifier() else None


def _checked_seeds(seeds: Any, runs_per_seed: int, points: int) -> list[int]:
    given = seeds if np.iterable(seeds) and not isinstance(seeds, str | bytes) else range(whole_number(seeds, "seeds"))
    most = min(MAX_RUNS, MAX_POINTS // points) // runs_per_seed
    checked = [whole_number(seed, "a seed") for seed in islice(given, most + 1)]
    if len(checked) > most:
        raise ValueError(f"a sweep is limited to {MAX_RUNS:,} runs, and to {MAX_POINTS:,} points on all their curves")
    if not checked or len(set(checked)) < len(checked):
        raise ValueError("a sweep needs at least one seed, and each seed only once")
    return checked


def _files(folder: Path, settings: Mapping[tuple[str, str], Settings], keys: list[RunKey]) -> dict[RunKey, Path]:
    from fastolrm.experiments.fingerprint import fingerprint  # imports cloudpickle

    stems = {}
    for names, item in settings.items():
        with _sending(*names):
            stems[names] = fingerprint(item)[:32]
    folder.mkdir(parents=True, exist_ok=True)
    return {key: folder / f"{stems[key.learner, key.environment]}-{key.seed}.npz" for key in keys}


@contextmanager
def _sending(learner: str, environment: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, pickle.PicklingError) as error:
        cause = f"the learner or the adversary cannot be sent to a worker: {error}"
        raise ValueError(f"{learner} in {environment}: {cause}") from error


def _jobs(settings: Mapping[tuple[str, str], Settings], keys: list[RunKey]) -> Iterator[tuple[RunKey, bytes]]:
    """Settings travel as bytes, so that each run has its own copy of an adversary or a factory that keeps state."""
    names, payload = None, b""
    for key in keys:
        if names != (names := (key.learner, key.environment)):
            with _sending(*names):
                payload = packed(settings[names])
        yield key, payload


def _finished(
    executor: Executor, window: int, jobs: Iterator[tuple[RunKey, bytes]], bar: SweepProgress
) -> Iterator[tuple[RunKey, tuple[RunResult, Imports]]]:
    """Runs as they finish. A failure is raised after the successes that came with it."""
    pending: dict[Future[tuple[RunResult, Imports]], tuple[int, RunKey]] = {}
    numbered = enumerate(jobs)
    while True:
        for number, (key, payload) in islice(numbered, window - len(pending)):
            pending[executor.submit(_one_run, key, payload, bar.file, number)] = number, key
        if not pending:
            return
        for future in sorted(
            wait(pending, POLL_SECONDS, FIRST_COMPLETED).done, key=lambda f: f.exception() is not None
        ):
            number, key = pending.pop(future)
            yield key, future.result()
            bar.finish(number)
        bar.show()


def _one_run(key: RunKey, payload: bytes, progress_file: Path | None, number: int) -> tuple[RunResult, Imports]:
    began = time.time()
    try:
        result = _played(key, payload, reporter(progress_file, number))
    finally:
        used = imports(began)  # after a failure too, since the worker keeps what it has imported
    return result, used


def _solved_before(contest: Contest) -> Contest:
    """The worker's last contest if it is the same, so that all runs in an environment share one solution."""
    facts = contest.mdp, contest.start, contest.horizon, contest.restart, contest.controlled
    digest = hashlib.sha256(pickle.dumps(facts)).digest()
    if digest not in _LAST_CONTEST:
        _LAST_CONTEST.clear()
    return _LAST_CONTEST.setdefault(digest, contest)


def _played(key: RunKey, payload: bytes, report: Callable[[int], None]) -> RunResult:
    recipe, env, steps, points, max_episodes, told, library = pickle.loads(payload)
    if library != library_fingerprint():
        raise ValueError("a worker has another version of fastolrm than this process; restart the older")
    env._contest = _solved_before(env._contest)
    random.seed(key.seed)  # for a user's agent that draws from the global generators
    np.random.seed(key.seed % 2**32)
    try:
        agent = recipe.build(env, env.known(told), key.seed)
        return reported_run(agent, env, steps, key.seed, points, max_episodes, report)
    except ValueError as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        is_ours = place.filename.startswith(os.path.dirname(os.path.dirname(__file__)))
        where = "" if is_ours else f" (at {place.filename}, line {place.lineno})"
        raise ValueError(f"{key}: {error}{where}") from error
    except Exception as error:
        error.add_note(f"in the run of {key}")
        raise
