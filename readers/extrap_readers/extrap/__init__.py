"""Readers for the input formats of Extra-P 4."""

from .experiment import ExperimentReader
from .json_documents import JsonReader
from .jsonlines import JsonLinesReader, TalpasReader
from .text import TextReader

__all__ = ["ExperimentReader", "JsonLinesReader", "JsonReader", "TalpasReader", "TextReader"]
