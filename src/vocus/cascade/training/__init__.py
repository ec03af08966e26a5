"""Learning a cascade: one file per step, from examples to stages."""
