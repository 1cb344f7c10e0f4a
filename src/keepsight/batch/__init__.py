"""Tracking many videos, a CSV for each."""
