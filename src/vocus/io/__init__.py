"""Readers and writers: images, rasters, video, streams, point clouds, bags and results."""
