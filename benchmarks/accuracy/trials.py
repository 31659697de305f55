"""Cases as arrays, scored with the modeler alone. Tuning needs that, as it is much faster than `decisions`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from extrap_pipeline import modeling
from extrap_pipeline.core.pmnf import Fits
from extrap_pipeline.core.settings import ModelSettings

from . import decisions
from .cases import COUNTS, LATENT_REACH, Case, with_latent_bugs, with_planted_bugs

SETTINGS = ModelSettings()
PLANTED_SEEDS, LATENT_SEEDS = 2, 6


@dataclass(frozen=True)
class Arrays:
    """A case with its series in the order of their names."""

    points: np.ndarray  # (M, P)
    values: np.ndarray  # (S, M, R)
    sizes: list[int]
    at: np.ndarray  # (1, P)
    true: np.ndarray  # (S,) NaN where unknown

    @classmethod
    def of(cls, case: Case) -> Arrays:
        frame, names = case.frame, list(case.at)
        points, point = np.unique(frame[names].to_numpy(float), axis=0, return_inverse=True)
        paths, series = np.unique(frame["callpath"].to_numpy(str), return_inverse=True)
        repetition = frame.groupby(["callpath", *names]).cumcount()
        values = np.full((len(paths), len(points), repetition.max() + 1), np.nan)
        values[series, point.ravel(), repetition] = frame["time"]
        sizes = [k for k, name in enumerate(names) if name not in COUNTS]
        return cls(
            points, values, sizes, np.array([list(case.at.values())], float), case.true.reindex(paths).to_numpy()
        )

    def fit(self, more: np.ndarray | None = None, with_total: bool = False) -> Fits:
        """The models, followed by those of `more` series, which teach the batch nothing."""
        sample = modeling.MetricSample(self.values, None if with_total else np.zeros(len(self.points)))
        priors = modeling.calibrate(self.points, [sample], SETTINGS, sizes=self.sizes)
        values = self.values if more is None else np.concatenate([self.values, more])
        return modeling.fit(self.points, values, SETTINGS, priors)

    def figures(self, models: Fits) -> decisions.Score:
        found, known = modeling.forecast(models.formulas, models.forecast, self.at), np.flatnonzero(self.true > 0)
        prediction, true = found.prediction[known, 0], self.true[known]
        cover, interval = decisions.interval(found.lower[known, 0], found.upper[known, 0], true)
        half = modeling.forecast(models.formulas, models.forecast, self.at, 50)
        too_high = np.mean(prediction > 3 * true)
        return {
            "error": decisions.error(prediction, true),
            "too_high": too_high,
            "cover": cover,
            "interval": interval,
            "interval_50": decisions.interval(half.lower[known, 0], half.upper[known, 0], true, 50)[1],
        }


@dataclass(frozen=True)
class Trial:
    """A case with its planted and latent bugs."""

    case: Case
    clean: Arrays
    planted: list[Arrays]
    latent: np.ndarray | None  # (N, M, R) series with a latent bug
    hosts: np.ndarray  # (N,) the series that each stands in for
    outgrew: np.ndarray | None  # (S,)

    @classmethod
    def of(cls, case: Case) -> Trial:
        planted = [Arrays.of(one) for seed in range(PLANTED_SEEDS) if (one := with_planted_bugs(case, seed))]
        bugs = [bug for seed in range(LATENT_SEEDS) for bug in with_latent_bugs(case, seed)]
        hosts = np.searchsorted(np.unique(case.frame["callpath"].to_numpy(str)), [path for path, _ in bugs])
        latent = [Arrays.of(copy).values[host] for host, (_, copy) in zip(hosts, bugs, strict=True)]
        did = decisions.outgrew(case)
        outgrew = None if did is None else did.sort_index().to_numpy()
        return cls(case, Arrays.of(case), planted, np.array(latent) if latent else None, hosts, outgrew)

    def score(self) -> decisions.Score:
        models = self.clean.fit(self.latent, with_total=self.outgrew is not None)
        result = self.clean.figures(models)
        if self.outgrew is not None:
            result["brier"] = np.nanmean((models.outgrow_probability[: len(self.outgrew)] - self.outgrew) ** 2)
        if self.planted:
            figures = [one.figures(one.fit()) for one in self.planted]
            result["planted"] = np.mean([one["error"] for one in figures])
            result["planted_interval"] = np.mean([one["interval"] for one in figures])
        if self.latent is not None:
            far = modeling.forecast(models.formulas, models.forecast, LATENT_REACH * self.clean.points[-1:]).prediction
            others, bugs = np.split(far[:, 0], [len(self.clean.values)])
            ahead = (others > bugs[:, None]).sum(axis=1) - (others[self.hosts] > bugs)
            result["found"] = np.mean(ahead < 3)
        return result
