"""Orders of growth and rules as people type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from extrap_pipeline import UsageError
from extrap_pipeline.analysis.checking.rules import parse_rule, read_rules
from extrap_pipeline.core.pmnf.parsing import parse_order


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("O(1)", [{}]),
        ("O(log p)", [{"p": (0, 1)}]),
        ("O(3 * log2(p))", [{"p": (0, 1)}]),
        ("O(nlogn)", [{"n": (1, 1)}]),
        ("O(log^2 p)", [{"p": (0, 2)}]),
        ("O(sqrt(p) log p)", [{"p": (0.5, 1)}]),
        ("O(p**(1/2))", [{"p": (0.5, 0)}]),
        ("O(n³ / p)", [{"n": (3, 0), "p": (-1, 0)}]),
        ("O(n^2.8074)", [{"n": (2.8074, 0)}]),
        ("O(p + p^2 + n)", [{"p": (2, 0)}, {"n": (1, 0)}]),
    ],
)
def test_spellings(text, terms):
    assert parse_order(text, ["p", "n"]) == terms


@pytest.mark.parametrize(
    ("rule", "position", "cause"),
    [
        ("f=O(log p", 10, "closing parenthesis"),
        ("f=O(p^)", 7, "an exponent is"),
        ("f=O(p^1/2)", 8, "in parentheses"),
        ("f=O(p - 1)", 7, "no differences"),
        ("f<=fast", 4, "plain number"),
        ("=O(p)", 1, "call path is missing"),
        ("f=O(" + "(" * 50 + "p" + ")" * 51, 24, "nested deeper"),
    ],
)
def test_a_fault_is_shown_with_its_position(rule, position, cause):
    with pytest.raises(UsageError, match=f"position {position}: .*{cause}"):
        parse_rule(rule)


def test_a_rule_is_never_run_as_code(tmp_path):
    with pytest.raises(UsageError, match="position"):
        parse_rule(f"f=O(open('{tmp_path}/made', 'w'))")
    assert not list(tmp_path.iterdir())


@given(st.lists(st.sampled_from([*"()^*/+-. `", "p", "log", "sqrt", "2", "0", "1e999", "within", "O("]), max_size=12))
def test_any_text_parses_or_is_refused(pieces):
    try:
        rule = parse_rule("f=O(" + "".join(pieces))
    except UsageError:
        return
    assert rule.orders()[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_rules(tmp_path, encoding):
    text = 'metric = "time"\r\n[[rule]]\r\ncallpath = "löse"\r\nexpect = "O(p)"\r\nwithin = "log p"\r\n'
    text += '[[rule]]\r\ncallpath = "*"\r\nbudget = 2.5\r\nat = { p = 64 }\r\n'
    (tmp_path / "rules.toml").write_bytes(text.encode(encoding))
    assert list(map(str, read_rules([], tmp_path / "rules.toml"))) == ["löse=O(p) within log p", "*<=2.5 at p=64"]


def test_a_mistyped_key_gets_a_suggestion(tmp_path):
    (tmp_path / "rules.toml").write_text('[[rule]]\ncallpath = "f"\nexpcet = "O(p)"\n')
    with pytest.raises(UsageError, match=r"rules.toml, rule 1: .*expcet.*expect"):
        read_rules([], tmp_path / "rules.toml")
