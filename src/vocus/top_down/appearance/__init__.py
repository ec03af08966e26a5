"""The default method: a coarse template coarse everywhere, and a fine one inspects the best places."""
