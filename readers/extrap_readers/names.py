"""Words that the text formats share."""

DEFAULT_CALLPATH = "<root>"
DEFAULT_METRIC = "<default>"

MISSING_WORDS = frozenset(
    {
        "",
        "-",
        "--",
        "?",
        "\N{EN DASH}",
        "\N{EM DASH}",
        "na",
        "n/a",
        "#n/a",
        "<na>",
        "nan",
        "-nan",
        "null",
        "none",
        "\\n",
    }
)
"""What stands in place of a number that was not measured, in lower case."""
