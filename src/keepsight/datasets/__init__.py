"""Benchmarks and training data, read in their own layouts."""

from keepsight.datasets.layouts import find_datasets
from keepsight.datasets.sequence import Dataset, Sequence

__all__ = ["Dataset", "Sequence", "find_datasets"]
