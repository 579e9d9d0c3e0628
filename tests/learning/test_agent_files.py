"""A saved, pickled or copied agent carries on as the original does."""

import copy
import os
import pickle

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import garnet, riverswim
from fastolrm.learners import ConfidenceSet, Detector, EpochRule, TightSet, columns
from fastolrm.learners.state import state_of
from tests.learning.stored.write import FOLDER, MDP, environment

AGENTS = {
    "olrm2": lambda env: fo.OLRM2(env.mdp, 0.1),
    "olrm2-tight": lambda env: fo.OLRM2(env.known(), bounds="tight", forgive=True, learn_rewards=True, seed=3),
    "olrm": lambda env: fo.OLRM(env.known(), 4, reward_range=(-1, 2)),
    "olrm-tight": lambda env: fo.OLRM(env.known(), 4, bounds="tight", forgive=True),
    "ucrl2": lambda env: fo.UCRL2(env.known(), use_supports=True),
    "klucrl": lambda env: fo.KLUCRL(env.known()),
    "psrl": lambda env: fo.PSRL(env.known(), seed=np.random.Generator(np.random.MT19937(1))),
    "window": lambda env: fo.SlidingWindowUCRL2(env.known(), 100),
    "parts": lambda env: fo.Learner(env.known(), TightSet(), EpochRule(1.5), Detector(bets=True)),
    "fixed": lambda env: fo.FixedPolicy(MDP, [[0, 0, 0, 0, -1], [1, 0, 0, 0, -1]]),
    "robust": lambda env: fo.StandardRobust(MDP),
    "minimax": fo.Minimax,
}


class Bold(ConfidenceSet):
    def update(self, planner, counts, clock):
        planner.updates = getattr(planner, "updates", 0) + 1
        planner.set_balls(1 / planner.updates)


class Noting(fo.OLRM2):
    __slots__ = ("slot",)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.npz"


def reloaded(agent, path, **options):
    agent.save(path)
    return fo.load_agent(path, **options)


def assert_same(agent, other):
    first, second = state_of(agent), state_of(other)
    assert first.header == second.header and list(agent.flagged.items()) == list(other.flagged.items())
    np.testing.assert_equal(first.columns, second.columns)


def play(agent, steps, seed):
    """By hand, from wherever the agent is. The gamble turns hostile, and some episodes end early."""
    random, state, actions = np.random.default_rng(seed), 0, []
    for _ in range(steps):
        actions.append(action := agent.act(state))
        is_lucky = agent.steps < 600 and random.random() < 0.9
        successor = 0 if state else 3 if action else 1 if is_lucky else 2
        agent.observe(state, action, [0.1 * (successor == 2), 1, 0, 0.4][state], successor)
        state = successor
        if random.random() < 0.02:
            state = 0
            agent.end_episode()
    return actions


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_carries_on_exactly(name, path):
    agent, untouched, resumed = (AGENTS[name](environment(1000)) for _ in range(3))
    for seed, steps in enumerate([1, 30, 271, 601, 333, 500]):
        copies = [reloaded(agent, path), pickle.loads(pickle.dumps(agent)), copy.copy(agent)]
        resumed = reloaded(resumed, path)
        expected = play(untouched, steps, seed)
        for other in (agent, resumed, *copies):
            assert type(other) is type(agent) and play(other, steps, seed) == expected
            assert_same(other, untouched)
            if seed % 2:
                other.end_episode(terminated=True)
        if seed % 2:
            untouched.end_episode(terminated=True)
    if name == "olrm2-tight":
        assert len(agent.explain(0, 0).steps) > 1 and resumed.explain(0, 0) == agent.explain(0, 0)


def test_a_waiting_learner_carries_on_and_its_rows_grow(path):
    env = fo.Environment(garnet(300, 3, 40))
    agent = fo.OLRM2(env.known(), bounds="tight", learn_rewards=True)
    fo.run(agent, env, 3001)
    assert agent.memory.settings["is_waiting"]
    loaded = reloaded(agent, path)
    assert fo.run(loaded, env, 30_000, seed=1).total_reward == fo.run(agent, env, 30_000, seed=1).total_reward
    assert_same(loaded, agent)


@pytest.mark.parametrize("sets", [fo.L1Ball(0.2, "all"), fo.KLBall(0.1), fo.Simplex()])
def test_names_costs_and_sets_are_kept(sets, path):
    mdp = riverswim(3).with_uncertainty(sets).with_names(["a", (1, "b"), "c"], ["left", "right"]).as_costs()
    env, agent = fo.Environment(mdp), fo.OLRM2(mdp, bounds="tight")
    fo.run(agent, env, 100)
    loaded = reloaded(agent, path.with_suffix(".gz"))
    assert fo.run(loaded, env, 500).total_reward == fo.run(agent, env, 500).total_reward
    assert loaded.act((1, "b")) == agent.act((1, "b"))
    assert_same(loaded, agent)


def test_the_back_end_is_kept_or_chosen(path):
    env = fo.Environment(riverswim(3), horizon=3)
    agent = fo.OLRM(env.known(), 3, bounds="tight")
    fo.run(agent, env, 100)
    loaded = reloaded(agent, path, backend="reference")
    assert loaded.backend == reloaded(loaded, path).backend == "reference"
    assert fo.run(loaded, env, 200).total_reward == fo.run(agent, env, 200).total_reward
    with pytest.raises(ValueError, match="backend must be"):
        fo.load_agent(path, backend="gpu")


def test_a_users_own_code_is_pickled_and_not_saved(path):
    env = fo.Environment(riverswim(3))
    bold, noting, marked = fo.Learner(env.known(), Bold()), Noting(env.known()), fo.OLRM2(env.known())
    noting.slot, noting.itself, marked.note = [1], noting, "mine"
    for agent, cause in ((bold, r"confidence \(Bold\)"), (noting, "class Noting"), (marked, "attribute note")):
        fo.run(agent, env, 100)
        with pytest.raises(ValueError, match=f"{cause}.*use pickle"):
            agent.save(path)
        twin = pickle.loads(pickle.dumps(agent))
        assert fo.run(twin, env, 300).total_reward == fo.run(agent, env, 300).total_reward
        assert_same(twin, agent)
    twin = copy.deepcopy(noting)
    assert twin.itself is twin and twin.slot == [1] and twin.slot is not noting.slot and not path.exists()


def test_a_failed_save_keeps_the_older_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    fo.OLRM2(MDP, 0.1).save(path)
    broken = fo.OLRM2(MDP, 0.2)
    broken._memory.values[:] = np.nan
    with pytest.raises(ValueError, match=r"cannot save .*plan\.values holds nan"):
        broken.save(path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        fo.OLRM2(MDP, 0.2).save(path)
    assert fo.load_agent(path).delta == 0.1 and list(path.parent.iterdir()) == [path]


def test_a_file_holds_only_what_was_seen(path):
    agent = fo.SlidingWindowUCRL2(MDP, 10**7)
    play(agent, 50, 0)
    agent.save(path)
    assert path.stat().st_size < 50_000


@pytest.mark.parametrize("name", ["olrm2-tight", "olrm"])
def test_every_field_is_stored_or_declared_derived(name):
    agent = AGENTS[name](environment(10))
    play(agent, 10, 0)
    tables = columns.tables_of(agent)
    found = {
        (table, field)
        for table in tables.keys() - {"given", *columns.SCRATCH}
        for field in tables[table].dtype.names or [None]
    }
    declared = [(table, field) for table, field, _ in columns.STORED.values()]
    declared += [(table, field) for table, fields in columns.DERIVED.items() for field in fields.split()]
    assert found == set(declared) and len(found) == len(declared)
    assert vars(agent).keys() == columns.AGENT_ATTRIBUTES and vars(agent._planner).keys() <= columns.PLANNER_ATTRIBUTES


def test_a_file_of_version_1_opens():
    agent = fo.load_agent(FOLDER / "agent-1.npz")
    assert (type(agent), agent.steps, agent.delta, agent.bounds, agent.forgive) == (fo.OLRM2, 1500, 0.1, "tight", True)
    assert agent.flagged == {(0, 0): 1437} and agent.counts.visits.tolist() == [447, 303, 304, 143, 303, 0]
    assert (agent.epoch, len(agent.explain(0, 0).steps), agent.explain(0, 0).visits_after) == (78, 2, 93)
    assert fo.run(agent, environment(1), 100).total_reward == pytest.approx(20)  # it keeps to the safe action
