import numpy as np
import pytest


@pytest.fixture(scope="session")
def sphere():
    """Points in the given directions (degrees left and up), at a distance that may depend on them."""

    def points(azimuths, elevations, distance=lambda azimuth, elevation: 5.0):
        azimuth, elevation = (grid.ravel() for grid in np.meshgrid(azimuths, elevations))
        left, up = np.radians(azimuth), np.radians(elevation)
        rays = np.stack([np.cos(up) * np.cos(left), np.cos(up) * np.sin(left), np.sin(up)], 1)
        return rays * np.reshape(distance(azimuth, elevation), (-1, 1))

    return points
