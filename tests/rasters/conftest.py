import numpy as np
import pytest

import vocus
from vocus.cli.main import run
from vocus.demo.scenes import scene

rasterio = pytest.importorskip("rasterio")

UTM = {"crs": "EPSG:32632", "transform": rasterio.Affine(0.1, 0, 500_000, 0, -0.1, 5_400_000)}


@pytest.fixture(scope="session")
def write():
    """Save (H, W) or (H, W, bands) as GDAL does by default, in UTM unless told otherwise."""

    def call(path, values, **options):
        bands = np.atleast_3d(values).transpose(2, 0, 1)
        count, height, width = bands.shape
        options = {"dtype": bands.dtype, **UTM, **options}
        with rasterio.open(path, "w", "GTiff", width, height, count, **options) as raster:
            raster.write(bands)
        return path

    return call


@pytest.fixture
def command(capsys):
    """The status, output and messages of a command line."""
    return lambda *words: (run(list(map(str, words))), *capsys.readouterr())


@pytest.fixture(scope="session")
def field():
    return scene(1, count=40, size=(30, 40), shape=(800, 1000), clutter=60, desk="green")


@pytest.fixture(scope="session")
def ball(write, tmp_path_factory):
    """A target that was taught at 10 cm to the pixel."""
    desk = scene(2, count=8, size=(30, 40), desk="green")
    raster = vocus.Raster(write(tmp_path_factory.mktemp("taught") / "a.tif", desk.image))
    return vocus.learn(vocus.Example(raster, desk.boxes, label="ball"), method="appearance")


@pytest.fixture
def small_windows(monkeypatch):
    """Make a raster of under a megapixel count as large."""
    for module in ("batch.rasters", "batch.windowing", "labels.chips"):
        monkeypatch.setattr(f"vocus.{module}.WHOLE_PIXELS", 400**2)
    monkeypatch.setattr("vocus.batch.windowing.WINDOW_SIDE", 160)
    monkeypatch.setattr("vocus.labels.chips._CHIP_SIDE", 300)
