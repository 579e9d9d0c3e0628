"""The record of the pairs that have failed a check."""

from typing import Any, NoReturn


class Flags(dict[tuple[Any, Any], int]):
    """The step at which each (state, action) was flagged. Plans do not read it, so it refuses a user's edits."""

    def _add(self, pair: tuple[Any, Any], step: int) -> None:
        super().__setitem__(pair, step)

    def _remove(self, pair: tuple[Any, Any]) -> None:
        super().__delitem__(pair)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("an agent's flags cannot be changed; make a new agent, or edit a copy: dict(agent.flagged)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return dict, (dict(self),)  # a copy is its owner's to edit
