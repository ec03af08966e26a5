"""Where a raster's pixels lie on the map: an affine transform, and a coordinate reference system (CRS)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vocus.kernels.arrays import Array

WGS84 = "EPSG:4326"  # rasterio gives its longitude first

_EQUATOR, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438  # of WGS 84, in meters


@dataclass(frozen=True)
class Grid:
    """With `transform` (a, b, c, d, e, f), the pixel position x, y lies at ax + by + c, dx + ey + f.

    `crs` is a code such as "EPSG:32617", or WKT, or None if the file names none. Points are (n, 2).
    """

    transform: tuple[float, ...]
    crs: str | None

    def to_map(self, pixels: ArrayLike) -> Array:
        """Pixel positions in the raster's own CRS."""
        matrix = np.reshape(self.transform, (2, 3))
        return np.asarray(np.reshape(pixels, (-1, 2)) @ matrix[:, :2].T + matrix[:, 2])

    def to_lonlat(self, pixels: ArrayLike) -> Array:
        """Pixel positions as longitude, from -180 to 180, and latitude. NaN is no place on the Earth."""
        points = _reprojected(self.to_map(pixels), self.crs, WGS84)
        points[:, 0] -= 360 * np.round(points[:, 0] / 360)
        points[~(abs(points[:, 1]) <= 90)] = np.nan
        return points

    def to_pixels(self, points: ArrayLike, crs: str = WGS84) -> Array:
        """The pixel positions of points in any CRS. NaN stands for those that the raster's cannot show."""
        from rasterio.crs import CRS

        matrix = np.reshape(self.transform, (2, 3))
        own = _reprojected(np.reshape(points, (-1, 2)), crs, self.crs)
        if self.crs and CRS.from_string(self.crs).is_geographic:  # its longitudes may run past 180
            own[:, 0] += 360 * (own[:, 0] < matrix[0, 2] - 180)
        return np.asarray((own - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T)

    def pixels_per_meter(self, pixels: ArrayLike) -> Array:
        """The scale on the ground at each position, or 0. A map's meter may be less, as in Mercator's."""
        corners = np.reshape(pixels, (-1, 1, 2)) + np.array([(0, 0), (1, 0), (0, 1)])
        places = np.radians(self.to_lonlat(corners)).reshape(-1, 3, 2)
        steps, latitude = (places[:, 1:] - places[:, :1] + np.pi) % (2 * np.pi) - np.pi, places[:, 0, 1]
        angle = abs(steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 0, 1] * steps[:, 1, 0]) * np.cos(latitude)
        curvature = (1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2) ** 2 / (1 - _ECCENTRICITY_SQUARED)
        area = angle * _EQUATOR**2 / curvature
        return np.asarray(np.where(area > 0, area, np.inf) ** -0.5)


def _reprojected(points: Array, source: str | None, goal: str | None) -> Array:
    import rasterio.warp
    from rasterio._err import CPLE_AppDefinedError, CPLE_BaseError

    if source and goal and len(points):
        try:
            moved = np.column_stack(rasterio.warp.transform(source, goal, *points.T.tolist()))
            return np.where(np.isfinite(moved), moved, np.nan)
        except CPLE_AppDefinedError:  # one point beyond the horizon fails them all
            if len(points) > 1:
                return np.concatenate(
                    [_reprojected(half, source, goal) for half in np.array_split(points, 2)]
                )
        except CPLE_BaseError:  # a site's own CRS, or another planet's
            pass
    return np.full((len(points), 2), np.nan)
