"""Find the function that will stop an HPC program from scaling, from profiles of a few small runs.

Each command of `extrap-pipeline` is a function here. Reader plugins use `profile`, `reader`, `vocabulary` and `errors`.
All other modules are internal.
"""

from importlib import import_module

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on its first use, so that a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Python binds a subpackage's name on its first import. That must come before the function of the same name is bound.
for _name in "export", "ingest", "report":
    import_module(f".{_name}", __name__)
    globals()[_name] = __getattr__(_name)
