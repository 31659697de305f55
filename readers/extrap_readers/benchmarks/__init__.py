"""What benchmarking tools write. Each benchmark is a call path, and their times are never added up."""

from .google import GoogleBenchmarkReader
from .hyperfine import HyperfineReader
from .pytest_benchmark import PytestBenchmarkReader

__all__ = ["GoogleBenchmarkReader", "HyperfineReader", "PytestBenchmarkReader"]
