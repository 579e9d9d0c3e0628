"""Nature's choice in a KL ball may hold tiny probabilities, which are not known to many digits.

A proof that freezes the choice needs only some member of the ball. A slightly gentler tilt can be measured to be one.
"""

import numpy as np

from fastolrm.backends.game import EPS, Game, Replies
from fastolrm.model.ragged import Array, owners, reduce_rows
from fastolrm.sets.kl import KL

FAINT = 1e-3  # of its nominal probability
EASING = 1e-11  # of the tilt


def as_members(game: Game, replies: Replies) -> tuple[Replies, Array]:
    """Nearly the same replies, and a mask of pairs at which their floats are members of the set as they stand."""
    from scipy.special import rel_entr

    chosen, nominal, pairs = replies.listed, game.probabilities, owners(game.row_start)
    is_faint = reduce_rows(np.logical_or, (chosen > 0) & (chosen < FAINT * nominal), game.row_start)
    if not (is_faint := is_faint & (game.kinds == KL.number)).any():
        return replies, is_faint
    with np.errstate(all="ignore"):
        eased = np.where(chosen > 0, chosen * (nominal / chosen) ** EASING, 0)
        eased /= np.bincount(pairs, eased)[pairs]
        terms = rel_entr(eased, nominal)
        noise = EPS * (8 + 2 * np.diff(game.row_start)) * (1 + np.bincount(pairs, np.abs(terms)))
        is_member = is_faint & (np.bincount(pairs, terms) + noise <= game.radii)
    return replies._replace(listed=np.where(is_member[pairs], eased, chosen)), is_member
