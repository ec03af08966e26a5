"""Counting and sorting, on photos into which known numbers of balls are pasted."""

import csv
import io
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vocus
from vocus.io.images import write_image

BALLS = {"=none.png": 0, "a/x.png": 1, "b/x.png": 3, "b/é y.png": 2}


@pytest.fixture(autouse=True)
def photos(desks, taught, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(taught / "ball.json", ".")
    x1, y1, x2, y2 = desks[0].boxes[0].round().astype(int)
    ball = desks[0].image[y1:y2, x1:x2]
    for name, number in BALLS.items():
        image = np.full((240, 320, 3), np.median(desks[0].image, (0, 1)), np.uint8)
        for x in range(30, 30 + 90 * number, 90):
            image[100 : 100 + len(ball), x : x + ball.shape[1]] = ball
        write_image(Path("photos", name), image)


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def contents(folder):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_photo_that_is_named_twice_counts_once(command):
    ran = command("count", "photos/a/x.png", "photos/a/x.png", "photos", "photos/b", "-t", "ball.json")
    assert (len(rows(ran.out)), ran.err.splitlines()[-1]) == (4, "ball: 6 in all")


@pytest.mark.parametrize("flags", [[], ["--null"]])
def test_force_replaces_a_list_of_matches_of_any_names_but_no_labels(command, flags):
    shutil.copy("photos/b/x.png", "photos/day 2024 01 02 03.png")
    line = ("search", "photos", "-t", "ball.json", "--matches", *flags, "--force", "-o")
    assert [command(*line, "list.txt").status for _ in range(2)] == [0, 0]
    Path("labels.txt").write_text("0 0.5 0.5 0.25 0.25\n")
    assert "something other than results" in command(*line, "labels.txt").err


def test_each_image_and_class_has_a_row_and_each_class_a_total(command):
    replace(vocus.Target.load("ball.json"), labels=("=never\nseen",), min_score=99.0).save("rare.json")
    ran = command("count", "photos", "-t", "ball.json", "-t", "rare.json")
    assert ran.out.startswith("source,frame,time,label,count\r\n")
    assert [(Path(row["source"]), row["label"], int(row["count"])) for row in rows(ran.out)] == [
        (Path("photos", name), *pair)
        for name, n in BALLS.items()
        for pair in [("ball", n), ("'=never\nseen", 0)]
    ]
    assert ran.err.endswith("ball: 6 in all\n=never\\nseen: 0 in all\n")
    counts = vocus.count("photos", vocus.Target.load("ball.json"))
    assert ([row.count for row in counts.rows], counts.totals) == (list(BALLS.values()), {"ball": 6})


@pytest.mark.parametrize("name", ["counts.csv", "counts.jsonl"])
def test_totals_include_an_earlier_run(command, name):
    assert command("count", "photos/a", "-t", "ball.json", "-o", name).out == "ball: 1 in all\n"
    assert command("count", "photos", "-t", "ball.json", "-o", name, "--resume").out == "ball: 6 in all\n"
    assert command("count", "photos", "-t", "ball.json", "-o", name, "--force").out == "ball: 6 in all\n"


def test_matches_are_the_sources_with_the_object_best_first(command):
    search = ["search", "photos", "photos/a", "-t", "ball.json"]
    lines = map(json.loads, command(*search, "--json", "--min-score", "auto").out.splitlines())
    best = {line["source"]: line["regions"][0]["score"] for line in lines if line["regions"]}
    listed = command(*search, "--matches").out.splitlines()
    assert (len(listed), listed) == (3, sorted(best, key=lambda name: -best[name]))
    assert command(*search, "--matches", "--null").out.split("\0") == [*listed, ""]
    assert [one.source for one in vocus.matches("photos", vocus.Target.load("ball.json"))] == listed
    assert command(*search, "--matches", "-o", "list.txt").status == 0
    assert command("search", "absent", "-t", "ball.json", "--matches", "-fo", "list.txt").status == 1
    assert Path("list.txt").read_text("utf-8").splitlines() == listed
    assert command(*search, "--matches", "--min-score", 99)[:2] == (0, "")


@pytest.mark.skipif(os.name == "nt", reason="allows no such name")
def test_a_name_with_a_newline_stays_one_line(command):
    Path("photos/a/x.png").rename("photos/a/x\nsecret.png")
    assert command("search", "photos/a", "-t", "ball.json", "--matches").out == "photos/a/x\\nsecret.png\n"


def test_copies_keep_namesakes_apart_and_replace_nothing(command):
    write_image("photos/sorted/b/x.png", np.zeros((9, 9), np.uint8))
    before = contents("photos")
    copies = {"a/x.png": "a/x.png", "b/x-2.png": "b/x.png", "b/é y.png": "b/é y.png"}
    after = before | {f"photos/sorted/{copy}": before[f"photos/{name}"] for copy, name in copies.items()}
    ran = command("search", "photos", "-t", "ball.json", "--copy-to", "photos/sorted", "--force")
    assert (ran.status, len(ran.out.splitlines()), contents("photos")) == (0, 3, after)
    assert len(vocus.matches("photos", vocus.Target.load("ball.json"), copy_to="photos/sorted")) == 3
    assert contents("photos") == after


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("search photos --matches", "--target"),
        ("search photos -t ball.json --copy-to ball.json", "is a file"),
        ("search photos -t ball.json --matches -o a.txt --resume", "cannot resume"),
        ("count photos -t ball.json -o ball.json --force", ".csv"),
        ("count photos -t ball.json -o ball.json --json --force", "also an input"),
    ],
)
def test_a_mistake_is_named(command, words, cause):
    ran = command(*words.split())
    assert (ran.status, ran.out, cause in ran.err) == (1, "", True)


def test_the_results_of_a_rotating_target_have_its_angle(command):
    target = Path(__file__).parents[1] / "stored" / "v1" / "target-rotating.json"
    search = ["search", "photos/a", "-t", target, "-n", 1]
    (row,) = rows(command(*search, "--format", "csv").out)
    assert float(row["angle"]) == json.loads(command(*search, "--json").out)["regions"][0]["angle"]
