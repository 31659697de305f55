"""`checksums.json`: a hash of the footer of each Parquet file, which is the one part that a file cannot vouch for.

A footer is listed under the digest that it holds itself. So a file that is missing from the list, as after a kill or
when it comes from a backup, is never held against the hash of another.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from .records import digest

CHECKSUMS = "checksums.json"


def read_checksums(store: Path) -> Mapping[str, str] | None:
    """The list, or None where it is damaged or cannot be read. A missing one is empty."""
    try:
        state = (store / CHECKSUMS).stat()
        return _parsed(store / CHECKSUMS, state.st_ino, state.st_ctime_ns)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, KeyError, TypeError):
        return None


@lru_cache(maxsize=4)
def _parsed(path: Path, *version: int) -> Mapping[str, str] | None:
    """The list is asked for whenever a file is opened, so each version of it is read once."""
    content = json.loads(path.read_bytes())
    return dict(content["footers"]) if digest(content["footers"]) == content["digest"] else None


def checksums_json(footers: Mapping[str, str]) -> dict[str, object]:
    """The content of the file."""
    return {"footers": dict(sorted(footers.items())), "digest": digest(footers)}
