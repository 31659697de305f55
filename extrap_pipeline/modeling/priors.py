"""What the modeler believes before it sees a series, each with its reason.

What only real series can tell is in `Tuning`, whose values are fitted. `calibration` adapts the priors to each metric,
and `Priors` holds the result.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from ..profile import Floats
from . import tuned

# ---- Shapes ----

PUBLISHED_POLY = tuple(sorted({i / 4 for i in range(13)} | {i / 3 for i in range(10)}))
DEFAULT_POLY = (-3, -2, -3 / 2, -1, -3 / 4, -2 / 3, -1 / 2, -1 / 3, -1 / 4, *PUBLISHED_POLY, 7 / 2, 4)
DEFAULT_LOG = (0, 1, 2)

USUAL = 1.0
"""The weight of a shape that programs often have. Trees give logarithms, the faces and edges of a domain give roots,
and loop nests give whole powers."""
_SHAPE_WEIGHTS: dict[float, list[tuple[float, float]]] = {
    1.6: [(1, 0)],
    1.5: [(0, 1), (-1, 0)],
    USUAL: [(0, 2), (1 / 3, 0), (1 / 2, 0), (2 / 3, 0), (1, 1), (3 / 2, 0), (2, 0), (3, 0)],
    0.2: [(-3, 0), (-2, 0), (-1, 1), (-2 / 3, 0), (-1 / 2, 0), (-1 / 3, 0), (1 / 2, 1), (1, 2), (2, 1), (4, 0)],
}
RARE = 0.06
"""Any other shape fits noise as well as a usual one does, and is seldom the truth."""
HUMP = 0.01
"""A falling power times a logarithm rises first, so it can pass for growth that it will not keep up."""
TIE_BREAK = 3e-4
"""Of two shapes that fit alike the slower one wins, whatever the rounding errors."""
TERM_COUNTS = (0.3, 0.55, 0.15)
"""The shares of formulas with no term, one, and more. Most functions have one cause of growth or none."""
FURTHER_TERM = 0.2
"""Each term after the second is this much less likely again."""
GUIDE_WEIGHT = 0.7
"""How often a time follows its visits or bytes. The rest of the prior stays, so a time can still outgrow them."""
ROUGH_GUIDE_WEIGHT, OUTGROWN = 0.5, 1.25
"""The same for a rough series. Roughness comes mostly from waiting, which no count foretells. Such data say too little
to overrule a guide, so a time that has risen by this factor more than its counts gets none."""
CONSTANT_COST = 0.6
"""How often one visit or byte costs the same at every value of a parameter."""


def shape_weight(poly: float, log: float, expected: bool = False) -> float:
    """The relative prior weight of a shape. An exponent that the user expects or asks for counts as usual."""
    known = next((weight for weight, shapes in _SHAPE_WEIGHTS.items() if (poly, log) in shapes), None)
    if expected or (poly not in DEFAULT_POLY and log == 0):
        return max(known or 0, USUAL)
    return known or (HUMP if poly < 0 < log else RARE)


OTHER_GROWTH = 0.15
"""Exponents that differ by more than this, over the next eightfold, are different growths."""

# ---- Independent errors ----

NOISE = 0.03
"""The relative noise of one run where nothing tells it: that of a quiet cluster."""
NOISE_DOF = 2.0
"""That guess is as firm as three repetitions."""
POINT_DOF = 8.0
"""The points of one series are about equally noisy."""
BORROWED_DOF = 20.0
"""Series without repetitions share the batch's typical residual this firmly. Far larger ones are then no noise."""
SCATTER_SHARE = 0.2
"""How often points scatter otherwise than the repetitions say, as when each scale ran on other nodes."""
SCATTER_RANGE = 5.0
"""The width of the range of ln(scatter), over which its prior is flat."""
LARGE_SCATTER = 0.01
"""Scatter that nothing accounts for is ever less likely beyond this. Larger misfit is better told as a random walk."""
LARGE_NOISE = 0.1
"""The same for noise that was only borrowed from the batch, unless the batch is calm."""
GRID_MISFIT, ROUNDED = 0.005, 0.0003
"""Real runs on a grid share errors of about this size along its lines, which further terms can mimic. So without
repetitions a closer fit earns nothing against a random walk, unless it is as close as rounded exact values allow."""
NEARLY_EXACT = 0.002
"""A count that a formula fits to within this share may have a negative constant, as `p - 1` messages have. Rounding
and a mean over the ranks keep such counts from fitting exactly."""

# ---- Random walk ----

WALK_SHARE = 0.3
"""How often a series shows that no formula holds to within its noise, before the batch is seen."""
CALM = 0.12
"""Below this prior of a random walk a batch is calm, and a fit to within the noise needs no other explanation."""
TIPPING_SHARE = 0.17
"""Where more of a batch's series than this show a walk, the others only hide theirs: they run on the same machine."""
CONTAGION, MOST_WALK_SHARE = 4.0, 0.9995
"""Beyond that share the odds of a walk rise with this power of the observed odds, and leave room for an exact fit."""
ROUGHNESS = 0.005 * 4.0 ** np.arange(4)
"""The scales of the walk's step over one doubling, from a quiet kernel to a congested network."""
ROUGHNESS_PRIOR = np.array([0.14, 0.36, 0.36, 0.14])
STEP_POWER = 0.7
"""A step's scale grows with this power of its length: between a jump (1/2) and a change of slope (1)."""

# ---- What a batch teaches ----

BATCH_WEIGHT = 0.8
"""The most that a batch counts against these priors. So every hypothesis keeps a fifth of its weight. This and the
least share of emerging terms shrink in a batch of more than 400 series, where one function is a smaller share."""
PSEUDO_SERIES = 2.0
"""The priors count as so many series, which keeps a few from teaching much."""

# ---- Forecast ----

EXACT_TIME_WIDTH = 1e-4
"""Over one doubling, for a time that fits exactly. Only a count is certain."""
LEAST_EXPONENT_ERROR = (0.0, 0.5, 0.25, 0.1)
"""However well a formula fits one, two or three values of a parameter, its exponent is this uncertain."""


@dataclass(frozen=True)
class Tuning:
    """How rough series behave along one kind of parameter: a count of processes or threads, or a problem's size."""

    is_size: bool
    ageing: float  # each step further back is this much rougher, as small runs are often in another regime
    tails: float  # the power of the steps' density: 1 for Cauchy's heavy tails, and more for fewer jumps
    designed: float  # the further weight of the shapes that programs are designed to have
    gentler: float  # a shape's weight falls by e to this power for each unit of exponent below the usual one
    steeper: float  # the same above it
    steeper_term: float  # the same for a term beside a constant
    with_constant: float  # the share of ordinary curves that are a constant plus a term, as latency plus volume is
    cache: float  # the weight of the curves whose cost per element steps up
    device: float  # and of those that are flat until a device is full
    shared_bend: float  # how much of a bend that most series share is added to the scale of that step
    explained_away: float  # the odds of an emerging term fall by e to this power, times that part of the last step
    emerging: float  # the share of curves in which a steeper term is taking over: the scalability bug
    emerging_share: float  # that term's typical share of the largest run
    emerging_spread: float  # its standard deviation
    emerging_gap: float  # and how much steeper it typically is than the rest
    lone_step: float  # the factor on the odds of steeper growth where only the last step speaks for it
    bandwidth: float  # a series speaks for the curves whose exponent is about this near to its own
    base_bandwidth: float  # and for emerging terms behind a base whose exponent is about this near
    future_walk: float  # the 95% reach of the walk over one doubling ahead, in units of the series' roughness
    future_jump: float  # the same for what no series has shown yet, such as another protocol, on the ln scale
    future_bend: float  # and for a change of slope, which adds up with the distance and not with its root
    future_down: float  # the share of these last two that reaches downward
    future_steep: float  # the factor on the reach of the posterior's steep end, for bugs steeper than any curve
    outgrow_spread: float  # the scale by which the difference of two rough exponents strays from its forecast

    @classmethod
    def of(cls, is_size: bool) -> Tuning:
        """The fitted values for a kind of parameter."""
        return cls(is_size, **{name: values[is_size] for name, values in tuned.TABLE.items()})


@dataclass(frozen=True)
class Priors:
    """The priors of G groups of series, mostly the metrics of an experiment. Groups run along the last axis."""

    variance: Floats  # (3, G) the fields of `stats.noise.VariancePrior`
    borrowed: Floats  # (2, G) the variance of a series without repetitions, and its degrees of freedom
    timer: Floats  # (3, G) the fields of `stats.noise.Timer`
    is_count: Floats  # (G,) 1 where the metric counts something
    walk_share: Floats  # (G,)
    rough: Floats  # (G,) 1 where most of many series follow no formula, so that a long search for one is in vain
    term_counts: Floats  # (3, G) like `TERM_COUNTS`
    is_size: Floats  # (P, G) 1 where a parameter is a size; the same in all groups
    shapes: Floats  # (P, H, G) the probability of each factor; H is the most that any parameter has
    curves: Floats  # (P, C, G) the probability of each curve under a random walk
    shared_bend: Floats  # (P, N, G) what the machine adds to ln of most series in the step to each node
    program_growth: Floats  # (P, G) ln of the factor by which the whole program grows over the next eightfold

    def __len__(self) -> int:
        return len(self.walk_share)


def contagion(share: Floats) -> Floats:
    """The prior of a random walk in a metric where that `share` of the series shows one."""
    log_odds = CONTAGION * (scipy.special.logit(share) - scipy.special.logit(TIPPING_SHARE))
    return np.asarray(np.maximum(share, np.minimum(scipy.special.expit(log_odds), MOST_WALK_SHARE)))


def bell(x: Floats, centre: Floats | float, spread: float) -> Floats:
    """The Gaussian kernel, 1 at its centre."""
    return np.exp(-0.5 * ((x - centre) / spread) ** 2)
