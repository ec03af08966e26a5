"""Rasters of any bands and number type, as GDAL writes them."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from PIL import Image

import vocus
from vocus.errors import FileError, InputError
from vocus.io.sources import find_sources, read_frames

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
NOWHERE = {"crs": None, "transform": None}


@pytest.fixture
def rgb(field):
    return field.image[:200, :300]


def likeness(image, other):
    return np.corrcoef(image.ravel(), other.ravel())[0, 1]


@pytest.mark.parametrize("place", [{}, NOWHERE], ids=["on a map", "nowhere"])
@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize("dtype", ["uint16", "int16", "int32", "float32", "float64", "complex64"])
def test_every_number_type_keeps_its_picture(dtype, interleave, place, write, rgb, tmp_path):
    path = write(tmp_path / "a.tif", rgb.astype(dtype) * 11 + 300, interleave=interleave, **place)
    image = vocus.read_image(path)
    assert likeness(image, rgb) > 0.999
    assert np.ptp(image) > 128


def test_infrared_that_gdal_calls_alpha_hides_nothing(write, rgb, tmp_path):
    path = write(tmp_path / "a.tif", np.dstack([rgb, rgb[::-1, :, 0] // 64 * 50]))
    with rasterio.open(path) as raster:
        assert raster.colorinterp[3].name == "alpha"
    assert np.array_equal(vocus.read_image(path), rgb)
    assert vocus.Raster(path).read().mask is None


@pytest.mark.parametrize("kind", ["alpha", "mask band", "zero", "negative", "nan", "sidecar"])
def test_no_data_is_the_mask_and_stays_out_of_the_scale(kind, write, rgb, tmp_path):
    known, path = np.ones(rgb.shape[:2], bool), tmp_path / "a.tif"
    known[:, :120] = False
    if kind == "alpha":
        write(path, np.dstack([rgb, known * np.uint8(255)]))
    elif kind == "mask band":
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(write(path, rgb), "r+") as raster:
            raster.write_mask(known)
    else:
        value = {"zero": 0, "nan": np.nan}.get(kind, -9999)
        values = np.where(known[..., None], rgb + np.float32(5000), np.float32(value))
        write(path, values, nodata=value if kind in ("zero", "negative") else None)
        if kind == "sidecar":
            band = '<PAMRasterBand band="1"><NoDataValue>-9999</NoDataValue></PAMRasterBand>'
            (tmp_path / "a.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    scene = vocus.Raster(path).read()
    assert np.array_equal(scene.mask, known)
    assert likeness(scene.image[known], rgb[known]) > 0.999
    assert np.ptp(scene.image[known]) > 128


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("float32", -3.4e38),
        ("float64", -3.402823e38),
        ("float32", -9999),
        ("int16", -9999),
        ("int16", -32767),
    ],
)
def test_a_usual_fill_value_is_no_data_also_without_its_tag(dtype, fill, write, rgb, tmp_path):
    values = rgb.astype(dtype) + 500
    values[:, :120] = fill
    scene = vocus.Raster(write(tmp_path / "a.tif", values)).read()
    assert (scene.mask[:, :120].any(), scene.mask[:, 120:].all()) == (False, True)
    assert likeness(scene.image[:, 120:], rgb[:, 120:]) > 0.999
    assert np.ptp(scene.image[:, 120:]) > 128


def test_bands_are_chosen_by_number_or_by_their_names(write, rgb, tmp_path):
    path = write(tmp_path / "a.tif", np.dstack([rgb[::-1], rgb[..., ::-1]]))
    assert np.array_equal(vocus.Raster(path).read().image, rgb[::-1])
    assert np.array_equal(vocus.Raster(path, [6, 5, 4]).read().image, rgb)
    assert np.array_equal(next(read_frames(next(find_sources(path, bands=[5])))).image, rgb[..., 1])
    with rasterio.open(path, "r+") as raster:
        raster.descriptions = ("a", "b", "c", "Blue", "Green", "Red")
    assert np.array_equal(vocus.read_image(path), rgb)


def test_bad_bands_are_named(write, rgb, command, tmp_path):
    path = write(tmp_path / "a.tif", rgb)
    with pytest.raises(FileError, match=r"no band 4\. Choose from 1 to 3"):
        vocus.Raster(path, [4, 3, 2])
    with pytest.raises(InputError, match="one number for gray, or three"):
        vocus.Raster(path, [1, 2])
    for text in ("0,1,2", "red", "1,2"):
        status, _, message = command("search", path, "--bands", text)
        assert (status, "--bands takes" in message) == (1, True)


def test_a_palette_gives_its_colors(write, tmp_path):
    classes = np.arange(12, dtype=np.uint8).reshape(3, 4) % 2
    with rasterio.open(write(tmp_path / "a.tif", classes, photometric="palette"), "r+") as raster:
        raster.write_colormap(1, {0: (10, 20, 30, 255), 1: (200, 100, 0, 255)})
    assert np.array_equal(
        vocus.read_image(tmp_path / "a.tif"), np.array([(10, 20, 30), (200, 100, 0)])[classes]
    )


@pytest.mark.parametrize("layout", [{}, {"tiled": True}], ids=["striped", "tiled"])
def test_every_part_has_the_scale_of_the_whole(layout, write, tmp_path, monkeypatch):
    values = np.add.outer(np.arange(1100), np.arange(1200)).astype(np.uint16) + 7000
    values[::97, ::89] = 60_000  # glints
    raster = pickle.loads(pickle.dumps(vocus.Raster(write(tmp_path / "a.tif", values, **layout))))
    whole, half = raster.read().image, raster.read(reduction=2).image
    assert whole[-2, -2] - whole[1, 1] > 200
    monkeypatch.setattr("vocus.io.rasters._PIECE_SIDE", 300)
    assert np.array_equal(raster.read((10, 20, 700, 800)).image, whole[20:800, 10:700])
    assert np.array_equal(raster.read(reduction=2).image, half)
    assert raster.overview(120).shape == (110, 120)


def test_the_scale_finds_the_data_of_a_nearly_empty_raster(write, rgb, tmp_path):
    values = np.zeros((3000, 3000), np.uint16)
    values[:100, :100] = rgb[:100, :100, 0] + np.uint16(9000)
    raster = vocus.Raster(write(tmp_path / "a.tif", values, nodata=0, tiled=True))
    assert likeness(raster.read((0, 0, 100, 100)).image, rgb[:100, :100, 0]) > 0.98


@pytest.mark.parametrize(
    ("crs", "transform", "expected"),
    [
        ("EPSG:32632", (0.5, 0, 500_000, 0, -0.5, 5_400_000), 2),
        ("EPSG:32632", (0.3, 0.4, 500_000, 0.4, -0.3, 5_400_000), 2),
        ("EPSG:2263", (1, 0, 1_000_000, 0, -1, 200_000), 1 / 0.3048),  # feet
        ("EPSG:3857", (1, 0, 0, 0, -1, 8_399_738), 2),  # at 60° north, Mercator doubles lengths
        ("EPSG:4326", (1e-5, 0, 10, 0, -1e-5, 0), 1 / 1.1095),
        (None, (1, 0, 5, 0, -1, 5), 0),
        ('LOCAL_CS["site",UNIT["metre",1]]', (1, 0, 5, 0, -1, 5), 0),
    ],
)
def test_the_scale_is_that_on_the_ground(crs, transform, expected, write, rgb, tmp_path):
    raster = vocus.Raster(write(tmp_path / "a.tif", rgb, crs=crs, transform=rasterio.Affine(*transform)))
    assert raster.pixels_per_meter() == pytest.approx(expected, rel=0.003)


def test_a_world_file_places_a_plain_tiff(rgb, tmp_path):
    Image.fromarray(rgb).save(tmp_path / "a.tif")
    assert next(vocus.search_all(tmp_path / "a.tif")).grid is None
    (tmp_path / "a.tfw").write_text("2\n0\n0\n-2\n101\n199\n")
    assert next(vocus.search_all(tmp_path / "a.tif")).grid.to_map([(0, 0)]).tolist() == [[100, 200]]


@pytest.mark.parametrize("name", ["a b#1?.tif", "zip!50%.tif", "航空写真.TIFF"])
def test_any_name_is_only_a_name(name, write, rgb, tmp_path):
    assert np.array_equal(vocus.read_image(write(tmp_path / "a.tif", rgb).rename(tmp_path / name)), rgb)


def test_pixels_never_come_from_another_file(write, rgb, tmp_path):
    path = write(tmp_path / "a.tif", rgb)
    write(tmp_path / "a.tif.ovr", np.zeros_like(rgb[::2, ::2]))
    assert vocus.Raster(path).overview(150).any()
    with rasterio.open(path, "r+") as raster:
        raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(tmp_path / "a.tif.ovr"))
    with pytest.raises(FileError, match="names another file"):
        vocus.read_image(path)
    (tmp_path / "b.tif").write_text(
        '<VRTDataset rasterXSize="1" rasterYSize="1"><VRTRasterBand/></VRTDataset>'
    )
    with pytest.raises(FileError, match="cannot be read"):
        vocus.Raster(tmp_path / "b.tif")


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_cut_off_file_is_an_error(share, write, rgb, tmp_path):
    path = write(tmp_path / "a.tif", rgb)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(FileError, match="Copy it again"):
        vocus.read_image(path)


def test_a_raster_past_the_limit_for_images_is_read_in_parts(tmp_path):
    options = {"dtype": "uint8", "tiled": True, "sparse_ok": True, "bigtiff": "yes"}
    rasterio.open(tmp_path / "a.tif", "w", "GTiff", 40_000, 40_000, 1, **options).close()
    with pytest.raises(FileError, match="window by window"):
        vocus.read_image(tmp_path / "a.tif")
    assert vocus.Raster(tmp_path / "a.tif").read((39_000, 39_500, 40_000, 40_000)).shape == (500, 1000)


def test_without_the_extra_the_message_names_it(write, rgb, tmp_path):
    write(tmp_path / "color.tif", rgb)
    write(tmp_path / "deep.tif", rgb.astype(np.uint16))
    write(tmp_path / "infrared.tif", np.dstack([rgb, rgb[..., 0]]))
    script = (
        "import sys; sys.modules['rasterio'] = None; from vocus.cli.main import run\n"
        "print(run(['search', '.', '-o', 'a.csv']), int(run(['search', 'color.tif', '-o', 'a.geojson'])))"
    )
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert ran.stdout.split() == ["3", "1"]
    assert " ".join(ran.stderr.split()).count("needs the 'geo' extra") == 3
    assert "color.tif" in (tmp_path / "a.csv").read_text()


def test_real_files_are_read_as_rasterio_reads_them(data):
    files = sorted((data / "geo").glob("*.tif"))
    assert files
    for file in files:
        raster = vocus.Raster(file)
        scene = raster.read()
        with rasterio.open(file) as dataset:
            values, known = dataset.read(raster.bands).transpose(1, 2, 0), dataset.dataset_mask() > 0
        assert np.array_equal(known, np.ones_like(known) if scene.mask is None else scene.mask), file
        if np.ptp(values[known]):  # one file holds a single value
            assert likeness(scene.image[known], values[known]) > 0.999, file
