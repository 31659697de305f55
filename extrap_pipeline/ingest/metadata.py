"""What of an input's metadata may be stored. Stores and reports are passed on, and profilers record the environment."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..core.settings import to_number
from ..vocabulary import key_of

_SECRET = r"passw|passphr|secret|credential|cookie|bearer|token(?!s|iz)|auth(?!or(?!iz))|(?:api|access|private).?key"
_SECRET_KEY = re.compile(rf"{_SECRET}|_(?:key|pass|pwd|pin)$")
_SECRET_TEXT = re.compile(rf"(?i:{_SECRET})|://[^/\s]*[@?]|\b(?:gh[pous]_|glpat-|hf_|sk-|xox.-|AKIA|eyJ)[\w-]{{12}}")
_OF_THE_USER = re.compile(r"(?:^|_)(?:cmd\w*|command\w*|arg[sv]|user|username|cwd|home|working_?dir\w*)(?:_|$)")
_VARIABLE = re.compile(r"(?i:(?:.*[._ ])?env(?:iron\w*)?(?:[._ :].*)?)|[A-Z][A-Z\d_]+")
_SETTING = re.compile(r"[A-Za-z_,-]{0,16}")


def without_secrets(metadata: Mapping[str, str]) -> dict[str, str]:
    """The entries that describe the run, and neither the user nor their secrets."""
    return {key: text for key, text in metadata.items() if _is_harmless(key, text)}


def _is_harmless(key: str, text: str) -> bool:
    if _SECRET_KEY.search(key_of(key)) or _SECRET_TEXT.search(text):
        return False
    if to_number(text) is not None:  # It could be a parameter.
        return key != "uid"
    if _OF_THE_USER.search(key_of(key)):
        return False
    return not _VARIABLE.fullmatch(key) or bool(_SETTING.fullmatch(text))  # as `OMP_PROC_BIND=close`
