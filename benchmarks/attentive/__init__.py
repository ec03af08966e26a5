"""Benchmarks of attentive classification, one module for each command."""
