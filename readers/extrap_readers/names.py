"""Words that several formats share."""

import re
import unicodedata

MISSING_WORDS = frozenset(
    {
        *("", "-", "--", "---", "?", "\N{EN DASH}", "\N{EM DASH}"),
        *("na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "\\n", "missing"),
        *("fail", "failed", "crash", "crashed", "timeout", "oom", "dnf"),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    }
)
"""What stands in place of a number that was not measured, in lower case."""
SUMMARY_WORDS = frozenset({"total", "totals", "grand_total", "sum", "average", "mean", "all"})
"""What stands in front of a row that sums up those above it."""


def clean_name(text: str) -> str:
    """A name without white space around it, and with accents spelled one way, so that equal names are equal."""
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())


def parameter_name(text: str) -> str:
    """A name that can stand in a formula and in `--at`: `block_size` for `block-size`."""
    return "_".join(re.findall(r"\w+", text))
