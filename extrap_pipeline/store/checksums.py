"""`checksums.json`: a hash of the footer of each Parquet file, which is the one part that a file cannot vouch for.

A footer is listed under the digest that it holds itself. So a file that is missing from the list, as after a kill or
when it comes from a backup, is never held against the hash of another. It is read in full instead.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from . import files
from .parquet import DIGEST_KEY, DamagedFileError, StoredFile, hash_of
from .records import digest

CHECKSUMS = "checksums.json"


def read_checksums(store: Path) -> dict[str, str] | None:
    """The list, or None where it is damaged. A missing one is empty."""
    with files.reporting_read_errors(store / CHECKSUMS):
        try:
            content = json.loads((store / CHECKSUMS).read_bytes())
            return dict(content["footers"]) if digest(content["footers"]) == content["digest"] else None
        except FileNotFoundError:
            return {}
        except (ValueError, KeyError, TypeError):
            return None


def update_checksums(store: Path, found: Mapping[str, str]) -> None:
    """Make the list that of the `footer_checksum` of today's files. One that is listed already keeps its hash."""
    known = read_checksums(store)
    footers = {key: (known or {}).get(key, found[key]) for key in sorted(found)}
    if footers != known:
        files.write_json(store / CHECKSUMS, {"footers": footers, "digest": digest(footers)})


def footer_checksum(file: StoredFile) -> tuple[str, str]:
    """The key under which a file is listed, and the hash that its footer has now."""
    return file.footer.get(DIGEST_KEY, b"").decode(), hash_of(file.stream, file.seal.body_bytes, file.stream.size())


def check(file: StoredFile, footers: Mapping[str, str] | None) -> bool:
    """Raise `DamagedFileError` unless a file matches its checksums. Says whether its footer is listed."""
    file.check_body()
    key, found = footer_checksum(file)
    if footers is None or key not in footers:
        return False
    if footers[key] != found:
        raise DamagedFileError(file.path, "its footer does not match its checksum")
    return True


def verify(path: Path, footers: Mapping[str, str] | None) -> None:
    """Raise `DamagedFileError` unless a file is as it was written."""
    with files.reading_parquet(path) as file:
        if not check(file, footers):
            for table in file.tables():
                table.validate(full=True)
