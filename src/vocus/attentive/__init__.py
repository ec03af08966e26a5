"""Classifiers that run only where attention points."""
