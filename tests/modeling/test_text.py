"""Formulas as text."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from extrap_pipeline.core.pmnf import Formulas
from extrap_pipeline.core.pmnf.text import formula_texts


@given(st.floats(1, 10), st.integers(-40, 40), st.sampled_from([1, -1]))
@example(9.99996, -5, 1)
@example(9.99996, 8, 1)
@example(1.23456, 5, 1)
def test_numbers_are_written_as_python_would(mantissa, power, sign):
    value = sign * mantissa * 10.0**power
    whole = abs(value - round(value)) <= 1e-9 * abs(value) and abs(value) < 1e9
    nearby = [round(value)] if whole else [float(f"{value * (1 + tie):.4g}") for tie in (-1e-12, 1e-12)]
    assert formula_texts(Formulas.constants(np.array([value]), 1), ["p"])[0].as_py() in [f"{x:.9g}" for x in nearby]
