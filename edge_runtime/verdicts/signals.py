"""What a window says of its sender, as a `Signal`. Nothing here changes any state."""

import cython

from edge_runtime.compiling.types import NONE, SELF_TAUGHT, bint, i64
from edge_runtime.model.profile import Fit, Profile
from edge_runtime.verdicts.catalogue import Candidates, Catalogue
from edge_runtime.verdicts.policy import Policy
from edge_runtime.verdicts.states import Signal
from edge_runtime.verdicts.unit_profile import UnitProfile
from edge_runtime.verdicts.window import Window

TOO_LITTLE, A_LITTLE, ENOUGH, PLENTY, OVERDUE = range(5)
"""How much of a sender has been heard, by the policy's packets. The last also takes its `sure_after`."""
HOPELESS_ROWS, HOPELESS_FACTOR = 32, 3.0


@cython.cfunc
def rejects(policy: Policy, fit: Fit, heard: i64) -> bint:
    return (heard >= PLENTY and fit.excess() > 1) or (heard != TOO_LITTLE and policy.is_strange(fit))


@cython.cfunc
def may_be_untrained(window: Window, catalogue: Catalogue) -> bint:
    """A brief training misses the connections that last for days, so only another stack speaks against it."""
    for label in range(len(catalogue.classes)):
        profile: Profile = catalogue.classes[label]
        if profile.is_brief:
            fit = window.fit(label)
            is_near: bint = label == window.leader or fit.matched_weight() > fit.unseen_weight
            if is_near and not catalogue.policy.stack_changes(fit):
                return True
    return False


@cython.cfunc
def is_hopeless(window: Window, catalogue: Catalogue) -> bint:
    """Whether more of a stranger's packets could not change this window's answer."""
    if window.rows < HOPELESS_ROWS:
        return False
    if window.leader == NONE:
        return not may_be_a_product(window, catalogue)
    return window.fit(window.leader).excess() > HOPELESS_FACTOR


@cython.cfunc
def among_classes(window: Window, catalogue: Catalogue, heard: i64) -> i64:
    """For an undecided sender."""
    fit = window.fit(window.leader)
    if catalogue.policy.fits(fit) and window.has_evidence:
        return Signal.FITS
    if heard >= ENOUGH and _is_all_familiar(window, catalogue):
        return Signal.ALL_FAMILIAR
    if not rejects(catalogue.policy, fit, heard):
        return Signal.NOTHING
    for other in range(len(catalogue.classes) if catalogue.asks_every_class else 0):
        if not rejects(catalogue.policy, window.fit(other), heard):
            return Signal.NOTHING
    return Signal.FITS_NOTHING


@cython.cfunc
def _is_all_familiar(window: Window, catalogue: Catalogue) -> bint:
    """Whether the leading class has sent all of this before, and no class but its twins comes close."""
    fit = window.fit(window.leader)
    if fit.has_unseen or not fit.weight:
        return False
    for label in range(len(catalogue.classes)):
        is_close: bint = window.lead_over(label) < catalogue.policy.clear_lead
        if is_close and not fit.profile.is_twin(catalogue.classes[label]):
            return False
    return window.has_evidence


@cython.cfunc
def product_of(window: Window, catalogue: Catalogue, surely: bint) -> UnitProfile | None:
    most: float = 0
    found: UnitProfile | None = None
    for place in range(len(catalogue.products)):
        unit: UnitProfile = catalogue.products[place]
        fit = window.fit_with(unit.profile, place)
        is_better: bint = fit.matched_weight() > most and catalogue.policy.is_same_product(fit)
        if is_better and (not surely or catalogue.policy.fits_surely(fit)):
            found, most = unit, fit.matched_weight()
    return found


@cython.cfunc
def may_be_a_product(window: Window, catalogue: Catalogue) -> bint:
    for place in range(len(catalogue.products)):
        unit: UnitProfile = catalogue.products[place]
        fit = window.fit_with(unit.profile, place)
        if fit.matched_weight() > fit.unseen_weight and catalogue.policy.may_be_same_product(fit):
            return True
    return False


@cython.ccall
def is_a_sibling(window: Window, catalogue: Catalogue, label: i64) -> bint:
    """Whether the window that gave a label now favours another class. A twin needs more than luck."""
    policy, lead = catalogue.policy, window.lead_over(label)
    if lead < policy.sibling_lead:
        return False
    fit = window.fit(window.leader)
    return policy.fits(fit) and (
        lead >= policy.sure_lead or not fit.profile.is_twin(catalogue.classes[label])
    )


@cython.cfunc
def of_inquiry(inquiry: Window, candidates: Candidates, label: i64, has_lasted: bint) -> i64:
    """For one whose traffic is over the threshold of the sender's own profile."""
    policy, own = candidates.catalogue.policy, inquiry.fit(label)
    if label != SELF_TAUGHT:
        fit = inquiry.fit(inquiry.leader)
        # An inquiry has seen little, so another class needs a clear lead.
        lead = policy.sure_lead if policy.fits_surely(fit) else policy.takeover_lead
        is_enough: bint = policy.fits(fit) and fit.matched_weight() >= policy.takeover_weight
        if is_enough and inquiry.lead_over(label) >= lead:
            if policy.is_blatant(own):
                return Signal.OTHER_CLASS
            return Signal.MISTAKEN if policy.fits_surely(fit) else Signal.NOTHING
        if not policy.is_strange(fit):
            return Signal.NOTHING
    is_other: bint = policy.is_blatant(own) and policy.is_another_stack(own, has_lasted)
    return Signal.OTHER_STACK if is_other else Signal.NOTHING
