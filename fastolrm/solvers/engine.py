"""Solving any game to proved bounds, component by component, with the cheapest method that suffices for each."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.backends import REFERENCE, Backend
from fastolrm.backends.game import EPS, Replies, make_workspace
from fastolrm.backends.part import (
    FACTS,
    TINY,
    Answer,
    Bench,
    Effort,
    Precision,
    Room,
    Rules,
    make_factors,
    make_graph,
    make_part,
    make_search,
    shadow_of,
)
from fastolrm.graph.components import Components, decompose
from fastolrm.model.ragged import Array
from fastolrm.sets.registry import present
from fastolrm.solvers.games import DEFAULT_TOL, Solution, Task
from fastolrm.solvers.linear.ordering import fill_reducing_order
from fastolrm.solvers.methods import table
from fastolrm.solvers.methods.attempts import Plan
from fastolrm.solvers.methods.components import (
    FINISHED,
    GRAPH_SEARCH,
    NEEDS_ROOM,
    UNDEFINED,
    keep_unproved,
    solve_acyclic,
    solve_components,
)
from fastolrm.solvers.methods.table import Method
from fastolrm.solvers.nature import nominal_replies
from fastolrm.solvers.progress import Progress, interruptibly

QUICK_UP_TO = 20_000  # transitions; on such a game the first two methods end long before Ctrl-C would be missed
FIRST_ROOM = Room(64, 512, 256, 1024)
ROUGH_UNITS = 8  # last bits by which one Newton step or a sweep may leave a value off
TERM_ROUNDINGS = 16  # in one term of a slack, the last bits of its given numbers included; and one per column


class UndefinedTotalError(ArithmeticError):
    """No total could be found from a state. `args[0]` is the state."""


class Engine:
    """One solve. `ends` holds the values of the states that have no pairs, and is overwritten."""

    def __init__(
        self,
        task: Task,
        ends: Array,
        *,
        endless: float = 0.0,
        discount: float = 1.0,
        leak: float = 0.0,
        tol: float | None = None,
    ) -> None:
        arena, game = task.arena, task.arena.game
        self.task, self.game, self.work = task, game, make_workspace(game)
        self.rules = Rules(float(endless), float(discount), float(leak), arena.n_real, arena.first_timed)
        self.methods: tuple[Method, ...] = table.IN_COMPONENTS
        self.tol = tol or task.tol
        self.components: Components | None = None
        self.wants_trails = False
        self.gives_up_on: Callable[[Any], bool] = lambda _: False  # a component's facts, once no method is left
        self._ends, self._facts = ends, np.zeros(1, FACTS)
        self._is_threaded = False

    def solve(self) -> Solution:
        if len(self.game.successors) > QUICK_UP_TO:
            self._watched(self._solve)
        else:
            self._solve()
        return self._solution()

    def _watched(self, work: Callable[[], Any]) -> Any:
        if self._is_threaded or self.task.backend is REFERENCE:
            return work()
        self._is_threaded = True
        with Progress("states", len(self._ends)) as progress:
            done = interruptibly(work, self._cancel, lambda: progress.show(int(self._facts["position"][0])))
        self._is_threaded = False
        return done

    def _cancel(self) -> None:
        self._facts["cancelled"] = True

    def _solve(self) -> None:
        game, n, bind = self.game, len(self._ends), self.task.backend.bind
        order, cycles = self.components or decompose(game, self.rules.n_real, self.task.backend)
        self._n_cyclic = int((cycles[:, 1] - cycles[:, 0]).sum())
        replies = nominal_replies(game) if game.has_sets else Replies(np.zeros(0), np.zeros(0, np.int32), np.zeros(0))
        self.answer = Answer(self._ends, np.zeros(n), np.zeros(n * self.wants_trails), np.empty(n, np.int32), *replies)
        tol, first_cycle = self.tol, int(cycles[0, 0]) if len(cycles) else n
        # Errors add up along a path. Each cycle gets an equal share of the tolerance, and each state another.
        shares = tol / (3 * n), tol / (3 * max(len(cycles), 1))
        self._plan = Plan(
            order, cycles, *shares, tol if self.task.given_tol is None else np.inf, n > table.SEARCH_FIRST_UP_TO
        )
        with np.errstate(all="ignore"):
            self._facts["position"] = bind(solve_acyclic)(game, self.work, self.rules, self.answer, order, first_cycle)
            if self._facts["position"][0] < n:
                self._solve_cycles()

    def _solve_cycles(self) -> None:
        self._slots, facts = np.full(len(self._ends), -1, np.int32), self._facts[0]
        n_first = sum(not method.is_ordered for method in self.methods)
        room, status = Room(), NEEDS_ROOM
        while status != FINISHED and not facts["cancelled"]:
            if status == NEEDS_ROOM:
                room = self._more_room(room)
                part = make_part(room, self._facts, self._slots, len(self.game.successor_rewards) > 0)
                bench = Bench(part, shadow_of(part), make_search(room), make_graph(room), make_factors(room))
                efforts = [self._effort(method, room) for method in self.methods[:n_first]]
            elif status == UNDEFINED:
                raise UndefinedTotalError(int(self._plan.order[facts["position"]]))
            elif not self._watched(partial(self._try_harder, bench, self.methods[n_first:])):
                self._leave_unproved(bench)
            status = self._run(self.task.backend, self.work, bench, efforts, resumes=False)

    def _more_room(self, room: Room) -> Room:
        """Twice what the next component needs, so that this is rare, but no more than the whole game could."""
        game, n = self.game, len(self._ends)
        whole = Room(n, n + 1, len(game.rewards), len(game.successors) + len(game.rewards) * bool(game.n_ranked))
        needed = (int(self._facts[0][name]) for name in Room._fields)
        sizes = zip(needed, room, FIRST_ROOM, whole, strict=True)
        return Room(*(max(min(2 * new, most) if new > old else old, least) for new, old, least, most in sizes))

    def _run(self, backend: Backend, work: Any, bench: Bench, efforts: list[Effort], resumes: bool) -> int:
        pair = efforts[0], efforts[1] if len(efforts) > 1 else efforts[0]._replace(rounds=0)  # one type to compile
        return backend.bind(solve_components)(
            self.game, work, bench, self.rules, pair, self.answer, self._plan, resumes
        )

    def _effort(self, method: Method, room: Room, is_ordered: bool = False) -> Effort:
        rounding: Any = (TERM_ROUNDINGS + method.floats) * EPS
        precision = Precision(rounding, EPS * (ROUGH_UNITS if method.is_rough else 1), TINY, float(method.blur), 0.0)
        if method.bits:
            from gmpy2 import mpfr

            unit = mpfr(2) ** -method.bits
            precision = Precision(unit * (TERM_ROUNDINGS + room.n_entries), unit, 0 * unit, 0.0, 0.0)
        dtype = object if method.bits else float
        return Effort(
            GRAPH_SEARCH << (1 + table.IN_COMPONENTS.index(method)),
            np.empty((room.n_slots, method.floats), dtype),
            np.empty((room.n, method.floats), dtype),
            precision,
            method.is_rough,
            is_ordered,
            method.refinements,
            method.rounds,
            method.faintest_leak,
        )

    def _try_harder(self, bench: Bench, methods: tuple[Method, ...]) -> bool:
        """Try the later methods on the loaded component."""
        part, facts = bench.part, self._facts[0]
        room = Room(*(int(facts[name]) for name in Room._fields))
        order = fill_reducing_order(_links(part, room), table.WIDEST_ORDERED) if methods else None
        n_entries = None if order is None else min(room.n**2 + room.n_entries + room.n, table.MOST_FILL)
        if not all(kind.takes_long_floats for kind in present(self.game.kinds[part.origin[: room.n_pairs]])):
            methods = tuple(method for method in methods if not method.bits)
        for method in methods:
            # Where play outlasts the range of floats, a total mostly does too, and more digits are worth little wait.
            may_overflow = facts["gap"] == np.inf and (facts["gains"] or facts["losses"]) and not self.rules.leak
            is_too_large = order is None or room.n_entries > table.MOST_FOR_LIBRARY / (20 if may_overflow else 1)
            if facts["cancelled"] or (method.bits and is_too_large):
                break
            dtype = object if method.bits else float
            most = n_entries if not method.bits else min(n_entries or 0, 50 * table.MOST_FOR_LIBRARY)
            own = bench._replace(graph=make_graph(room, dtype), factors=make_factors(room, most, dtype))
            if order is not None:
                own.factors.order[: room.n] = order
            with np.errstate(all="ignore"), _arithmetic(method.bits):
                efforts, backend, work, rules = (
                    [self._effort(method, room, order is not None)],
                    self.task.backend,
                    self.work,
                    self.rules,
                )
                if method.bits:
                    backend, work = REFERENCE, work._replace(scratch=work.scratch.astype(object))
                    self.rules = rules._replace(discount=rules.discount + efforts[0].precision.tiny)
                status, self.rules = self._run(backend, work, own, efforts, resumes=True), rules
            if status == FINISHED:
                return True
        return False

    def _leave_unproved(self, bench: Bench) -> None:
        if self.gives_up_on(self._facts[0]):
            raise UndefinedTotalError(int(bench.part.states[0]))
        self.task.backend.bind(keep_unproved)(bench.part, self.rules, self.answer, self._plan)

    def _solution(self) -> Solution:
        answer, facts, task = self.answer, self._facts[0], self.task
        size = max(-answer.values.min(), answer.values.max())
        if size == np.inf:
            size = np.abs(answer.values).max(where=np.isfinite(answer.values), initial=0)
        largest = answer.errors.max()
        bound = float(largest + EPS * size) if largest else 0.0  # with room to round the ends of the bounds outward
        names = [table.BACKUPS] * bool(self._n_cyclic < len(answer.values))
        names += [
            name
            for bit, name in enumerate([table.GRAPH_SEARCH, *(method.name for method in table.IN_COMPONENTS)])
            if facts["used"] & GRAPH_SEARCH << bit
        ]
        converged = bound <= self.tol or (task.given_tol is None and bound <= self._rounding_allowance(size))
        return Solution(
            answer.values,
            answer.policy,
            bound,
            max(int(facts["rounds"]), 1),
            bool(converged),
            ", ".join(names),
            errors=answer.errors,
            replies=Replies(*answer[-3:]) if self.game.has_sets else None,
        )

    def _rounding_allowance(self, size: float) -> float:
        """A default tolerance gives way to rounding, but only in step with the values and the rewards played."""
        played = self.answer.policy[self.answer.policy >= 0]
        paid = max(np.abs(self.game.rewards[played]).max(initial=0), self.task.arena.paid_size * 1e-4)
        cancelled = paid * 1e-5 / self.rules.leak if self.rules.leak else 0  # sums that large may cancel
        return DEFAULT_TOL * max(size, paid, cancelled)


def _arithmetic(bits: int) -> AbstractContextManager[Any]:
    if not bits:
        return nullcontext()
    import gmpy2

    return gmpy2.context(precision=bits)


def _links(part: Any, room: Room) -> sparse.csr_array:
    """Which of the component's states any pair links."""
    starts = part.row_start[part.first_pair[: room.n + 1]]
    links = np.ones(room.n_entries), part.successors[: room.n_entries].copy(), starts
    return sparse.csr_array(links, (room.n, room.n_slots))[:, : room.n]
