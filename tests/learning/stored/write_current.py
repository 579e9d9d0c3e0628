"""Writes agent-1.npz, a file in version 1 of the format. Once that version is released, the file must not change."""

import fastolrm as fo
from tests.learning.stored.write import FOLDER, environment

if __name__ == "__main__":
    env = environment(1000)
    agent = fo.OLRM2(env.known(), 0.1, "tight", forgive=True, learn_rewards=True)
    fo.run(agent, env, 1500)
    agent.save(FOLDER / "agent-1.npz")
