"""What version 0.1.0 pickled still opens, whole. stored/write.py and stored/write_lone.py made the files."""

import gzip
import json
import pickle

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.learners.state import state_of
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
def test_an_agent_plays_on_as_well(name):
    """A learner plans anew with today's bounds, so one that is still exploring takes other actions than it did."""
    (agent, env), expected = opened(name), EXPECTED["agents"][name]
    result = fo.run(agent, env, FURTHER_STEPS, seed=1)
    found = described(agent)
    assert result.total_reward >= 0.97 * expected["total"]
    if name not in ("olrm2-tight", "olrm2-tight-unflagged", "ucrl2"):
        assert result.total_reward == pytest.approx(expected["total"])
    assert [found[key] for key in ("steps", "flagged")] == [expected["after"][key] for key in ("steps", "flagged")]
    assert sum(found.get("counts", [agent.steps])) == agent.steps


@pytest.mark.parametrize("name", ["olrm2", "olrm", "olrm-tight"])  # those that were told the rewards
def test_a_new_plan_still_avoids_the_flagged_pair(name):
    agent = opened(name)[0]
    agent.replan()
    assert agent.policy_table()[0, 0] == 1


@pytest.mark.parametrize("name", [*EXPECTED["agents"], "endings", "new"])
def test_load_agent_gives_what_pickle_gives(name, tmp_path):
    packed, plain, expected = FOLDER / f"lone-{name}.pickle.gz", tmp_path / "plain", opened(f"lone-{name}")
    plain.write_bytes(gzip.decompress(packed.read_bytes()))
    fo.load_agent(plain).save(tmp_path / "new")
    for path in (packed, plain, tmp_path / "new"):
        found = state_of(fo.load_agent(path))
        assert found.header == state_of(expected).header
        np.testing.assert_equal(found.columns, state_of(expected).columns)


def test_load_agent_refuses_what_is_no_agent():
    with pytest.raises(fo.ModelError, match=r"olrm\.pickle\.gz: this pickle names .*Environment"):
        fo.load_agent(FOLDER / "olrm.pickle.gz")


def test_options_and_learnt_rewards_are_kept():
    agent = fo.load_agent(FOLDER / "lone-olrm2-tight.pickle.gz", backend="reference")
    assert (agent.bounds, agent.backend, agent.explain(0, 0).cause) == ("tight", "reference", "detector")
    means = agent.counts.paid[:5] / agent.counts.visits[:5]
    assert 3 * means - 1 == pytest.approx([0.1 * 369 / 1159, 0, 1, 0, 0.4], abs=1e-9)  # 369 gambles were lost


def test_made_up_moves_become_endings():
    agent = opened("lone-endings")
    assert agent.counts.visits.tolist() == [0, 10, 0, 0]
    assert state_of(agent).columns["state.endings"].tolist() == [0, 10]


def test_environments_keep_their_adversaries():
    totals = [fo.run(fo.FixedPolicy(MDP, [0, 0, 0, 0, -1]), env, 200).total_reward for env in opened("environments")]
    assert totals == pytest.approx(EXPECTED["totals"])


def test_a_sweep_keeps_its_runs():
    (row,), (stored,) = opened("sweep").summary(), EXPECTED["summary"]
    assert list(row)[: len(stored)] == pytest.approx(stored)
