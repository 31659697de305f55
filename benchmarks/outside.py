"""Where the third-party data is that the repository does not hold."""

import os
from pathlib import Path

_SHARED = Path(__file__).resolve().parents[2] / "shared"

CORPUS = Path(os.environ.get("EXTRAP_CORPUS", _SHARED / "data"))
REAL_CASES = Path(os.environ.get("EXTRAP_REAL_CASES", _SHARED / "accuracy" / "real"))
WITHOUT_REAL_CASES = "To include them, set EXTRAP_REAL_CASES to the folder of real cases."
