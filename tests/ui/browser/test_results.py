import csv
import re
import shlex
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import vocus
from vocus.cli.main import run
from vocus.core.boxes import iou
from vocus.demo.scenes import scene
from vocus.io.images import write_image


def downloaded(tab, button):
    with tab.page.expect_download() as download:
        tab.page.click(button)
    return download.value.path()


def test_counts_filters_threshold_and_downloads(visit, taught, folder, balls, tmp_path):
    write_image(folder / "none.png", scene(9, count=0, shape=(240, 320), clutter=0).image)
    taught.rescan()
    tab = visit(taught, "1.png")
    tab("#status").to_contain_text("found in 6 of 7")
    tab.page.select_option("#filter", "not-found")
    tab(".card").to_have_text(["none.png0"])
    tab.page.select_option("#filter", "found")
    tab(".card").to_have_count(6)
    tab.page.select_option("#filter", "marked")
    tab(".card").to_have_text(["0.png1 ✓"])
    tab.page.select_option("#filter", "all")
    tab.press("/", "4", "Enter")
    tab("#name").to_have_text("4.png")
    tab(".card").to_have_count(7)

    tab.press("s")
    tab("#saved-title").to_have_text("Saved")
    tab.press("Escape")
    tab("#save-words").to_have_text("Target saved")
    tab.page.locator("#threshold").press("End")
    tab("#status").to_contain_text("1 found in 1 of 7")  # the user's own box
    tab("#save-words").to_have_text("Target out of date")
    tab.press("s")
    tab("#save-words").to_have_text("Target saved")
    tab.press("Escape")
    assert vocus.Target.load(folder / "target.json").min_score == float(tab.page.input_value("#threshold"))
    tab.page.click("#own-threshold")

    tab.drag(5, 5, 40, 40)
    tab.press("r")
    with open(downloaded(tab, "#download-counts")) as file:
        counts = {row["source"]: int(row["count"]) for row in csv.DictReader(file)}
    assert counts == {path.name: taught.verdict(path.name).total for path in folder.glob("*.png")}
    tab.page.select_option("#label-format", "voc")
    zipfile.ZipFile(downloaded(tab, "#download-labels")).extractall(tmp_path / "set")
    examples = vocus.read_examples(tmp_path / "set")
    assert [len(one.boxes) for one in examples] == list(dict(sorted(counts.items())).values())
    assert examples[4].boxes[0] == pytest.approx([5, 5, 40, 40], abs=1.5)


def test_a_no_overrules_an_unsure_guess(visit, taught):
    score = taught.verdict("1.png").found.score.item(0)
    taught.change(lambda lesson: replace(lesson, min_score=0.99 * score))
    tab = visit(taught, "1.png")
    tab.page.select_option("#filter", "unsure")
    tab("[title='0.png']").to_have_count(0)
    tab("[title='1.png'] .badge").to_have_text("1 ?")
    tab.page.select_option("#filter", "all")
    with taught.learning_held():
        tab.answer("n")
        tab("[title='1.png'] .badge").to_have_text("0")


def test_the_commands_work_from_any_folder_and_own_up_to_other_files(
    visit, start, folder, balls, monkeypatch
):
    (folder / "run.bag").touch()
    monkeypatch.chdir(folder.parent)
    tab = visit(start(folder.name, "boxes.json"))
    tab.drag(*balls[0])
    tab.press("s")
    tab("#count-note").to_contain_text("may also read files that this page leaves out")
    boxes, target = (str(folder.with_name(name)) for name in ("boxes.json", "target.json"))
    for name, paths in [
        ("count", [str(folder), target]),
        ("search", [str(folder), target]),
        ("learn", [boxes, target]),
    ]:
        assert shlex.split(tab.page.inner_text(f"#{name}-command"))[2:5:2] == paths


def test_a_crowd_has_the_count_of_the_command_and_no_captions(visit, start, tmp_path, capsys):
    tile = scene(1, count=1, shape=(32, 32), size=(22, 22), clutter=0, desk="wood")
    write_image(tmp_path / "few.png", np.tile(tile.image, (3, 3, 1)))
    write_image(tmp_path / "many.jpg", np.tile(tile.image, (23, 23, 1)))
    session = start(tmp_path)
    session.mark("few.png", *(tile.boxes[0] + 32 * np.tile(at, 2) for at in np.ndindex(3, 3)), complete=True)
    tab = visit(session, "many.jpg")
    tab.settled("9 boxes")
    tab("[title='many.jpg'] .badge").to_contain_text("529")
    tab("#overlay text").to_have_count(1)
    tab("#shapes .found .dot").to_have_count(528)
    tab.press("z")
    tab("#shapes .dot").to_have_count(0)
    tab("#shapes .found .box").not_to_have_count(0)
    tab.press("s")
    tab.page.click("[data-copies=count-command]")
    tab("[data-copies=count-command]").to_have_text("Copied")
    assert run(shlex.split(tab.page.evaluate("navigator.clipboard.readText()"))[1:]) == 0
    assert "many.jpg,0,,target,529" in capsys.readouterr().out
    tab.press("Escape")
    with session.learning_held():
        tab.press("a")
        tab.saved()
        assert len(session.boxes("many.jpg")) == 529
        tab.press("u")
        tab.saved()


def test_imported_labels_can_be_corrected(visit, taught, start, folder, balls, tmp_path):
    from vocus.ui.importing import import_labels

    place = tmp_path / "set"
    vocus.label_all(folder, taught.taught().target, place, fork=False)
    before = {path: path.read_bytes() for path in place.rglob("*") if path.is_file()}
    session = start(place)
    assert import_labels(session, place).taken == 6
    tab = visit(session, "images/2.png")
    tab("#question").to_have_text("1 box, and no others")
    tab.click(balls[2])
    tab.press("Delete")
    tab.saved()
    assert (session.boxes("images/2.png"), session.marks("images/2.png").complete) == ([], True)
    assert iou(np.array(session.boxes("images/3.png")), np.array([balls[3]])) > 0.6
    assert {path: path.read_bytes() for path in before} == before


def test_labels_are_opened_from_the_page(visit, taught, start, folder, tmp_path):
    vocus.label_all(folder, taught.taught().target, tmp_path / "set", fork=False)
    (tmp_path / "one.csv").write_text("image,xmin,ymin,xmax,ymax,label\n1.png,10,20,50,60,cup\n")
    session = start(folder, tmp_path / "boxes.json")
    tab = visit(session, "1.png")
    tab.press("r")
    for button, chosen, words in [
        ("#open-labels", "one.csv", "Took over the labels of 1 picture"),
        ("#open-label-folder", "set", "Took over the labels of 5 pictures 1 picture keeps its own marks."),
    ]:
        with tab.page.expect_file_chooser() as chooser:
            tab.page.click(button)
        chooser.value.set_files(tmp_path / chosen)
        tab("#imported").to_contain_text(words)
        tab.press("Escape")
    assert len(session.standing.lesson.marks) == 6
    tab.press("u")
    tab.settled("1 box")
    assert (session.boxes("1.png"), session.standing.lesson.classes) == ([(10, 20, 50, 60)], {1: "cup"})


def test_the_page_says_what_an_import_and_a_download_lack(visit, start, folder, tmp_path):
    rows = [
        "image,xmin,ymin,xmax,ymax,difficult",
        "0.png,10,20,50,60,0",
        "0.png,90,90,150,150,1",
        "gone.png,1,1,9,9,0",
    ]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    session = start(folder)
    session.mark("1.png", (10, 20, 50, 60))
    tab = visit(session, "0.png")
    tab.press("r")
    tab.page.set_input_files("#label-files", tmp_path / "a.csv")
    tab("#imported").to_contain_text("left out: gone.png")
    tab("#imported").to_contain_text("Outlines, masks, key points and turned boxes")
    tab.press("Escape")
    tab("#not-in-download").to_contain_text("YOLO cannot hold the 1 ignored area")
    tab("#not-in-download").to_contain_text("1 marked picture is not done, and may get guesses too")
    tab.page.select_option("#label-format", "coco")
    tab.page.check("#only-complete")
    tab("#not-in-download").not_to_contain_text("YOLO")
    tab("#not-in-download").to_contain_text("1 marked picture is not done, and left out")
    zipfile.ZipFile(downloaded(tab, "#download-labels")).extractall(tmp_path / "set")
    [example] = vocus.read_examples(tmp_path / "set")
    assert (example.boxes.tolist(), example.ignore.tolist()) == ([[10, 20, 50, 60]], [[90, 90, 150, 150]])


def test_why_explains_the_target_and_keeps_the_maps_apart(visit, taught):
    taught.mark("2.png", reject=((5, 5, 45, 45),))
    score = taught.verdict("1.png").questions.score[0]
    tab = visit(taught, "1.png")
    tab.press("w")
    tab("#place-score").to_contain_text(f"Its score of {score:.2f} reaches the threshold")
    tab("#parts > rect").to_have_count(25)
    tab("#like-examples [title='0.png']").to_be_visible()
    tab("#like-rejections [title='2.png']").to_be_visible()
    tab("#maps").to_be_hidden()
    tab.page.click("#why-bottom-up")
    tab("#maps figure").to_have_count(13)
    heat = tab.page.get_attribute("#heat", "src")
    tab.page.locator("#top-down").press("End")
    tab("#heat").not_to_have_attribute("src", heat)


def test_why_tells_a_score_from_a_threshold_that_is_close(visit, taught):
    score = taught.verdict("1.png").questions.score.item(0)
    threshold = (score + round(score, 2)) / 2  # equal to two digits
    taught.change(lambda lesson: replace(lesson, min_score=threshold))
    tab = visit(taught, "1.png")
    tab.press("w")
    tab("#place-score").to_contain_text("threshold")
    shown = [float(number) for number in re.findall(r"\d\.\d+", tab.page.inner_text("#place-score"))]
    assert shown == pytest.approx([score, threshold], abs=1e-3)
    assert shown[0] != shown[1]


def test_small_windows_odd_files_and_what_is_left_out(visit, start, folder):
    name = "0 <img src=x onerror=alert(1)> & #?%.jpg"
    for file in (name, "IMG_1.CR2", "run.bag"):
        (folder / file).write_text("not a photo")
    (folder / "latin-\udce9.png").hardlink_to(folder / "0.png")
    tab = visit(start(folder), window=(380, 700))
    tab.open(name)
    tab("#unreadable").to_contain_text(f"{name}: this is not a JPEG")
    tab(".card").to_have_count(8)
    tab.page.click("#left-out summary")
    tab("#notes").to_be_visible()
    tab("#notes p").to_have_text(["Raw photos are left out: IMG_1.CR2.", "Bags are left out: run.bag."])
    tab("#redo").to_be_visible()
    tab("#help").to_be_visible()
    assert tab.page.locator("img[src=x]").count() == 0
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_default_method_shows_the_quality_to_expect(visit, start, folder, balls, network):
    session = start(folder, method=None)
    with session.learning_held():
        for number in range(4):
            session.mark(f"{number}.png", balls[number], complete=True)
    tab = visit(session, "5.png")
    tab.settled("4 boxes")
    tab("#expected").to_have_text(f"F1 {session.taught().target.quality.f1:.2f}")
    assert iou(tab.shape(".asked")[None], np.array([balls[5]])) > 0.6
    tab.press("w")
    tab("#place-score").to_contain_text("reaches the threshold")
    tab("#like-examples button").to_have_count(3)


def test_without_the_network_the_page_says_what_to_do_and_keeps_boxes(visit, start, folder, tmp_path):
    session = start(folder, method=None, model=str(tmp_path))
    tab = visit(session)
    tab("#problem").to_contain_text("--method appearance")
    tab.drag(200, 150, 240, 190)
    tab.saved()
    assert len(session.boxes("0.png")) == 1
