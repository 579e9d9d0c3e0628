"""Writes the pickles of lone agents in this folder. Run it with version 0.1.0 (commit f8938e6) on the path."""

import gzip
import json
import pickle
from pathlib import Path

import fastolrm as fo

FOLDER = Path(__file__).parent
# State 1 ends the episodes, and the learner is not told so.
CORRIDOR = fo.MDP.from_dense([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[0.5, 0.2], [0, 0]])


def main():
    """Each agent is pickled with another protocol."""
    lone = {}
    for index, name in enumerate(json.loads((FOLDER / "expected.json").read_text())["agents"]):
        agent = pickle.loads(gzip.decompress((FOLDER / f"{name}.pickle.gz").read_bytes()))[0]
        lone[name] = pickle.dumps(agent, index % 6)
    agent = fo.OLRM2(CORRIDOR.without_transitions(), bounds="tight")
    for _ in range(10):
        agent.observe(0, 1, 0.2, 1)
        agent.end_episode()
    assert agent.memory.tallies["count"][2:].sum() > 0
    lone["endings"] = pickle.dumps(agent)
    lone["new"] = pickle.dumps(fo.OLRM(CORRIDOR, 3), 2)
    for name, data in lone.items():
        (FOLDER / f"lone-{name}.pickle.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
