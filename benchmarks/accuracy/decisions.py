"""Score what a user decides from a forecast, beside a ruler.

The *ruler* continues the slope of the last three runs on log-log paper. Each figure is a mean over cases.

    error, ruler    |log2(forecast / truth)|, capped at a factor of ten
    too_high        the share of forecasts that are over three times the truth: false alarms
    cover, interval of the 95% interval; the score is its width in log2, plus 40 times the distance by which it misses
    cover_50, _80   the cover of the intervals of these levels
    total_*         the same for the sum of all series, as the whole program
    planted         the error on series with a scalability bug added
    found           how often a latent bug, small today and the leader at 32 times the scale, is among the first three
    brier           the squared error of `outgrow_probability` against what the hidden run shows
    sure            of the series with that probability above 0.9, the share that did outgrow the program
    0-10 and so on  the same for lower probabilities, in percent; *_series counts the series of each band
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

import extrap_pipeline as ep

from .cases import Case, with_latent_bugs, with_planted_bugs

CAP = np.log2(10)
BANDS = {"0-10": (-1, 0.1), "10-30": (0.1, 0.3), "30-50": (0.3, 0.5), "50-70": (0.5, 0.7), "70-90": (0.7, 0.9)}
BANDS["sure"] = (0.9, 1)
Score = dict[str, float]


def error(forecast: Any, true: Any) -> float:
    return float(np.fmin(np.abs(np.log2(forecast / true)), CAP).mean())


def interval(lower: Any, upper: Any, true: Any, level: float = 95) -> tuple[float, float]:
    """The cover and the score of intervals of a level in percent."""
    low, high = (np.clip(np.nan_to_num(np.log2(end / true), nan=-10), -10, 10) for end in (lower, upper))
    score = high - low + 200 / (100 - level) * (np.maximum(low, 0) + np.maximum(-high, 0))
    return float(np.mean((low <= 1e-6) & (high >= -1e-6))), float(np.mean(score))


def ruler(case: Case) -> pd.Series:
    table, target = case.medians(), case.at[case.parameter]
    back, last = table.columns[-3], table.columns[-1]
    return table[last] * (table[last] / table[back]) ** (np.log(target / last) / np.log(last / back))


def outgrew(case: Case) -> pd.Series | None:
    """Which series' exponents up to the hidden run exceed the program's by over 0.1, if that run is far enough."""
    last, hidden = case.frame[case.parameter].max(), case.at[case.parameter]
    if len(case.at) > 1 or len(case.true) < 10 or hidden < 3.5 * last:
        return None
    now = case.medians()[last].reindex(case.true.index)
    return np.log(case.true / now * now.sum() / case.true.sum()) / np.log(hidden / last) > 0.1


def fit(case: Case) -> Any:
    return ep.fit(case.frame, column=dict.fromkeys(case.at, "parameter"))


def predict(models: Any, case: Case, level: float = 95) -> pd.DataFrame:
    found = models.predict({name: [value] for name, value in case.at.items()}, level=level)
    return found.set_index(found["callpath"].astype(str))


def series_figures(models: Any, case: Case) -> Score:
    found, true = predict(models, case).reindex(case.true.index), case.true
    result = {"error": error(found["prediction"], true), "too_high": (found["prediction"] > 3 * true).mean()}
    result["cover"], result["interval"] = interval(found["lower"], found["upper"], true)
    for level in 50, 80:
        found = predict(models, case, level).reindex(true.index)
        result[f"cover_{level}"] = interval(found["lower"], found["upper"], true)[0]
    return result


def whole_program_figures(models: Any, case: Case) -> Score:
    if len(case.true) < 5 or set(case.true.index) != set(case.frame["callpath"]):
        return {}
    whole, true = models.whole_program(), case.true.sum()
    cover, score = interval(*whole.interval(**case.at), true)
    return {"total_error": error(np.asarray(whole(**case.at)), true), "total_cover": cover, "total_interval": score}


def outgrow_figures(models: Any, case: Case) -> Score:
    """Also, for each of the `BANDS`, the share of the series that are in it, and of those that outgrew too."""
    did = outgrew(case)
    if did is None:
        return {}
    said = models.to_frame().set_index("callpath")["outgrow_probability"].reindex(did.index)
    result = {"brier": ((said - did) ** 2).mean()}
    for name, (low, high) in BANDS.items():
        inside = (said > low) & (said <= high)
        result |= {f"{name}_said": inside.mean(), f"{name}_did": (inside & did).mean(), f"{name}_series": inside.sum()}
    return result


def bug_figures(case: Case) -> Score:
    result, places = {}, []
    if planted := with_planted_bugs(case):
        result["planted"] = series_figures(fit(planted), planted)["error"]
    for path, copy in with_latent_bugs(case):
        rankings = predict(fit(copy), copy)["prediction"], ruler(copy)
        places.append([(values > values[path]).sum() < 3 for values in rankings])
    if places:
        result["found"], result["found_ruler"] = np.mean(places, axis=0)
    return result


def score(case: Case) -> Score:
    """All figures that the case allows."""
    models = fit(case)
    result = series_figures(models, case) | whole_program_figures(models, case)
    if len(case.at) == 1:
        result["ruler"] = error(ruler(case).reindex(case.true.index), case.true)
    return result | outgrow_figures(models, case) | bug_figures(case)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """The means of the cases' figures, with one column for each kind."""
    means = table.groupby("kind").mean()
    means.loc["all"] = table.drop(columns="kind").mean()
    for name in (name for name in BANDS if f"{name}_said" in means):
        means[name] = means.pop(f"{name}_did") / means.pop(f"{name}_said")
    for column in table.filter(like="_series"):
        means[column] = pd.concat([table.groupby("kind")[column].sum(), pd.Series({"all": table[column].sum()})])
    return means.T
