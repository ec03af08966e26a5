"""The finder: a target or a classifier together with its options."""
