"""Fixed splits of each state's radius among its pairs. Each leaves a game with a set per pair, and a weaker nature."""

import numpy as np

from fastolrm.backends.game import EPS, Replies
from fastolrm.model.ragged import Array, reduce_rows
from fastolrm.solvers.pair_values import merged_gains
from fastolrm.solvers.per_state.plateaus import Terrain, on_plateaus
from fastolrm.solvers.per_state.steps import Stepper
from fastolrm.solvers.transforms import without_rewards

NEARLY = 1e-4  # a share that falls short of blocking by this part was meant to block
TRICKLE = 1e-11  # of a radius. In the long run, any share is enough to make a pair fall that can.
UNSPENT = 1e-11  # of the shares that may give way, so that rounding cannot take their sum past the radius


def fitted(stepper: Stepper, terrain: Terrain, shares: Array) -> Array:
    """Nearly these shares, using up each state's radius. One that blocks must not be rounded down; others give way."""
    states, radii = stepper.task.model.states, stepper.sharing.radii[stepper.task.model.states]

    def per_state(values: Array) -> Array:
        return np.bincount(states, values)[states]

    firm = np.where(shares >= terrain.blocking * (1 - NEARLY), terrain.blocking, 0)
    firm[per_state(firm) > radii * (1 + 4 * EPS)] = 0  # a radius counts to its last digits where it drops a successor
    loose = np.maximum(shares - firm, 0) + TRICKLE * radii
    left = np.maximum(radii - per_state(firm) * (1 + stepper.sharing.rounding), 0) * (1 - UNSPENT)
    return firm + left * (loose / np.where(radii > 0, per_state(loose), 1))


def against_every_action(stepper: Stepper, terrain: Terrain, gains: Array, shares: Array) -> Array:
    """From shares against a floor's policy. That leaves out the risky pairs of plateaus, which nature must spoil."""
    states = stepper.task.model.states
    is_left_out = terrain.is_risky & terrain.is_flat[states]
    if stepper.sharing.is_given or not is_left_out.any():
        return shares
    ahead = Stepper(stepper.task, None, without_rewards(stepper.game))
    ahead.step(merged_gains(gains, ahead.sharing.rounding * np.abs(gains).max()), 1.0)
    spoiling = ahead.sharing.shares * is_left_out
    if spoiling.any():
        left = np.maximum(stepper.sharing.radii - np.bincount(states, spoiling, len(gains)), 0)
        shares = np.where(terrain.is_flat[states], on_plateaus(stepper, terrain, left).shares, shares)
    return np.where(is_left_out, spoiling, shares)


def keeps_to_radius(stepper: Stepper, replies: Replies) -> Array:
    """Per pair, whether the replies at its state are surely within that state's radius, just as their floats stand."""
    from scipy.special import rel_entr

    game, sharing, states = stepper.game, stepper.sharing, stepper.task.model.states
    chosen, nominal = replies.listed, game.probabilities
    weights = sharing.weights if len(sharing.weights) else 1.0
    terms = rel_entr(chosen, nominal) if sharing.is_kl else weights * np.abs(chosen - nominal)
    terms = terms + sharing.rounding * (np.abs(terms) + weights * (chosen + nominal))
    distances = reduce_rows(np.add, terms, game.row_start) + replies.outside_mass * (1 + sharing.rounding)
    return np.bincount(states, distances)[states] <= sharing.radii[states]
