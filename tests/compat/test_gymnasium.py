import numpy as np
import pytest

import fastolrm as fo


def make(name, **options):
    """The newest version of an environment."""
    gym = pytest.importorskip("gymnasium")
    return gym.make(max(key for key in gym.registry if key.startswith(f"{name}-v")), **options)


def test_frozen_lake():
    mdp = fo.MDP.from_gymnasium(make("FrozenLake"))
    assert (mdp.n_states, mdp.labels["terminated"].tolist()) == (16, [5, 7, 11, 12, 15])
    assert fo.solve_discounted(mdp, 0.99).value[0] == pytest.approx(0.5420259320, abs=1e-8)


def test_cliff_walking():
    mdp = fo.MDP.from_gymnasium(make("CliffWalking"))
    assert (mdp.labels["init"].tolist(), mdp.labels["terminated"].tolist()) == ([36], [48])
    assert fo.solve_discounted(mdp, 0.9).value[36] == pytest.approx(-7.4581341717, abs=1e-8)


@pytest.mark.parametrize("name", ["Taxi", "CliffWalkingSlippery", "FrozenLake8x8"])
def test_values_solve_the_tables_own_bellman_equation(name):
    env = make(name)
    value = fo.solve_discounted(fo.MDP.from_gymnasium(env), 0.9).value
    for state, moves in env.unwrapped.P.items():
        best = max(sum(p * (r + 0.9 * value[t] * (not ends)) for p, t, r, ends in steps) for steps in moves.values())
        assert value[state] == pytest.approx(best, abs=2e-8)


def test_one_successor_entered_with_and_without_ending():
    mdp = fo.MDP.from_gymnasium({0: {0: [(0.5, 0, 1, False), (0.5, 0, 3, True)]}})
    np.testing.assert_allclose(fo.solve_discounted(mdp, 0.5).value, [2 / 0.75, 0], atol=1e-8)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [([(1, 1, 0, False)], "out of range"), ([(1, 0)], "expected"), ([], "expected"), ([(0.5, 0, 0, False)], "sum to")],
)
def test_a_bad_table_is_refused(steps, cause):
    with pytest.raises(fo.ModelError, match=f"state 0, action 2: .*{cause}"):
        fo.MDP.from_gymnasium({0: {2: steps}})


def test_an_environment_with_no_table_is_refused():
    with pytest.raises(fo.ModelError, match="CartPoleEnv has no toy-text table"):
        fo.MDP.from_gymnasium(make("CartPole"))


def first_value(env):
    return fo.solve_discounted(fo.MDP.from_gymnasium(env), 0.5).value[0]


def test_a_fickle_passenger_is_refused_by_name():
    env = make("Taxi", fickle_passenger=True)
    with pytest.raises(fo.ModelError, match="fickle_passenger=True"):
        fo.MDP.from_gymnasium(env)
    assert first_value(env.unwrapped.P) == first_value(make("Taxi"))


def test_a_wrappers_own_table_is_the_one_read():
    gym = pytest.importorskip("gymnasium")

    class Doubled(gym.RewardWrapper):
        def __init__(self, env):
            super().__init__(env)
            self.P = {
                s: {a: [(p, t, 2 * r, ends) for p, t, r, ends in steps] for a, steps in moves.items()}
                for s, moves in env.unwrapped.P.items()
            }

        def reward(self, reward):
            return 2 * reward

    env = gym.wrappers.TimeLimit(Doubled(make("CliffWalking")), 50)
    assert first_value(env) == pytest.approx(2 * first_value(env.unwrapped))
    assert fo.MDP.from_gymnasium(env).labels["init"].tolist() == [36]
    with pytest.raises(fo.ModelError, match="ClipReward"):
        fo.MDP.from_gymnasium(gym.wrappers.ClipReward(env, -1, 1))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("TransformReward", (abs,)), ("StickyAction", (0.25,)), ("TransformAction", (lambda a: 3 - a, None))],
)
def test_a_wrapper_that_the_table_does_not_describe_is_refused_by_name(name, arguments):
    wrapper = getattr(pytest.importorskip("gymnasium").wrappers, name)
    with pytest.raises(fo.ModelError, match=rf"wrapper {name} .*env\.unwrapped"):
        fo.MDP.from_gymnasium(wrapper(make("FrozenLake"), *arguments))


def test_wrappers_that_change_no_step_are_seen_through():
    gym = pytest.importorskip("gymnasium")

    class Named(gym.Wrapper):
        title = "lake"

    env = gym.wrappers.FlattenObservation(gym.wrappers.RecordEpisodeStatistics(Named(make("FrozenLake"))))
    assert first_value(env) == first_value(env.unwrapped)


@pytest.mark.parametrize(("state", "action", "policy"), [(1, 0, 1), (1, 1, 2), (-3, -1, 1)])
def test_spaces_that_do_not_start_at_0(state, action, policy):
    gym = pytest.importorskip("gymnasium")
    env = gym.Env()
    env.observation_space, env.action_space = (gym.spaces.Discrete(2, start=start) for start in (state, action))
    env.initial_state_distrib = np.array([1, 0])
    env.P = {s: {action + a: [(1, state + 1, a + s - state, False)] for a in range(2)} for s in (state, state + 1)}
    mdp = fo.MDP.from_gymnasium(env)
    result = fo.solve_discounted(mdp, 0.5)
    assert result.value == pytest.approx([3, 4]) and result.policy.tolist() == [policy] * 2
    assert mdp.labels["init"].tolist() == [0]
    del env.P[state]
    with pytest.raises(fo.ModelError, match=f"observations start at {state}"):
        fo.MDP.from_gymnasium(env)


def test_a_table_of_lists_and_one_with_its_columns_swapped():
    assert first_value([[[(1, 0, 3, False)]]]) == pytest.approx(6)
    with pytest.raises(fo.ModelError, match="terminated must be True or False, not 3"):
        fo.MDP.from_gymnasium([[[(1, 0, False, 3)]]])


@pytest.mark.parametrize("learner", [fo.OLRM2, fo.UCRL2])
def test_average_reward_is_refused_on_cliff_walking(learner):
    env = make("CliffWalking")
    agent = learner(fo.MDP.from_gymnasium(env).without_transitions())
    with pytest.raises(ValueError, match="use OLRM"):
        fo.run(agent, env, 10)
    assert agent.steps == 0
    hidden = pytest.importorskip("gymnasium").wrappers.TransformReward(env, float)  # no table describes this
    with pytest.raises(ValueError, match="use OLRM"):
        fo.run(agent, hidden, 10**5)


def test_a_run_tells_the_state_reached_and_how_each_episode_ended():
    notes = []

    class Noting(fo.FixedPolicy):
        def observe(self, state, action, reward, next_state):
            notes.append(next_state)

        def end_episode(self, terminated=None):
            notes.append(terminated)

    mdp = fo.MDP.from_gymnasium(make("CliffWalking"))
    agent = Noting(mdp, fo.solve_discounted(mdp, 0.9).policy)
    result = fo.run(agent, make("CliffWalking"), 30)
    assert notes[:15] == [*range(24, 36), 48, True, 24]
    assert (result.episode_returns.tolist(), result.episode_ends.tolist()) == ([-13, -13], [13, 26])
    assert result.regret is None and result.expected_regret is None
    notes.clear()
    assert fo.run(agent, make("CliffWalking", max_episode_steps=2), 3).episode_returns.tolist() == [-2]
    assert notes == [24, 25, False, 24]
