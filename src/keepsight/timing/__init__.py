"""Timing trackers and runtimes side by side."""
