"""Turning unlabelled videos into model-labelled training tracks, with SAM 2.1."""
