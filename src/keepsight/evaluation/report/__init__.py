"""Plots and the HTML report. They need the "report" extra."""
