"""Learning the coarse and the fine template, in a few passes that each draw a fixed number of samples."""
