"""What version 0.1.0 pickled still opens, whole. stored/write.py made the files."""

import gzip
import json
import pickle

import pytest

import fastolrm as fo
from tests.learning.stored.write import FOLDER, FURTHER_STEPS, MDP, described

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def opened(name):
    return pickle.loads(gzip.decompress((FOLDER / f"{name}.pickle.gz").read_bytes()))


@pytest.mark.parametrize("name", EXPECTED["agents"])
def test_an_agent_keeps_its_counts_flags_and_checks(name):
    found, expected = described(opened(name)[0]), dict(EXPECTED["agents"][name]["before"])
    for check, stored in zip(found.pop("checks", []), expected.pop("checks", []), strict=True):
        assert check == pytest.approx(stored, rel=1e-12)
    assert found == expected


@pytest.mark.parametrize("name", EXPECTED["agents"])
def test_an_agent_plays_on_as_it_did(name):
    (agent, env), expected = opened(name), EXPECTED["agents"][name]
    result = fo.run(agent, env, FURTHER_STEPS, seed=1)
    found = described(agent)
    assert result.total_reward == pytest.approx(expected["total"], rel=0.02)  # another solver may break a tie otherwise
    assert [found[key] for key in ("steps", "flagged")] == [expected["after"][key] for key in ("steps", "flagged")]
    assert sum(found.get("counts", [agent.steps])) == agent.steps


@pytest.mark.parametrize("name", ["olrm2", "olrm", "olrm-tight"])  # those that were told the rewards
def test_a_new_plan_still_avoids_the_flagged_pair(name):
    agent = opened(name)[0]
    agent.replan()
    assert agent.policy_table()[0, 0] == 1


def test_environments_keep_their_adversaries():
    totals = [fo.run(fo.FixedPolicy(MDP, [0, 0, 0, 0, -1]), env, 200).total_reward for env in opened("environments")]
    assert totals == pytest.approx(EXPECTED["totals"])


def test_a_sweep_keeps_its_runs():
    (row,), (stored,) = opened("sweep").summary(), EXPECTED["summary"]
    assert list(row)[: len(stored)] == pytest.approx(stored)
