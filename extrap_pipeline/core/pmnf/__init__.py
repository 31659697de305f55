"""The performance model normal form: `c0 + sum of ck * p^ik * log2(p)^jk`, held as arrays for whole batches."""

from .formulas import Formulas
from .models import Fits, Flag, Segments

__all__ = ["Fits", "Flag", "Formulas", "Segments"]
