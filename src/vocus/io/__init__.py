"""Readers and writers: images, labels, video, clouds, bags and results."""
