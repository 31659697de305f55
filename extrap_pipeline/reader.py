"""The contract between the pipeline and a reader plugin."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from .core.options import ReaderFlags
from .core.text_files import decode as decode

if TYPE_CHECKING:
    import pandas as pd

    from .profile import Profile, Samples

HEAD_BYTES = 16_384


class Match(IntEnum):
    """How sure a reader is that an input is its own. The surest reader gets the input."""

    NO = 0
    GUESS = 1
    """It could be, as any text with columns could be a table. In a folder, surer inputs displace it."""
    NAME = 2
    """The name says so and the content does not, as for an empty file. Reading it will explain what is wrong."""
    CONTENT = 3
    """The content says so."""


class ReadOptions(ReaderFlags):
    """What the user said about the input, `ReaderFlags` included. A reader ignores what does not apply to it."""

    columns: Mapping[str, str] = field(default_factory=dict, kw_only=False)
    """The role of a table's column by its name, from `--column NAME=ROLE`."""
    own: Mapping[str, Any] = field(default_factory=dict)
    """The value of each `ReaderOption` that this reader declares, by its name."""
    explain: bool = False
    """Whether the remarks should show in detail what was found. A dry run asks that for one input."""


@dataclass(frozen=True)
class ReaderOption:
    """An option of one reader. Users set it with `--reader-option NAME=VALUE`, and `readers` lists it."""

    name: str
    help: str
    default: Any = None
    parse: Callable[[str], Any] = str
    """Turns the user's text into the value, or raises `ValueError`."""


class Reader(Protocol):
    """A class that takes no arguments, registered under the entry-point group `extrap_pipeline.readers`.

    The entry point's name is the reader's name. A reader parses and nothing else: parameters from paths,
    repetitions and reductions belong to ingest.

    A reader may have a `version`, for which that of its package stands otherwise. When it changes, the inputs in a
    store are read again, so raise it with each correction of the results.
    Its `options`, a sequence of `ReaderOption`, declare settings of its own.
    With `on_request = True` it is asked only under `--reader`. It may also follow the protocols below.
    """

    description: str

    def detect(self, path: Path, head: bytes) -> Match:
        """Judge a file by its first `HEAD_BYTES` bytes, or a folder, for which `head` is empty. Be quick."""

    def read(self, path: Path, options: ReadOptions) -> Profile | Samples:
        """Read the input, or raise `InputError`."""


@runtime_checkable
class ReadsFrames(Protocol):
    """A reader that also takes the DataFrames given to the Python interface."""

    def read_frame(self, frame: pd.DataFrame, options: ReadOptions) -> Samples:
        """Read a DataFrame, or raise `InputError`."""


@runtime_checkable
class ListsMembers(Protocol):
    """A reader of folders that says which files make up an input. Otherwise, all files directly in the folder do."""

    def members(self, folder: Path) -> list[Path]:
        """The files of the input, in a fixed order; none if the folder is not of this format."""


@dataclass(frozen=True)
class ToolName:
    """What a name means that a profiler made up, such as `scorep_bt_16x4_sum_n100`."""

    application: str = ""
    """The program and the kind of measurement. Runs that differ in it are not pooled."""
    chosen: str = ""
    """The part that the user chose, which is read like any name: `n100`."""
    repetitions: tuple[int, ...] = ()
    identifier: str = ""
    """A time stamp, a job id or the like."""
    is_run: bool = True
    """Whether the profile's own counts become parameters. False for a name that any run has, like `profile`."""
    is_unfinished: bool = False


@runtime_checkable
class KnowsNames(Protocol):
    """A reader that knows how its profiler names files and folders."""

    def read_name(self, name: str) -> ToolName | None:
        """What the name of a folder, or of a file without its extension, means. None if it is the user's own."""

    def superseded(self, paths: Sequence[Path]) -> Mapping[Path, str]:
        """Those of its inputs in a search that only repeat or precede others, each with a sentence that says so."""


@runtime_checkable
class Advises(Protocol):
    """A reader that takes files which detection cannot recognize, such as logs."""

    def advice(self, paths: Sequence[Path]) -> str:
        """What to tell a user whose files no reader has claimed, or ""."""

    def accepts(self, path: Path, options: ReadOptions) -> bool:
        """Whether a file is of the kind that the options are meant for, once the user has chosen this reader."""
