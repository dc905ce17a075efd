"""What senders are compared with: the model's classes, or without one the products at home."""

import cython

from edge_runtime.compiling.types import NONE, Floats, bint, i64, u64
from edge_runtime.containers.key_set import KeySet
from edge_runtime.model.profile import Fit, Profile
from edge_runtime.verdicts.policy import Policy
from edge_runtime.verdicts.unit_profile import UnitProfile

MOST_PRODUCTS = 512
KEPT_FITS, WINDOW_STRIDE = 521, 37
"""More than there can be classes or products, so a window's fits never share a slot."""


@cython.cclass
class Catalogue:
    """All senders share it."""

    policy: Policy
    classes: list[Profile]
    products: list[UnitProfile]
    """The self-taught units that a newcomer may be another of."""
    asks_every_class: bint
    """A network that does not read tokens may guess a class that fits worse than another. Its wrong guess
    must not make a stranger of a known device."""
    windows: i64
    """How many have been opened."""
    _tokens: KeySet
    """Those of all classes."""
    _fits: list[Fit | None]
    """The ones that were used lately. They would be most of each sender's memory."""

    def __init__(self, policy: Policy, classes: list[Profile], tokens: list[int], reads_tokens: bint) -> None:
        self.policy, self.classes, self.products, self._tokens = policy, classes, [], KeySet(tokens)
        self.asks_every_class, self.windows, self._fits = not reads_tokens, 0, [None] * KEPT_FITS

    @cython.ccall
    def offer(self, unit: UnitProfile) -> None:
        if not (self.classes or unit.is_computer) and len(self.products) < MOST_PRODUCTS:
            self.products.append(unit)

    @cython.ccall
    def withdraw(self, unit: UnitProfile | None) -> None:
        if unit is not None and unit in self.products:
            self.products.remove(unit)

    @cython.cfunc
    def weigh_token(self, token: u64, factor: float, evidence: Floats) -> None:
        """Count a token of some classes against those that would be surprised by it."""
        if self._tokens.has(token):
            for label in range(len(evidence)):
                profile: Profile = self.classes[label]
                evidence[label] -= factor * profile.points_against(token)

    @cython.cfunc
    def fit_for(self, window: i64, place: i64, profile: Profile) -> Fit:
        slot = (window * WINDOW_STRIDE + place) % KEPT_FITS
        fit: Fit | None = self._fits[slot]
        if fit is None:
            fit = Fit(profile)
            self._fits[slot] = fit
        if fit.window != window or fit.profile_number != profile.number:
            fit.restart(profile, window)
        return fit


@cython.cclass
class Candidates:
    """The catalogue as one sender sees it: with its own profile in the place of its class's."""

    catalogue: Catalogue
    own_label: i64
    own: Profile
    """While its identity is changed, these two stay the earlier device's."""

    def __init__(self, catalogue: Catalogue, blank: Profile) -> None:
        self.catalogue, self.own_label, self.own = catalogue, NONE, blank

    @cython.cfunc
    @cython.inline
    def profile(self, label: i64) -> Profile:
        return self.catalogue.classes[label] if label >= 0 and label != self.own_label else self.own
