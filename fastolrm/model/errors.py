"""The error for a bad model, and the size limits that raise it."""

from typing import Any

MAX_STATES = 10**8
MAX_TRANSITIONS = 2**31 - 1  # indices are 32 bits wide
MAX_ACTION = 2**31 - 2
MAX_STEPS = 2**62
MAX_REWARD = 1e150  # leaves room to sum rewards over any horizon without overflow


class ModelError(ValueError):
    """A model, or a model file, is malformed. It is a kind of `ValueError`.

    Parameters
    ----------
    message : str
        The cause.
    state, action : int, optional
        The numbers of the pair at fault, if one is. They are kept as attributes of these names.
    names : tuple, optional
        The names of that state and that action, which the message then shows.

    Examples
    --------
    >>> import fastolrm as fo
    >>> try:
    ...     fo.MDP.from_dense([[[1, 0]], [[0.5, 0.4]]], [0, 0])
    ... except fo.ModelError as error:
    ...     print(error.state, error.action)
    1 0
    """

    def __init__(
        self, message: str, state: int | None = None, action: int | None = None, names: tuple[Any, Any] | None = None
    ) -> None:
        where = "state {!r}, action {!r}".format(*names) if names else f"state {state}, action {action}"
        super().__init__(message if state is None else f"{where}: {message}")
        self.state = state
        self.action = action


def check_size(n_states: int, n_transitions: int = 0) -> None:
    """Refuse a model past the limits. Call it before allocating anything of that size."""
    if n_states < 1:
        raise ModelError(f"a model needs at least one state, not {n_states}")
    if n_states > MAX_STATES:
        raise ModelError(f"{n_states:,} states are more than the limit of {MAX_STATES:,}")
    if n_transitions > MAX_TRANSITIONS:
        raise ModelError(f"{n_transitions:,} transitions are more than the limit of {MAX_TRANSITIONS:,}")
