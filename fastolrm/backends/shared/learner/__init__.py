"""The learners' loops. They work in units of the reward range, where rewards lie in [0, 1] and 1 is the best."""
