"""The statistics that the modeler and the analyses share, each in one place. They work on arrays and do no I/O.

Inside a batch the series run along the last axis, so that each operation is one long loop over them.

`scipy.special` takes a sixth of a second to import, and most queries do not need it. So modules import only `scipy`,
which loads it on first use.
"""
