"""The JSON model file's objects. Pairs and sets refuse unknown keys, so that a misspelt one cannot pass unseen."""

from functools import reduce
from operator import or_
from types import NoneType
from typing import Annotated, Any, get_args

from msgspec import Meta, Raw, Struct, defstruct, field

from fastolrm.sets.kind import FileForm, Matrix, Vector
from fastolrm.sets.registry import KINDS

Index = Annotated[int, Meta(ge=-(2**62), le=2**62)]  # fits int64; the model's checks name the real range
ABSENT = Raw()


class Set(Struct, tag_field="kind", forbid_unknown_fields=True, omit_defaults=True, gc=False):
    pass


def _struct(form: FileForm) -> Any:
    fields = [(name, held, None) if NoneType in get_args(held) else (name, held) for name, held in form.fields.items()]
    return defstruct(f"{form.tag}_set", fields, bases=(Set,), tag=form.tag)


FORMS = {kind.form.tag: kind.form for kind in KINDS}
SETS = {tag: _struct(form) for tag, form in FORMS.items()}
AnySet: Any = reduce(or_, SETS.values())


class Pair(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    state: Index
    action: Index
    next: list[Index]
    reward: float | Vector
    p: Vector | None = None
    set: AnySet | None = None


class PairName(Struct):
    state: int
    action: int


class Version(Struct):
    version: int


class Document(Struct, omit_defaults=True, kw_only=True):
    version: int
    states: Index
    costs: bool = False
    pessimistic_rewards: bool = False
    per_state: bool = False
    state_names: Raw = ABSENT
    action_names: Raw = ABSENT
    labels: dict[str, list[Index]] = field(default_factory=dict)
    unlisted_reward: float | None = None
    reward_table: Matrix | None = None
    own_zeros: Matrix | None = None
    source_rows: list[Index] | None = None
    pairs: list[Raw]  # decoded in batches, so that few numbers are Python objects at a time
