"""A bad file gets an error that names it. Whatever does load can be played."""

import gzip
import json
import pickle

import numpy as np
import pytest

import fastolrm as fo
from tests.learning.stored.write import FOLDER, MDP, environment
from tests.learning.test_agent_files import AGENTS, play

ODD_NUMBERS = [-2, -1, 0, 1, 2, 5, 7, 10**6, 2**31 - 1, 2**62, 0.5, 1e300, np.nan, np.inf]
ODD_VALUES = [None, True, -1, 0, 3, 10**30, 0.5, np.nan, "OLRM", "system", [], {}]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.npz"


def contents(name, path):
    agent = AGENTS[name](environment(1000))
    play(agent, 900, 0)
    agent.save(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("fastolrm_agent").tobytes()), arrays


def write(path, header, arrays):
    np.savez(path, fastolrm_agent=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def is_refused(path):
    try:
        agent = fo.load_agent(path)
    except fo.ModelError as error:
        assert str(path) in str(error)
        return True
    if agent._playable.mdp.n_states == MDP.n_states:
        try:
            play(agent, 20, 1)
        except ValueError as error:  # it may have become an agent for another model
            assert "rules out" in str(error) or "outside the learner's range" in str(error) or "no action" in str(error)
    return False


def mutated_array(values, random):
    way, number = random.integers(8), ODD_NUMBERS[random.integers(len(ODD_NUMBERS))]
    if way < 3 or not values.size:
        return [values.ravel()[1:], values[None], np.append(values, 1)][way % 3]
    values = values.astype(np.result_type(values, type(number)(0), np.int64))
    values.flat[random.integers(values.size)] = number
    return values


def mutated_header(header, random):
    key = list(header)[random.integers(len(header))]
    if isinstance(header[key], dict) and random.random() < 0.8:
        return header | {key: mutated_header(header[key], random)}
    if random.random() < 0.1:
        return {name: value for name, value in header.items() if name != key}
    return header | {key: ODD_VALUES[random.integers(len(ODD_VALUES))]}


@pytest.mark.parametrize("name", ["olrm2-tight", "olrm-tight", "psrl", "window", "fixed"])
def test_mutated_contents(name, path):
    (header, arrays), random, refused = contents(name, path), np.random.default_rng(0), 0
    for _ in range(60):
        if random.random() < 0.3:
            write(path, mutated_header(header, random), arrays)
        else:
            key = random.choice(list(arrays))
            write(path, header, arrays | {key: mutated_array(arrays[key], random)})
        refused += is_refused(path)
    assert refused > 30


@pytest.mark.parametrize("name", ["agent-1.npz", "lone-olrm2-tight.pickle.gz", "lone-olrm-tight.pickle.gz"])
def test_mutated_and_truncated_bytes(name, path):
    data, random = (FOLDER / name).read_bytes(), np.random.default_rng(0)
    data = gzip.decompress(data) if name.endswith(".gz") else data
    for length in (0, 1, 2, *random.integers(len(data), size=10)):
        path.write_bytes(data[:length])
        assert is_refused(path)
    for _ in range(50):
        changed = bytearray(data)
        changed[random.integers(len(data))] = random.integers(256)
        path.write_bytes(changed)
        is_refused(path)


@pytest.mark.parametrize(
    ("name", "column", "value", "cause"),
    [
        ("olrm2-tight", "plan.policy", 5, "none of its own pairs"),
        ("olrm2-tight", "plan.best_state", 5, "plan.best_state names a state"),
        ("olrm2-tight", "plan.values", np.nan, "plan.values holds nan"),
        ("olrm2-tight", "move.outcome", 2, "does not rise"),
        ("olrm2-tight", "move.outcome", 0, "rule out"),
        ("olrm2-tight", "pair.samples", 1, "not the sum"),
        ("olrm2-tight", "flag.pair", 6, "flag.pair names a pair"),
        ("window", "window.successor", 4, "the window does not hold"),
        ("psrl", "drawn.probabilities", 2, "distribution"),
    ],
)
def test_the_cause_is_named(name, column, value, cause, path):
    header, arrays = contents(name, path)
    arrays[column].flat[0] = value
    write(path, header, arrays)
    with pytest.raises(fo.ModelError, match=cause):
        fo.load_agent(path)


def test_newer_and_foreign_files(path):
    header, arrays = contents("psrl", path)
    with pytest.raises(fo.ModelError, match="read it with load_agent"):
        fo.load(path)
    astray = header["generator"] | {"state": header["generator"]["state"] | {"pos": 10**6}}
    for make, cause in [
        (lambda: write(path, header | {"version": 2}, arrays), "version 2 is unknown"),
        (lambda: write(path, header | {"generator": astray}, arrays), "generator's state is damaged"),
        (lambda: write(path, header, arrays | {"more": np.zeros(1)}), "'more' is no part"),
        (lambda: fo.save(MDP, path), "holds a model"),
        (lambda: np.savez(path, x=np.zeros(1)), "not written by agent.save"),
        (lambda: path.write_text("state,action\n"), "neither a file from agent.save nor"),
        (lambda: path.write_bytes(pickle.dumps([1])), "holds a list"),
        (lambda: path.write_bytes(pickle.dumps(fo.StandardRobust(MDP))), "pickle.load"),
    ]:
        make()
        with pytest.raises(fo.ModelError, match=cause):
            fo.load_agent(path)


def test_a_pickle_runs_nothing(path):
    class Opener:
        def __reduce__(self):
            return open, (str(path.with_name("made")), "w")

    path.write_bytes(pickle.dumps(Opener()))
    with pytest.raises(fo.ModelError, match=r"names _?io\.open"):
        fo.load_agent(path)
    assert list(path.parent.iterdir()) == [path]
