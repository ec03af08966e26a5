"""Measuring targets and classifiers on labelled examples."""
