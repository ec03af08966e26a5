"""The default method: a coarse template glances everywhere, and a fine one inspects the best places."""
