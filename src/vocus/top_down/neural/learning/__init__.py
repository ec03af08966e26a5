"""Learning the neural method from examples: proposals first, then the judge of crops, then a threshold."""
