"""The store: a folder of Parquet files that holds one experiment and its models. `docs/store.md` gives the format."""

from .folder import FORMAT_VERSION, Store
from .records import MetricInfo, Source

__all__ = ["FORMAT_VERSION", "MetricInfo", "Source", "Store"]
