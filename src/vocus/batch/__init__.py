"""Many inputs: threads or a cluster, order and resuming."""
