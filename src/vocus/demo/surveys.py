"""A generated stand-in for an aerial survey: a GeoTIFF of a desk, and its balls as a GeoJSON layer."""

import json
from pathlib import Path

import numpy as np

from vocus.core.files import FOLDER, PathLike, check_outputs, write_atomically
from vocus.demo.scenes import scene
from vocus.errors import needs_extra

_CRS, _WEST, _NORTH = 32632, 500_000, 5_400_000  # in UTM zone 32


def write_survey(folder: PathLike, seed: int = 0, pixel: float = 0.1) -> None:
    """Write `ortho.tif` and `balls.geojson`, with all its 8 balls, to a new folder.

    The raster covers 90 by 70 meters at `pixel` meters. Its 16-bit bands are blue, green, red and infrared.
    """
    with needs_extra("geo", "writing a raster"):
        import rasterio
    check_outputs([folder], FOLDER, force=False)
    height, width = round(70 / pixel), round(90 / pixel)
    desk = scene(seed, count=8, size=(4 / pixel, 6 / pixel), shape=(height, width), desk="green")
    transform = rasterio.Affine(pixel, 0, _WEST, 0, -pixel, _NORTH)
    rings = desk.boxes[:, [0, 1, 0, 3, 2, 3, 2, 1, 0, 1]].reshape(-1, 5, 2) * (pixel, -pixel) + (
        _WEST,
        _NORTH,
    )
    layer = {
        "type": "FeatureCollection",
        "crs": {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{_CRS}"}},
        "features": [
            {
                "type": "Feature",
                "properties": {"label": desk.label},
                "geometry": {"type": "Polygon", "coordinates": [ring]},
            }
            for ring in rings.tolist()
        ],
    }
    write_atomically(Path(folder, "balls.geojson"), json.dumps(layer).encode())
    with rasterio.open(
        Path(folder, "ortho.tif"), "w", "GTiff", width, height, 4, f"EPSG:{_CRS}", transform, "uint16"
    ) as raster:
        raster.write(desk.image[..., [2, 1, 0, 1]].transpose(2, 0, 1).astype(np.uint16) * 16)
