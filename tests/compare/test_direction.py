"""Whether higher or lower is better, in every command that needs to know."""

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.program.direction import COST, GAIN, UNKNOWN, direction_of
from extrap_pipeline.program.loading import load_models

P = np.repeat([4.0, 8, 16, 32, 64], 3)
GAINS = ["GFLOP/s", "ns/day", "cells_per_second", "throughput", "FOM", "efficiency", "GFLOPS", "ZonesPerSecond"]
COSTS = ["memory", "miss_rate", "time_per_cycle", "energy", "PAPI_TOT_CYC", "iterations", "bytes_sent"]


def store_of(path, seed=0, **metrics):
    """Each metric is a function of the run's time. One run takes about 10 s."""
    time = 10 * np.random.default_rng(seed).normal(1, 0.02, len(P))
    columns = {name: value(time) for name, value in {"time": lambda time: time, **metrics}.items()}
    frames = [pd.DataFrame({"p": P, "metric": name, "value": values}) for name, values in columns.items()]
    ep.run(pd.concat(frames).assign(repetition=np.arange(len(P) * len(frames)) % 3), store=path, jobs=1)
    return path


def test_the_name_tells_and_otherwise_the_time(tmp_path):
    unrelated = np.random.default_rng(1).normal(5, 0.1, len(P))
    metrics = {name: lambda _: unrelated for name in [*GAINS, *COSTS, "quux"]}
    models = load_models(store_of(tmp_path, **metrics, foo=lambda time: P / time, bar=lambda time: 3 * time))
    expected = dict.fromkeys([*GAINS, "foo"], GAIN) | dict.fromkeys([*COSTS, "time", "bar"], COST) | {"quux": UNKNOWN}
    assert {name: direction_of(models, name) for name in models.metrics} == expected


@pytest.mark.parametrize(("metric", "options"), [("throughput", {}), ("quux", {"higher_is_better": "quux"})])
def test_rank_and_check_put_the_falling_rate_first(tmp_path, metric, options):
    values = {"falls": 100 / P, "stays": 50 + 0 * P, "rises": 20 * P}
    frame = pd.concat(pd.DataFrame({"callpath": k, "p": P, "metric": metric, "value": v}) for k, v in values.items())
    ep.run(frame, store=tmp_path, jobs=1)
    for at in None, "p=1024":
        assert list(ep.rank(at, store=tmp_path, **options)["callpath"]) == ["falls", "stays", "rises"]
    verdicts = ep.check("*=O(1)", store=tmp_path, **options).set_index("callpath")["verdict"]
    assert verdicts.to_dict() == {"falls": "mismatch", "stays": "match", "rises": "better"}
