"""Fixtures for the tests of the store."""

import ctypes
import os

import pytest

_CAPABILITY_VERSION_3 = 0x20080522
_IGNORING_PERMISSIONS = 0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH


@pytest.fixture
def forbid(tmp_path):
    """Sets the mode of paths. Root gives up its right to ignore modes until the test ends."""
    header, capabilities, modes = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)(), {}

    def set_effective(bits):
        capabilities[0] = bits
        assert ctypes.CDLL(None).capset(header, capabilities) == 0

    def change(*paths, mode=0):
        for path in (tmp_path / path for path in paths):
            modes[path] = path.stat().st_mode
            path.chmod(mode)

    if is_root := os.geteuid() == 0:
        ctypes.CDLL(None).capget(header, capabilities)
        set_effective((effective := capabilities[0]) & ~_IGNORING_PERMISSIONS)
    yield change
    for path, mode in reversed(modes.items()):
        path.chmod(mode)
    if is_root:
        set_effective(effective)
