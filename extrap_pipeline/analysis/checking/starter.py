"""A first file of rules, which today's models pass."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core import outputs
from ...core.pmnf import Formulas
from ...core.pmnf.parsing import leading_terms, name_text
from ...core.pmnf.text import factor_text
from ...core.text import point_text
from ...program.prediction import predicted_at
from ...program.targets import default_target
from ...store.models import StoredModels
from .rules import Rule

MOST_PER_METRIC = 200
_HEAD = """\
# Expectations for `extrap-pipeline check`. Each rule holds a call path to the growth that it had when this file
# was written ({view}). Tighten those that grow faster than they should.
#
# A rule may also have:
#   callpath = "*MPI_*"          a pattern, with * and ?
#   except = ["*MPI_Init"]       patterns to leave out
#   within = "p^(1/4)"           how much faster it may grow and still pass
#   in = "p"                     judge the growth in these parameters only
#   budget = 2.5                 in place of expect: the most that each call path may cost ...
#   at = {{ p = 4096 }}            ... at this point
"""

log = logging.getLogger(__name__)


def write_starter(target: Path, models: StoredModels) -> list[Rule]:
    """Write a rule for each call path, or for the largest of a metric that has many."""
    blocks = [_HEAD.format(view=_comment(str(models.info.view)))]
    rules: list[Rule] = []
    for metric in (name for name in models.metrics if models.info.metrics[name].has_data):
        own = _largest(models.of_metric(metric))
        formulas, orders = own.column("formula").to_pylist(), _order_texts(own.formulas, own.info.parameters)
        for path, formula, order in zip(own.callpaths.to_pylist(), formulas, orders, strict=True):
            rules.append(Rule(path, order, metrics=[metric], origin=f"{target}, rule {len(rules) + 1}"))
            lines = f"callpath = {_quoted(path)}", f"metric = {_quoted(metric)}", f"expect = {_quoted(order)}"
            blocks.append("[[rule]]\n" + "\n".join(lines) + f"  # {_comment(formula)}\n")
    outputs.write_text(target, "\n".join(blocks))
    return rules


def _largest(models: StoredModels) -> StoredModels:
    if len(models) > MOST_PER_METRIC:
        point = default_target(models.info)
        size = np.fmax(np.abs(predicted_at(models, point)), np.abs(models.measured))
        log.info(
            "Of %s call paths with %s, the %d largest at %s get a rule. --callpath chooses others.",
            *(f"{len(models):,}", models.metrics[0], MOST_PER_METRIC, point_text(point)),
        )
        models = models.take(np.argsort(-size, kind="stable")[:MOST_PER_METRIC])
    return models.take(models.paths.tree_order())


def _order_texts(formulas: Formulas, names: Sequence[str]) -> list[str]:
    """`O(...)` for each of a few formulas. A factor that falls counts as constant."""
    texts = []
    for coefficients, poly, log_power in zip(formulas.coefficients, formulas.poly, formulas.log, strict=True):
        powers = np.stack([poly, log_power], axis=2)[coefficients > 0].tolist()
        terms = [{name: (i, j) for name, (i, j) in zip(names, row, strict=True) if (i, j) > (0, 0)} for row in powers]
        leading = leading_terms([*terms, {}])
        products = (" * ".join(_factor(name, *powers) for name, powers in term.items()) for term in leading)
        texts.append(f"O({' + '.join(product or '1' for product in products)})")
    return texts


def _factor(name: str, poly: float, log_power: float) -> str:
    return factor_text(name_text(name), poly, log_power)


def _quoted(text: str) -> str:
    """A TOML string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f]", " ", text)
