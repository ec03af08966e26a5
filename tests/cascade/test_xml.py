import os
import subprocess
import sys
from dataclasses import replace

import cv2
import pytest

from tests.cascade.made import KINDS, STOCK, boxes, in_opencv, old_xml, opencv_boxes, picture, random_cascade
from vocus import Cascade
from vocus.cascade.stages import Stages
from vocus.cascade.xml_reader import MAX_BYTES, MAX_TAGS
from vocus.errors import FileError, InputError

XML = random_cascade(0, "stumps").to_xml()


@pytest.mark.parametrize("kind", KINDS)
def test_saving_loses_nothing(kind, tmp_path):
    cascade = random_cascade(1, kind, label="ball", min_contrast=0.3, edge_threshold=80.5, mode="range")
    cascade = cascade.with_settings(
        scale_factor=1.07, min_neighbors=0, min_size=(20, 15), max_size=99, stages=2
    )
    cascade.save(tmp_path / "нова папка" / "my cascade.xml")
    assert Cascade.load(tmp_path / "нова папка" / "my cascade.xml") == cascade


@pytest.mark.parametrize("label", ["", "12", ' a "b" <c> & 100%20 ', "球\n--> ü", "🏐" * 256])
def test_any_label_survives_and_opencv_still_loads_the_file(label, tmp_path):
    cascade = random_cascade(0, label=label, mode="range").with_settings(min_size=9, stages=3)
    assert opencv_boxes(in_opencv(cascade, tmp_path), picture(0)) == boxes(cascade.detect(picture(0)))
    assert Cascade.load(tmp_path / "cascade.xml").label == label


def test_a_stock_cascade_gets_opencvs_contrast_floor_and_saves_unchanged():
    cascade = Cascade.load(STOCK / "haarcascade_lefteye_2splits.xml")
    assert (cascade.window, len(cascade.stages), cascade.min_contrast) == ((20, 20), 20, 10)
    assert Cascade.from_xml(cascade.to_xml().decode()) == cascade


@pytest.mark.parametrize("kind", KINDS[:3])
def test_the_old_format_is_read_as_opencv_reads_it(kind, tmp_path):
    cascade, path = random_cascade(2, kind, label="old"), tmp_path / "old.xml"
    path.write_bytes(old_xml(cascade))
    assert Cascade.load(path) == cascade
    expected = opencv_boxes(cv2.CascadeClassifier(str(path)), picture(2), 1.1, 0)
    assert boxes(Cascade.load(path).detect(picture(2), min_neighbors=0)) == expected


@pytest.mark.parametrize(
    "variant",
    [
        b"\xef\xbb\xbf" + XML,
        b"\n\n" + XML.replace(b"\n", b"\r\n"),
        XML.decode().encode("utf-16"),
        XML.partition(b"\n")[2],
        XML.replace(b"<opencv_storage>", b"<!------ Jos\xe9 & Co. ------>\n<opencv_storage>"),
        XML.replace(b"<tilted>0</tilted>", b""),
        XML.replace(b">HAAR<", b'>\n  "HAAR"\n<'),
        XML.replace(b"<internalNodes>0 -1", b"<internalNodes>-1 0"),
    ],
    ids=["bom", "crlf", "utf-16", "bare", "comment", "no tilted", "quoted", "children of stumps"],
)
def test_files_as_people_have_them(variant):
    assert variant != XML
    assert Cascade.from_xml(variant) == Cascade.from_xml(XML)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "XML is damaged"),
        (XML[:900], "XML is damaged"),
        (b"\x89PNG\r\n", "XML is damaged"),
        (XML.replace(b'"1.0"', b'"1.0" encoding="none"'), "XML is damaged"),
        (b"<!DOCTYPE html><html></html>", "web pages"),
        (b'<!DOCTYPE a [<!ENTITY b "bbbb">]><opencv_storage>&b;</opencv_storage>', "DOCTYPE"),
        (b"<annotation><object/></annotation>", "begins with <annotation>"),
        (b"<opencv_storage><stage0/></opencv_storage>", "<stages> is missing"),
        (b"<a>" * (MAX_TAGS + 1), "past the limit"),
        (b"<a>" * 50_000 + b"</a>" * 50_000, "begins with <a>"),
        (XML.replace(b"HAAR", b"HOG"), "not BOOST of HOG"),
        (XML.replace(b"<version>2", b"<version>3"), "newer vocus"),
        (XML.replace(b"opencv-gray-1", b"opencv-gray-7"), "trained on the features 'opencv-gray-7'"),
        (XML.replace(b"<width>12", b"<width>4"), "outside the window"),
        (XML.replace(b"<width>12", b"<width>wide"), "<width> must hold numbers"),
        (XML.replace(b"0 -1 3 ", b"0 -1 99 "), "feature that does not exist"),
        (XML.replace(b"0 -1 3 ", b"0 -1 -1 "), "feature that does not exist"),
        (XML.replace(b"0 -1 3 ", b"0 -1 "), "4 numbers for each node"),
    ],
    ids=range(18),
)
def test_bad_files_are_named_with_the_cause(content, message, tmp_path):
    (tmp_path / "bad.xml").write_bytes(content)
    with pytest.raises(FileError, match=f"bad.xml: .*{message}"):
        Cascade.load(tmp_path / "bad.xml")


def test_missing_and_oversized_files(tmp_path):
    with pytest.raises(FileError, match=r"none\.xml: cannot read"):
        Cascade.load(tmp_path / "none.xml")
    with open(tmp_path / "large.xml", "wb") as file:
        file.truncate(2 * MAX_BYTES)
    with pytest.raises(FileError, match="past the 16 MB limit"):
        Cascade.load(tmp_path / "large.xml")


def test_a_cascade_without_stages_is_not_saved():
    with pytest.raises(InputError, match="without stages"):
        replace(random_cascade(0), stages=Stages()).to_xml()


def test_damaged_files_never_take_a_kernel_out_of_bounds(request):
    # Numba's cache does not tell code with bounds checks from code without.
    checked = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(request.config.rootpath / ".pytest_cache/checked"),
    }
    command = [sys.executable, "-W", "error::RuntimeWarning", "-m", "tests.cascade.fuzz", "1500"]
    run = subprocess.run(
        command, cwd=request.config.rootpath, env=os.environ | checked, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    scanned, refused = map(int, run.stdout.split())
    assert min(scanned, refused) > 150
