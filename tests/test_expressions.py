"""The expressions of `--derive`: their syntax, their limits, and their units."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extrap_pipeline import UsageError
from extrap_pipeline.core.expressions import Operand, parse_expressions
from extrap_pipeline.store.arithmetic import derived_metric, evaluate
from extrap_pipeline.store.records import MetricInfo

UNITS = {"time": "s", "wait": "ms", "visits": "occ", "sent": "bytes", "flops": "", "bw": "GB/s"}
METRICS = {name: MetricInfo(unit, "sum", 1, 1.0) for name, unit in UNITS.items()} | {
    "heap": MetricInfo("B", "max", 1, 1)
}


def value_of(text, **values):
    tree = parse_expressions([f"x={text}"])["x"].tree
    return float(evaluate(tree, {Operand(name): np.array(float(value)) for name, value in values.items()}))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a - b - 1", 2),
        ("a / b / 2", 1),
        ("2 * b^2", 18),
        ("-b^2", -9),
        ("2^b^2", 512),
        ("b**-1 * 1.5e1", 5),
        ("a \N{MULTIPLICATION SIGN} b \N{MINUS SIGN} .5", 17.5),
        ("log2(a + 2) + sqrt(b * 3) + max(a, b) + abs(-1)", 13),
        ("`a` +\n 007", 13),
    ],
)
def test_arithmetic(text, value):
    assert value_of(text, a=6, b=3) == pytest.approx(value)


@pytest.mark.parametrize("text", ["1/a", "min(1/a, 5)", "1/(1/a)", "log(a)", "sqrt(a - 1)", "9^9^9^9"])
def test_what_is_undefined_is_no_number(text):
    assert not np.isfinite(value_of(text, a=0))


def test_names_that_python_would_refuse_or_change():
    text = "x=lambda + \N{MICRO SIGN} + `Max time/rank`[ main->f ] + t['g[level=2]'] + _0"
    names = [("lambda",), ("\N{MICRO SIGN}",), ("Max time/rank", "main->f"), ("t", "g[level=2]"), ("_0",)]
    assert parse_expressions([text])["x"].operands == [Operand(*name) for name in names]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time/visits", "NAME=EXPRESSION"),
        ("a\tb=time", "NAME=EXPRESSION"),
        ("x=", "NAME=EXPRESSION"),
        ("x=time/", "is missing"),
        ("x=Total time/2", "backticks"),
        ("x=time*1,5", "decimals take a point"),
        ("x=time.real", "'.' cannot stand here"),
        ("x=time%2", "'%' cannot stand here"),
        ("x=open('notes.txt', 'w')", "no function 'open'"),
        ("x=lg2(time)", "Did you mean 'log2'"),
        ("x=max(time)", "two arguments"),
        ("x=max(*time)", "one|two|Only"),
        ("x=(time)(2)", "Only"),
        ("x=" + "(" * 300 + "a" + ")" * 300, "limit of 100 levels"),
        ("x=" + "-" * 900 + "a", "limit of 100 levels"),
        ("x=" + "a+" * 600 + "a", "limit of 1,000 characters"),
    ],
)
def test_what_is_no_expression(text, words):
    with pytest.raises(UsageError, match=words.replace(".", r"\.")):
        parse_expressions([text])


def test_definitions_that_double_each_other_are_refused():
    with pytest.raises(UsageError, match="1,000 operations"):
        parse_expressions(["x0=time", *(f"x{k + 1}=x{k}+x{k}" for k in range(60))])


@given(st.text("ab1 +-*/^()[]`'\",.=e", max_size=14))
def test_any_text_is_parsed_or_refused(text):
    try:
        expression = parse_expressions([f"x={text}"])["x"]
    except UsageError as error:
        assert str(error).startswith("--derive ")  # noqa: PT017
    else:
        assert evaluate(expression.tree, dict.fromkeys(expression.operands, np.array(2.0))).shape == ()


@pytest.mark.parametrize(
    ("text", "unit", "combine", "worse"),
    [
        ("x=time/visits", "s/occ", "ratio", 1),
        ("x=time/visits[step]", "s/occ", "sum", 1),
        ("x=time/time[main]", "", "sum", 1),
        ("x=p*time/size^3", "s", "sum", 1),
        ("x=time+1", "s", "ratio", 1),
        ("x=sent+2*sent", "bytes", "sum", 1),
        ("x=sent/time", "bytes/s", "ratio", -1),
        ("x=flops/time", "flops/s", "ratio", -1),
        ("x=2*size^3/time", "1/s", "ratio", -1),
        ("x=sent/time/2^30", "", "ratio", -1),
        ("x [GiB/s]=sent/time/2^30", "GiB/s", "ratio", -1),
        ("x=bw*time", "GB", "ratio", 1),
        ("x=time+wait/1000", "", "sum", 1),
        ("x=sqrt(time^2)", "s", "ratio", 1),
        ("x [MB]=heap/1e6", "MB", "max", 1),
    ],
)
def test_units_shares_and_rates(text, unit, combine, worse):
    info = derived_metric(parse_expressions([text])["x"], METRICS, ["p", "size"])
    assert (info.unit, info.combine, -1 if info.is_rate else 1) == (unit, combine, worse)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x=time+wait", "ms and s"),
        ("x=tiem", "Did you mean 'time'"),
        ("x=p[main]", "no metric 'p'"),
        ("p=time", "already"),
    ],
)
def test_what_the_store_cannot_give(text, words):
    with pytest.raises(UsageError, match=words):
        derived_metric(*parse_expressions([text]).values(), METRICS, ["p"])
