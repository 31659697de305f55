"""`python -m extrap_pipeline` is the command `extrap-pipeline`."""

from .cli import main

main()
