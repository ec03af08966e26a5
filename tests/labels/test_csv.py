import csv
import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import vocus
from vocus.errors import FileError
from vocus.io.results import Csv, Result

HEADER = "filename,class,xmin,ymin,xmax,ymax\n"


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "sep=;", 'Labels, "final"; 2024', "# exported"]),
    bom=st.sampled_from(["", "\ufeff"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    order=st.permutations(range(7)),
    spare=st.integers(0, 2),
)
def test_however_a_spreadsheet_saves_it(
    make, read, separator, mark, ending, title, bom, case, quoting, order, spare
):
    make("a, b.png")
    make("c.png")
    header = [case(name) for name in ("File name", "class", "x_min (px)", "y min", "xmax", "ymax", "notes")]
    numbers = [text.replace(".", mark) for text in ("10.5", "20.125", "150", "80.25")]
    rows = [header, [""] * 7, [case("a, b.png"), "ball", *numbers, "one; two"], header, ["c.png", *[""] * 6]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([row[place] for place in order] + [""] * spare for row in rows)
    make("a.csv", bom + title + ending + text.getvalue() + ending)
    assert read("a.csv") == {"a, b.png": [[10.5, 20.12, 150, 80.25]], "c.png": []}


@pytest.mark.parametrize(
    "content",
    [
        "class,filename,height,width,xmax,xmin,ymax,ymin\nball,a.png,100,200,50,10,80,20",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width\nball,10,20,40,60,a.png,200",
        ",image,x,y,w,h,width,height\n0,a.png,10,20,40,60,200,100",
        "name,cx,cy,w,h\na.png,0.15,0.5,0.2,0.6",
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,ball,0.05,0.25,0.2,0.8",
        "file  left  top  right  bottom\na.png  10  20  50  80",
        "file, x1, y1, x2, y2\n a.png , 1e1, +20, 50., 080",
    ],
)
def test_column_conventions(make, read, content):
    make("a.png")
    assert read(make("a.csv", content), "ball") == {"a.png": [[10, 20, 50, 80]]}


@pytest.mark.parametrize("cells", ["1.234,5;10;1.300;20", "1,234.5;10;1,300;20", "1 234,5;10;1'300;20"])
def test_thousands_are_told_from_decimals_by_the_other_cells(make, read, cells):
    make("a.png", np.zeros((30, 1400), np.uint8))
    assert read(make("a.csv", f"file;x1;y1;x2;y2\na.png;{cells}")) == {"a.png": [[1234.5, 10, 1300, 20]]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "a.png,ball,10,5,20,50,80", "line 2: there are more cells"),
        (HEADER + "a.png,ball,10,20,50", "line 2: ymax is empty"),
        (HEADER + "\n,ball,10,20,50,80", "line 3: filename is empty"),
        (HEADER + "a.png,ball,10,20,50,#N/A", "line 2: ymax is '#N/A'"),
        (HEADER + 'a.png,"ball,10,20,50,80\na.png,ball,1,2,5,8', "Check the quotes"),
        (HEADER + "a.png,ball,100,20,40,60", "ends before it begins"),
        (HEADER + "a.png,ball,300,20,400,60", "outside the 200×100 image"),
        ("file;x1;y1;x2;y2\na.png;1.234;2;50;80", "may mean 1.234 or 1234"),
        ("file;x1;y1;x2;y2\na.png;1,234;2;50;80", "may mean 1.234 or 1234"),
        ("file,x,y,w,h\na.png,.5,.5,.1,.1", "center or the corner"),
        ("file,x1,x1,y1,x2,y2\na.png,1,2,2,50,80", "two columns are called x1"),
        ("a.png,10,20,50,80,ball", "no header line"),
        (HEADER, "lists no image"),
        ((HEADER + "a.png,Bälle,10,20,50,80").encode("cp1252"), "not UTF-8"),
        ((HEADER + "a.png,ball,10,20,50,80").encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value if len(value) < 30 and isinstance(value, str) else "",
)
def test_what_is_ambiguous_or_wrong_is_named(make, content, cause):
    make("a.png")
    with pytest.raises(FileError, match=f"a.csv.*{cause}"):
        vocus.read_examples(make("a.csv", content))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(label=st.text("=+-@;,'\" a", min_size=1, max_size=5).filter(lambda text: text == text.strip()))
def test_results_read_back_without_the_guard_against_formulas(make, label):
    make("=a;-b.png")
    result = Result("=a;-b.png", 0, vocus.Regions([10, 20, 50, 80], label=label))
    (example,) = vocus.read_examples(make("found.csv", Csv().header + Csv().text(result, 1, True)))
    assert (example.name, example.label) == ("=a;-b.png", label)
