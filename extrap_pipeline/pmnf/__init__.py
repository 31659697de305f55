"""The performance model normal form: `c0 + sum of ck * p^ik * log2(p)^jk`, held as arrays for whole batches."""

from .formulas import Formulas
from .models import Flag, Models, Segments

__all__ = ["Flag", "Formulas", "Models", "Segments"]
