import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import vocus
from tests.io.media import photo
from vocus.errors import FileError
from vocus.imaging.pixels import as_pixels
from vocus.io.images import (
    IMAGE_SUFFIXES,
    decode_image,
    decode_pages,
    image_shape,
    read_with_alpha,
    stored_values,
    write_image,
)


def tagged(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def png_header(width, height, depth=8, kind=2, rows=bytes(99)):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_orientation_is_applied_as_pillow_does(tmp_path, suffix, orientation):
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(photo()).save(path, exif=tagged(orientation))
    with open(path, "rb") as stream:
        expected = np.asarray(ImageOps.exif_transpose(Image.open(stream)))
    np.testing.assert_array_equal(vocus.read_image(path), expected)
    assert image_shape(path) == expected.shape[:2]
    with open(path, "rb") as stream:
        np.testing.assert_array_equal(as_pixels(Image.open(stream)), expected)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_modes_give_writable_rgb(tmp_path, mode):
    picture = Image.fromarray(photo()).convert(mode)
    picture.save(tmp_path / "a.tif")
    image = vocus.read_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(image, picture.convert("RGB"))
    assert image.flags.writeable


def test_transparent_parts_are_white(tmp_path):
    picture = Image.new("P", (2, 1))
    picture.putpalette([200, 0, 0, 0, 0, 0])
    picture.putpixel((1, 0), 1)
    picture.save(tmp_path / "a.png", transparency=1)
    assert vocus.read_image(tmp_path / "a.png").tolist() == [[[200, 0, 0], [255, 255, 255]]]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("color", [False, True])
def test_deep_files_keep_their_contrast(tmp_path, suffix, white, color):
    image = photo()
    image[0, :2] = [[0], [255]]
    image = image if color else image[..., :1].repeat(3, 2)
    deep = np.round(image * (white / 255)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), deep[..., ::-1] if color else deep[..., 0])
    np.testing.assert_array_equal(vocus.read_image(tmp_path / f"a.{suffix}"), image)


def test_a_maps_missing_values_do_not_take_up_the_contrast(tmp_path):
    heights = np.float32([[-9999, 300, 302, 310]])
    Image.fromarray(heights).save(tmp_path / "a.tif", tiffinfo={42113: "-9999"})
    assert vocus.read_image(tmp_path / "a.tif")[0, :, 0].tolist() == [0, 0, 51, 255]


@pytest.mark.parametrize(("allowed", "factor"), [(1, 1), (1.9, 1), (2, 2), (7, 4), (100, 8)])
def test_jpeg_shrinks_as_far_as_allowed(tmp_path, allowed, factor):
    Image.fromarray(photo(163, 241)).save(tmp_path / "a.jpg", exif=tagged(6), quality=95)
    asked = []
    decoded = decode_image(tmp_path / "a.jpg", lambda shape: asked.append(shape) or allowed)
    assert asked == [(241, 163)]
    assert decoded.image.shape == (-(-241 // factor), -(-163 // factor), 3)
    expected = np.asarray(Image.fromarray(photo(163, 241)).reduce(factor).rotate(-90, expand=True))
    assert np.abs(decoded.image.astype(int) - expected).mean() < 8


def test_a_camera_jpeg_with_stray_bytes_is_read(tmp_path):
    encoded = io.BytesIO()
    Image.fromarray(photo()).save(encoded, "JPEG")
    (tmp_path / "a.jpg").write_bytes(encoded.getvalue()[:-2] + b"\x01" * 40 + b"\xff\xd9")
    np.testing.assert_array_equal(vocus.read_image(tmp_path / "a.jpg"), Image.open(encoded))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "bmp", "gif", "ppm"])
@pytest.mark.parametrize("share", [0.01, 0.7])
@pytest.mark.filterwarnings("ignore:.*(Truncated|Corrupt)")
def test_a_file_that_was_cut_off_is_an_error(tmp_path, suffix, share):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(photo(200, 200)).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(FileError, match=f"a.{suffix}"):
        vocus.read_image(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"<html>Not found</html>", "not a JPEG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a JPEG"),
        (png_header(30_000, 30_000), "30000×30000 is past the limit of 500 megapixels"),
    ],
    ids=["missing", "empty", "page", "postscript", "huge"],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(FileError, match=f"a.png: .*{cause}"):
        vocus.read_image(tmp_path / "a.png")


@pytest.mark.filterwarnings("error")
def test_200_megapixels_are_read_and_pillow_keeps_its_own_limit(tmp_path):
    limit = Image.MAX_IMAGE_PIXELS
    picture = Image.new("1", (16_000, 12_500))
    picture.putpixel((15_999, 12_499), 1)
    picture.save(tmp_path / "a.tif", compression="packbits")
    pixels = decode_image(tmp_path / "a.tif").image
    assert (pixels.shape, pixels[-1, -2:].tolist()) == ((12_500, 16_000), [0, 255])
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("suffix", ["png", "JPG", "tif"])
@pytest.mark.parametrize("gray", [False, True])
def test_written_images_read_back(tmp_path, suffix, gray):
    image = photo()[..., 1] if gray else photo()
    write_image(tmp_path / "new" / f"a.{suffix}", image)
    found = vocus.read_image(tmp_path / "new" / f"a.{suffix}").astype(int)
    assert np.abs(found - image.reshape(60, 80, -1)).mean() <= (suffix == "JPG")


def test_every_sample_file_is_read(data):
    pytest.importorskip("pi_heif")
    paths = [path for path in (data / "image-files").rglob("*") if path.suffix in IMAGE_SUFFIXES]
    assert len(paths) > 90
    for path in paths:
        image = vocus.read_image(path)
        assert image.shape == (*image_shape(path), 3), path
        assert np.ptp(image) >= 100, path
    upright, *turned = (vocus.read_image(path) for path in sorted((data / "image-files/exif").iterdir()))
    assert all(np.abs(image.astype(int) - upright).mean() < 5 for image in turned)


@pytest.mark.parametrize("name", ["alpha.png", "infrared.tif", "color.ppm"])
def test_12_bit_color_keeps_its_contrast_in_any_layout(tmp_path, name):
    image = photo(40, 60)
    image[0, 0] = 0, 255, 0
    deep = np.dstack([image.astype(np.uint16) * 16, np.full((40, 60), 65535, np.uint16)])
    if name.endswith(".tif"):
        tifffile.imwrite(tmp_path / name, deep, photometric="rgb", extrasamples=["unspecified"])
    else:
        cv2.imwrite(str(tmp_path / name), deep[..., [2, 1, 0, 3] if name == "alpha.png" else [2, 1, 0]])
    assert np.abs(vocus.read_image(tmp_path / name).astype(int) - image).max() <= 2


def test_deep_gray_may_store_white_as_zero(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array([[0, 65535]], np.uint16), photometric="miniswhite")
    assert vocus.read_image(tmp_path / "a.tif")[0, :, 0].tolist() == [255, 0]


def test_deep_color_planes_are_refused_where_pillow_would_scramble_them(tmp_path):
    planes = photo(40, 60).transpose(2, 0, 1).astype(np.uint16) * 257
    for name, compression in (("raw.tif", None), ("packed.tif", "zlib")):
        tifffile.imwrite(
            tmp_path / name, planes, photometric="rgb", planarconfig="separate", compression=compression
        )
    assert np.array_equal(vocus.read_image(tmp_path / "packed.tif"), photo(40, 60))
    with pytest.raises(FileError, match="separate planes"):
        decode_image((tmp_path / "raw.tif").read_bytes())  # as a file, it is a raster


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_12_bit_color_with_a_glint_and_transparent_areas(tmp_path, name):
    image = photo(64, 96)
    deep = np.dstack([image.astype(np.uint16) * 16, np.full((64, 96), 65535, np.uint16)])
    deep[:20, :, 3], deep[30:33, :3] = 0, 65535
    image[:20], image[30:33, :3] = 255, 255
    if name == "a.tif":
        tifffile.imwrite(tmp_path / name, deep, photometric="rgb", extrasamples=["unassalpha"])
    else:
        cv2.imwrite(str(tmp_path / name), deep[..., [2, 1, 0, 3]])
    assert np.abs(vocus.read_image(tmp_path / name).astype(int) - image).max() <= 1


def test_12_bit_gray_with_alpha(tmp_path):
    row = np.array([0, 65535, 2048, 65535, 4095, 65535, 0, 0], ">u2").tobytes()
    (tmp_path / "a.png").write_bytes(png_header(4, 1, depth=16, kind=4, rows=b"\0" + row))
    assert vocus.read_image(tmp_path / "a.png")[0, :, 0].tolist() == [0, 128, 255, 255]


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_the_pages_of_a_stack_share_one_scale(tmp_path, color, compression):
    image = photo() if color else photo()[..., 0]
    stack = np.stack([image.astype(np.uint16) * gain for gain in (1, 4, 16, 2, 8)])
    kind = "rgb" if color else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric=kind, compression=compression)
    for start in (0, 3):
        pages = np.stack(list(decode_pages(tmp_path / "a.tif", start)))
        assert np.abs(pages - stack[start:] * (255 / 4095)).max() <= 0.51


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("padding", [0, 500])
def test_a_jpeg_needs_all_its_pixels_but_no_end_marker(mode, progressive, padding):
    encoded = io.BytesIO()
    Image.fromarray(photo()).convert(mode).save(encoded, "JPEG", progressive=progressive)
    whole = encoded.getvalue()
    np.testing.assert_array_equal(decode_image(whole[:-2] + bytes(padding)).image, decode_image(whole).image)
    with pytest.raises(FileError, match="cut off"):
        decode_image(whole[:-40])


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.float32), (8, np.uint16)])
def test_a_sound_file_of_an_unread_kind_is_not_called_damaged(tmp_path, channels, dtype):
    kind = "rgb" if channels == 3 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", np.ones((9, 9, channels), dtype), photometric=kind, planarconfig=1)
    with pytest.raises(FileError, match="does not read this kind"):
        decode_image((tmp_path / "a.tif").read_bytes())  # as a file, it is a raster


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_an_example_keeps_its_transparency(tmp_path, mode):
    icon = np.zeros((20, 30, 4), np.uint8)
    icon[4:10, 5:25] = 255
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(icon).convert(mode).save(tmp_path / "icon.png", exif=turned)
    (tmp_path / "boxes.csv").write_text("image,xmin,ymin,xmax,ymax\nicon.png,10,5,16,25\n")
    image = vocus.read_examples(tmp_path)[0].image
    assert np.array_equal(image, np.rot90(icon, -1))
    assert np.array_equal(vocus.Scene(image).image, vocus.read_image(tmp_path / "icon.png"))


@pytest.mark.parametrize("alpha", [0, 255], ids=["unused", "opaque"])
def test_an_example_without_real_transparency_is_rgb(tmp_path, alpha):
    Image.fromarray(np.dstack([photo(40, 60), np.full((40, 60), alpha, np.uint8)])).save(tmp_path / "a.png")
    assert np.array_equal(read_with_alpha(tmp_path / "a.png"), photo(40, 60))


@pytest.mark.parametrize(
    "content", [b"P5 2 1 4095 \0\7\0\x60", b"P2 2 1 4095 7 96", b"P5 2 1 100 \7\x60", b"P2 2 1 100 7 96"]
)
def test_measurements_in_pgm_keep_their_numbers(content):
    assert stored_values(content).tolist() == [[7, 96]]
