"""Moved to `vocus.cascade.training.train`."""

from vocus.cascade.training.train import train_cascade as train_cascade
