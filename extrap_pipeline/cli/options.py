"""The options that several commands share. Each has the name of the Python function's argument."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import typer
from typer import Option

from .. import config

FormatName = Literal["table", "json", "csv"]

Store = Annotated[str, Option(metavar="DIR", help="The folder of the store. One store holds one experiment.")]
Format = Annotated[FormatName, Option(help="JSON and CSV are complete; the table is shortened.")]
Top = Annotated[int | None, Option(metavar="N", help="Give only so many rows, or in a table more than usual.")]
Rows = Annotated[int | None, Option(metavar="N", help="The table's rows.")]
RowsPerMetric = Annotated[int | None, Option(metavar="N", help="The table's rows for each metric.")]
Along = Annotated[str | None, Option(metavar="NAME", help="The parameter that is scaled up.  [default: the processes]")]
Force = Annotated[bool, Option("--force", help="Replace an output file that this program did not write.")]

Metric = Annotated[list[str] | None, Option(metavar="NAME", help="Only this metric. Repeat it for several.")]
Callpath = Annotated[
    list[str] | None,
    Option(metavar="GLOB", help="Only call paths like this, such as '*MPI_*' or a function's name. May be repeated."),
]
Where = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Only the runs with this parameter value.")]
At = Annotated[list[str] | None, Option(metavar="NAME=VALUE,...", help="The target scale, such as p=4096,n=50.")]
Target = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE,...", help="The target scale.  [default: 16 times the largest run]"),
]
Baseline = Annotated[str | None, Option(metavar="STORE", help="Compare with this older store.")]

Expect = Annotated[
    list[str] | None,
    Option(metavar="RULE", help="Such as '*MPI_Allreduce=O(log p)' or 'solve<=2.5 at p=4096'. May be repeated."),
]
ExpectFile = Annotated[str | None, Option(metavar="FILE", help="A TOML file of rules.")]
Junit = Annotated[str | None, Option(metavar="FILE", help="Write the verdicts as JUnit XML, for a CI server.")]

Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Profiles, tables, or folders that hold them.")]
Reader = Annotated[str | None, Option(metavar="NAME", help="Use this reader and do not detect the format.")]
Pattern = Annotated[
    str | None, Option(metavar="TEXT", help="How names give parameters, such as 'app_{p}_{n}' or 'p{p}/try{rep}'.")
]
Param = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="A parameter that the input lacks: n=50, or p=@jobsize from its metadata."),
]
WhereRead = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="Only the runs with this metadata, text column or parameter value."),
]
Column = Annotated[list[str] | None, Option(metavar="NAME=ROLE", help="The role of a table's column.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="A table's decimal mark, . or , where it is unclear.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The worksheet of a workbook.")]
Strict = Annotated[bool, Option("--strict", help="Stop at an unusable input, and store nothing.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would be done, and change nothing.")]

Reduce = Annotated[
    config.Reduce | None, Option(help="How the threads and ranks of one run are combined.  [default: mean]")
]
Scaling = Annotated[config.Scaling, Option(help="strong takes the sum over all processes, as --reduce sum does.")]
Inclusive = Annotated[bool, Option("--inclusive", help="Include callees in each value.")]
Processes = Annotated[
    str | None, Option(metavar="NAME", help="The parameter that counts processes, if its name is unusual.")
]

Method = Annotated[config.Method, Option(help="classic is the published procedure, for comparing with papers.")]
Measure = Annotated[config.Measure, Option(help="How the repetitions of one point are combined.")]
MaxTerms = Annotated[int, Option(metavar="N", help="The most terms in which one parameter may appear.")]
PolyExponents = Annotated[str | None, Option(metavar="LIST", help="The powers of a parameter, such as -1,0,1/2,1,2.")]
LogExponents = Annotated[str | None, Option(metavar="LIST", help="The powers of its logarithm, such as 0,1,2.")]
Segments = Annotated[bool, Option(help="Look for changes of behaviour.")]

Jobs = Annotated[
    int | None, Option(metavar="N", help="Worker processes.  [default: a Slurm job's cores, or else up to 4]")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler's workers.")]


def forwarded(context: typer.Context, *own: str) -> dict[str, Any]:
    """The command's options as arguments of its Python function, without those that concern only the printing."""
    return {name: value for name, value in context.params.items() if name not in ("format", "config", *own)}
