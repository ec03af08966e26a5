"""Learning both looks from examples, in a few passes whose samples have a fixed budget."""
