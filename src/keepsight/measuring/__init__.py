"""Positions, speeds and distances from a track."""
