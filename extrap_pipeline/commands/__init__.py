"""One module per command. Each module here is a command of that name, and the command line finds it by that alone.

A module has the class of its options, `execute`, which does the work, the public Python function, and `terminal`, whose
docstring is the command's help. Numerical libraries are imported inside the functions, so that `--help` needs none.
"""
