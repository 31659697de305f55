"""Reading a DataFrame without storing it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.settings import IngestSettings
from ..errors import UsageError, listing
from ..store.memory import MemoryStore
from .inputs import unstored_frame_input
from .staging import Excluded, StagingTask, prepare
from .update import tell_notes

if TYPE_CHECKING:
    import pandas as pd


def memory_store(frame: pd.DataFrame, settings: IngestSettings) -> MemoryStore:
    """The rows that `ingest` would store of a DataFrame."""
    prepared = prepare(StagingTask(unstored_frame_input(frame), settings, known=None, varying=(), staging=None))
    if isinstance(prepared, Excluded):
        offered = (f"{name} ({listing(values)})" if values else name for name, values in prepared.offered.items())
        raise UsageError(f"--where leaves no row. It can choose by: {listing(offered)}.")
    tell_notes([prepared[0]])
    return MemoryStore(*prepared)
