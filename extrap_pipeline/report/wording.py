"""Names and flags as the report and the figures put them."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from ..pmnf import Flag

FLAGS = {  # each with its short form for crowded rows, and its meaning
    Flag.TOO_FEW_POINTS: ("few points", "Too few values of a parameter were measured to tell growth from."),
    Flag.NOISY_REPETITIONS: ("noisy", "The repetitions of a point differ much. More would narrow the forecast."),
    Flag.POOR_FIT: ("poor fit", "No formula follows the measurements closely."),
    Flag.MISSING_POINTS: ("gaps", "Some runs lack this call path."),
    Flag.SEGMENTED: ("segmented", "The behaviour changes within the measured range. The last segment is continued."),
    Flag.FORECAST_DEPARTS_FROM_FORMULA: ("departs", "The forecast leans on the trend of the largest runs."),
    Flag.GROWTH_UNCERTAIN: ("uncertain", "A formula with another growth fits about as well."),
    Flag.PARAMETERS_CONFOUNDED: ("confounded", "The parameters were varied together, so their effects are mixed."),
}

_TYPE = r"(?:(?:const|static|virtual|inline|signed|unsigned|short|long|void|bool|char|int|float|double|\w+_t)[ *&]+)"
_SIGNATURE = rf"^{_TYPE}*([A-Za-z_][\w:~]*(?:<[^()]*>[\w:~]*)?)\((?:[A-Za-z_][^()]*)?\)(?: const)?$"


def brief_names(regions: pa.Array) -> pa.Array:
    """`solve` for `void solve(Domain&, int)`. What is not plainly a C++ signature stays as it is."""
    return pc.replace_substring_regex(regions, _SIGNATURE, r"\1")
