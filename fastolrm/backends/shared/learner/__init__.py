"""The learners' loops. Rewards and values are in units of the reward range: rewards lie in [0, 1], and 1 is the best."""
