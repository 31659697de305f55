"""What the modeler believes before it sees a series, each with its reason.

The constants under "Random walk" and "Forecast" were chosen on real series; `benchmarks/accuracy/held_out.py` checks
that they hold on applications that were left out. `calibration` adapts the priors to each metric, and `Priors` holds
the result.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from ..profile import Floats
from .stats.arrays import Mask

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
ROUGH_GUIDE_WEIGHT, OUTGROWN = 0.2, 1.25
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
NEARLY_EXACT = 0.002
"""A count that a formula fits to within this share may have a negative constant, as `p - 1` messages have. Rounding
and a mean over the ranks keep such counts from fitting exactly."""
GRID_MISFIT, ROUNDED = 0.005, 0.0003
"""Real runs on a grid share errors of about this size along its lines, which further terms can mimic. So without
repetitions a closer fit earns nothing against a random walk, unless it is as close as rounded exact values allow."""

# ---- Random walk ----

WALK_SHARE = 0.3
"""How often a series shows that no formula holds to within its noise, before the batch is seen."""
CALM = 0.12
"""Below this prior of a random walk a batch is calm, and a fit to within the noise needs no other explanation."""
TIPPING_SHARE = (0.1, 0.25)
"""Where more of a batch's series than this show a walk, the others only hide theirs: they run on the same machine.
The first value is for single runs, in which a walk passes for noise more easily, and the second for repeated ones."""
CONTAGION, MOST_WALK_SHARE = 4.0, 0.9995
"""Beyond that share the odds of a walk rise with this power of the observed odds, and leave room for an exact fit."""
ROUGHNESS = 0.002 * 3.3 ** np.arange(6)
"""The scales of the walk's step over one doubling, from a quiet kernel to a congested network."""
TYPICAL_ROUGHNESS, ROUGHNESS_SPREAD = 0.04, 1.4
"""The median of the log-normal prior on that scale, and its standard deviation on the ln scale."""
AGEING = 1.18
"""Each step further back is this much rougher: small runs are often in another regime than large ones."""
STEP_POWER = 0.7
"""A step's scale grows with this power of its length: between a jump (1/2) and a change of slope (1)."""
SLOPE_ROUGHNESS = 0.5
"""What one unit of a curve's exponent adds to the scale, as a share: steep series stray further."""
POWER_FLATTENING = 0.5
"""A rough series has an effective exponent, not an algorithm's, so the shapes' weights are raised to this power."""
IDEAL_SCALING = 3.0
"""The further weight of 1, x and 1/x, which programs are designed to have."""
CENTRAL_EXPONENT, EXPONENT_DECAY = 0.3, 2.0
"""Most real series grow gently. The weight falls by e^2 for each unit of exponent away from 0.3."""
STEEP_FLOOR = 0.02
"""It never falls below this, as loop nests are steep in the size of a problem."""
WITH_CONSTANT = 0.65
"""The share of ordinary curves that are a constant plus a term, as latency plus volume is."""
TERM_DECAY = 1.7
"""The weight of such a term falls by e^1.7 for each unit of its exponent. Steep ones belong to the next family."""
TERM_SHARES = (0.07, 0.17, 0.35, 0.55, 0.75, 0.92)
"""The shares that such a term may have in the largest run, all equally likely."""

EMERGING = 0.35
"""The share of curves in which a steeper term is taking over: the scalability bug."""
LEAST_EMERGING, MOST_EMERGING = 0.2, 0.6
"""No sample moves that share out of this range, since the tool exists to find the one function that differs."""
EMERGING_SHARES = (0.2, 0.35, 0.5, 0.65, 0.8)
TYPICAL_SHARE, SHARE_SPREAD = 0.68, 0.3
"""The steeper term's share of the largest run. A small share cannot be told from a jump, so it has little weight."""
LEAST_GAP, MOST_GAP = 0.75, 3.0
TYPICAL_GAP, GAP_SPREAD = 1.6, 0.6
"""How much steeper it is than the rest. One more loop over the processes or the data adds 1 or 2."""
BASES = ((-1, 0), (-1 / 2, 0), (0, 0), (0, 1), (1 / 3, 0), (1 / 2, 0), (1, 0), (3 / 2, 0), (2, 0))
STEEP_TERMS = ((0, 1), (1 / 2, 0), (1, 0), (3 / 2, 0), (2, 0), (5 / 2, 0), (3, 0), (4, 0))
"""The shapes of the rest and of the steeper term. Finer steps could not be told apart in a rough series."""

# ---- What a batch teaches ----

BATCH_WEIGHT = 0.8
"""The most that a batch counts against these priors. So every hypothesis keeps a fifth of its weight. This and the
least share of emerging terms shrink in a batch of more than 400 series, where one function is a smaller share."""
TERM_WEIGHT = 0.9
"""The same for the number of terms, of which a batch shows much more than of any one shape."""
PSEUDO_SERIES = 2.0
"""The priors count as so many series, which keeps a few from teaching much."""
BATCH_BANDWIDTH = 0.14
"""A series speaks for the curves whose exponent is about this near to its own."""
BASE_BANDWIDTH = 0.35
"""And for emerging terms behind a base that is about this near."""

# ---- Forecast ----

FUTURE_WALK = 3.2
"""The 95% half-width of the walk over one doubling ahead, in units of the series' roughness."""
FUTURE_JUMP = 0.55
"""The same for what no series has shown yet, such as a full cache or another protocol, on the ln scale."""
FUTURE_BEND = 0.26
"""And for a change of slope, which adds up with the distance and not with its root."""
FUTURE_BATCH = 1.5
"""And in units of the batch's roughness: what has happened to other functions may happen to this one."""
FUTURE_DOWN = 0.38
"""The share of these last three that reaches downward. Smooth real series often turn slower, and seldom faster."""
STEEPER_THAN_CURVES = 0.15
"""The upper end of a rough series lies further out by this share, for bugs that are steeper than any curve's term."""
SELECTION = 1.15
"""The errors of a formula's coefficients are widened by this, since the formula was chosen for fitting well."""
EXACT_TIME_WIDTH = 1e-4
"""Over one doubling, for a time that fits exactly. Only a count is certain."""
LEAST_EXPONENT_ERROR = (0.0, 0.5, 0.25, 0.1)
"""However well a formula fits one, two or three values of a parameter, its exponent is this uncertain."""


@dataclass(frozen=True)
class Priors:
    """The priors of G groups of series, mostly the metrics of an experiment. Groups run along the last axis."""

    variance: Floats  # (3, G) the fields of `stats.noise.VariancePrior`
    borrowed: Floats  # (2, G) the variance of a series without repetitions, and its degrees of freedom
    timer: Floats  # (3, G) the fields of `stats.noise.Timer`
    is_count: Floats  # (G,) 1 where the metric counts something
    scatter_share: Floats  # (G,)
    walk_share: Floats  # (G,)
    rough: Floats  # (G,) 1 where most of many series follow no formula, so that a long search for one is in vain
    term_counts: Floats  # (3, G) like `TERM_COUNTS`
    shapes: Floats  # (P, H, G) the probability of each factor; H is the most that any parameter has
    curves: Floats  # (P, C, G) the probability of each curve under a random walk
    roughness: Floats  # (P, R, G) that of each of `ROUGHNESS`
    program_growth: Floats  # (P, G) ln of the factor by which the whole program grows over the next eightfold

    def __len__(self) -> int:
        return len(self.walk_share)


def roughness_prior() -> Floats:
    """(R,) the probability of each of `ROUGHNESS`."""
    weights: Floats = bell(np.log(ROUGHNESS), np.log(TYPICAL_ROUGHNESS), ROUGHNESS_SPREAD)
    return weights / float(weights.sum())


def contagion(share: Floats, repeated: Mask) -> Floats:
    """The prior of a random walk in a metric where that `share` of the series shows one."""
    tipping = np.take(TIPPING_SHARE, repeated.astype(int))
    log_odds = CONTAGION * (scipy.special.logit(share) - scipy.special.logit(tipping))
    return np.asarray(np.maximum(share, np.minimum(scipy.special.expit(log_odds), MOST_WALK_SHARE)))


def bell(x: Floats, centre: Floats | float, spread: float) -> Floats:
    """The Gaussian kernel, 1 at its centre."""
    return np.exp(-0.5 * ((x - centre) / spread) ** 2)
