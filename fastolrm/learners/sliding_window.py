"""UCRL2 on a sliding window."""

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, Seed
from fastolrm.learners.average import UCRL2Balls
from fastolrm.learners.epochs import EpochRule
from fastolrm.learners.learner import Learner
from fastolrm.model import MDP
from fastolrm.model.inputs import whole_number


@with_shared_text
class SlidingWindowUCRL2(Learner):
    """Gajane, Ortner and Auer's learner (2018) for models that change: UCRL2 on the latest steps alone.

    It flags no pair. It recovers once a change has filled its window, and pays for that by exploring for ever.

    Parameters
    ----------
    {known_to_baseline}
    window : int
        The number of steps from which it estimates.
    {delta}
    {baseline_options}
    {learner_options}

    Raises
    ------
    {learner_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> env = fo.Environment(fo.environments.riverswim(3))
    >>> agent = fo.SlidingWindowUCRL2(env.known(), window=5000)
    >>> _ = fo.run(agent, env, 20_000)
    >>> int(agent.counts.visits.sum())
    5000
    """

    def __init__(
        self,
        known: MDP,
        window: int,
        delta: float = 0.05,
        *,
        seed: Seed = 0,
        reward_range: tuple[float, float] | None = None,
        learn_rewards: bool = True,
        use_supports: bool = False,
        backend: BackendName | None = None,
    ) -> None:
        super().__init__(
            known,
            UCRL2Balls(use_supports),
            EpochRule(lazy=True),
            window=whole_number(window, "window", least=1),
            delta=delta,
            seed=seed,
            reward_range=reward_range,
            learn_rewards=learn_rewards,
            backend=backend,
        )
