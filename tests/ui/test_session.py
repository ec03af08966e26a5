import shlex
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import vocus
from vocus.cli.main import run
from vocus.core.boxes import contains, iou
from vocus.demo.rooms import room
from vocus.demo.scenes import scene
from vocus.errors import FileError, InputError
from vocus.io.images import write_image
from vocus.ui.catalog import Shot

pytest.importorskip("filelock")

from vocus.ui.overview import Overview
from vocus.ui.picture_cache import PictureCache
from vocus.ui.saving import TargetSaver


def assert_command_learns_the_same(session):
    saver = TargetSaver(session)
    assert saver.save()
    saved, words = vocus.Target.load(saver.path()), shlex.split(saver.commands()["learn"])
    saver.path().write_text("")
    assert run(words[1:]) == 0
    assert vocus.Target.load(saver.path()) == saved


def best_box(session, file, frame=None):
    session.worker.wait()
    return session.worker.guesses[Shot(file, frame)].foci.xyxy[:1]


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_the_command_learns_the_same_target(start, folder, desks, balls, tmp_path, capsys, is_elsewhere):
    Image.fromarray(desks[4].image).convert("L").save(folder / "10 gray é.jpg")
    session = start(folder, tmp_path / "kept" / "boxes.json" if is_elsewhere else None)
    with session.learning_held():
        session.change(lambda lesson: replace(lesson.with_name(1, "-it's $(a) ball"), mirror=is_elsewhere))
        session.mark("10 gray é.jpg", balls[4])
        session.mark("3.png", balls[3], complete=True)
        session.mark("0.png", balls[0], reject=((3.3, 0.4, 41.7, 39.1),))
        session.mark("1.png", reject=((200, 100, 240, 140),))
        if is_elsewhere:
            session.change(lambda lesson: lesson.with_name(2, "corner").with_name(3, "unused"))
            session.mark("0.png", (280, 200, 320, 240), class_id=2)
    assert_command_learns_the_same(session)
    assert "Warning" not in capsys.readouterr().err
    assert run(shlex.split(TargetSaver(session).commands()["search"])[1:]) == 0
    assert start(folder, session.store.file.path).taught().target == session.taught().target


def test_a_rejection_teaches_only_that_place(start, folder, desks, balls):
    session = start(folder)
    session.mark("0.png", balls[0])
    foci = vocus.search(desks[1].image, session.taught().target)
    wrong = foci[~contains(desks[1].boxes, foci.peak).any(1)][0]
    session.mark("1.png", reject=(tuple(wrong.xyxy[0].tolist()),))
    assert iou(best_box(session, "1.png"), desks[1].boxes).max() > 0.6
    assert session.verdict("1.png").total == 1
    after = vocus.search(desks[1].image, session.taught().target, foci=30)
    assert after.score[contains(wrong.xyxy, after.peak)[:, 0]].max(initial=0) < wrong.score[0] - 0.05


def test_objects_without_a_box_are_not_background(start, tmp_path):
    desk = scene(3, count=4)
    write_image(tmp_path / "desk.png", desk.image)
    session = start(tmp_path)
    session.mark("desk.png", desk.boxes[0].tolist())
    assert (iou(desk.boxes[1:], session.verdict("desk.png").found.xyxy).max(1, initial=0) > 0.5).all()
    session.mark("desk.png", complete=True)
    assert session.verdict("desk.png").total == 1


def test_only_what_has_changed_is_computed_again(start, folder, desks, balls):
    session = start(folder)
    session.mark("0.png", balls[0])
    session.worker.wait()
    learned, before = session.worker.round, dict(session.worker.guesses)
    session.change(lambda lesson: replace(lesson.with_name(1, "ball"), min_score=0.9))
    write_image(folder / "1.png", desks[2].image)
    session.rescan()
    assert iou(best_box(session, "1.png"), desks[2].boxes) > 0.6
    assert [shot.file for shot, one in session.worker.guesses.items() if one is not before[shot]] == ["1.png"]
    assert session.worker.round is learned
    target = TargetSaver(session).target(session.taught())
    assert (target.labels, target.min_score) == (("ball",), 0.9)


def test_pictures_are_decoded_once_and_before_the_first_box(start, folder, balls, monkeypatch):
    decoded, decode, done = [], PictureCache._decode, threading.Event()

    def noted(cache, shot, reduction):
        decoded.append(shot.file)
        if shot.file == "5.png":
            done.set()
        return decode(cache, shot, reduction)

    monkeypatch.setattr(PictureCache, "_decode", noted)
    (folder / "2.png").write_bytes(b"broken")
    session = start(folder)
    assert done.wait(60)
    assert session.worker.phase == "idle"
    session.mark("0.png", balls[0])
    assert iou(best_box(session, "5.png"), np.array([balls[5]])) > 0.6
    assert [file for file in decoded if file != "2.png"] == [f"{number}.png" for number in (0, 1, 3, 4, 5)]


def test_a_marked_picture_may_be_renamed_while_it_is_learned(start, folder, balls, monkeypatch):
    def learn(examples, **options):
        if len(examples) == 1 and (folder / "0.png").exists():
            (folder / "0.png").rename(folder / "ball.png")
        return vocus.learn(examples, **options)

    session = start(folder)
    session.worker.wait()
    monkeypatch.setattr("vocus.ui.teaching.learn", learn)
    session.mark("0.png", balls[0])
    assert list(session.taught().marks) == [Shot("0.png")]


def test_a_picture_that_cannot_be_read_does_not_stop_learning(start, folder, balls):
    session = start(folder)
    for number in range(2):
        session.mark(f"{number}.png", balls[number])
    shot = Shot("1.png")  # old files have no fingerprint, so only reading tells
    session.change(lambda lesson: lesson.with_marks({shot: replace(lesson.marks[shot], fingerprint="")}))
    content = (folder / "1.png").read_bytes()
    for written, used in [(b"", 1), (content, 2)]:
        (folder / "1.png").write_bytes(written)
        session.rescan()
        assert (len(session.taught().marks), len(session.taught().skipped)) == (used, 2 - used)


def test_turned_and_reduced_photos_give_the_regions_of_the_command(start, tmp_path, desks):
    turns = {6: Image.Transpose.ROTATE_90, 3: Image.Transpose.ROTATE_180}
    for number, (orientation, turn) in enumerate(turns.items()):
        exif = Image.Exif()
        exif[0x0112] = orientation
        large = Image.fromarray(desks[number].image).resize((2240, 1680))
        large.transpose(turn).save(tmp_path / f"{number}.jpg", exif=exif)
    session = start(tmp_path)
    session.mark("0.jpg", (desks[0].boxes[0] * 7).tolist())
    assert iou(best_box(session, "1.jpg"), desks[1].boxes * 7).max() > 0.6
    assert session.teacher.search(Shot("1.jpg"), session.taught())[0].is_reduced
    target = session.taught().target
    (result,) = vocus.search_all(tmp_path / "1.jpg", target, foci=None, min_score=target.min_score)
    assert result.regions.with_label("1") == session.verdict("1.jpg").found
    assert_command_learns_the_same(session)


def test_video_frames(start, tmp_path, film):
    truth = film(tmp_path / "clip.mp4", 48)
    session = start(tmp_path)
    assert [one.frame for one in session.standing.shots] == list(range(0, 48, 2))
    session.mark("clip.mp4", truth[33].tolist(), frame=33)
    assert iou(best_box(session, "clip.mp4", 10), truth[10][None]) > 0.6
    assert_command_learns_the_same(session)
    again = start(tmp_path).standing
    assert (list(again.listing.stamps), list(again.usable)) == (["clip.mp4"], [Shot("clip.mp4", 33)])
    assert len(again.shots) == 25


def test_scans_with_their_options(start, tmp_path):
    from vocus.ui.explanation import explain_place

    options, boxes = vocus.ScanOptions(resolution=0.5), []
    for seed in range(2):
        made, path = room(seed), tmp_path / f"{seed}.bin"
        np.column_stack([made.scan.points, made.scan.reflectance]).astype("<f4").tofile(path)
        example = made.example("sign")
        scale = np.divide(vocus.read_scan(path, options).to_scene().shape, example.image.to_scene().shape)
        boxes.append(example.boxes * np.tile(scale[::-1], 2))
    session = start(tmp_path, scan=options, flags=["--resolution=0.5"])
    session.mark("0.bin", boxes[0][0].tolist())
    assert iou(best := best_box(session, "1.bin"), boxes[1]).max() > 0.4
    assert np.max(explain_place(session, Shot("1.bin"), best[0].tolist())["parts"]) > 0
    assert session.taught().target.method.modes == ("range", "reflectance")
    assert_command_learns_the_same(session)
    with pytest.raises(InputError, match="when it was marked"):
        start(tmp_path, scan=vocus.ScanOptions(resolution=0.8)).taught()


def test_saving_replaces_only_its_own_target_unasked(start, folder, balls):
    session = start(folder)
    saver = TargetSaver(session)
    with pytest.raises(InputError, match="Draw a box"):
        saver.save()
    for number in range(2):
        session.mark(f"{number}.png", balls[number], complete=True)
        assert saver.status() == ["unsaved", "outdated"][number]
        assert saver.save()
    saved = vocus.Target.load(folder / "target.json")

    later = start(folder)
    saver = TargetSaver(later)
    assert Overview(later).verdict(Shot("0.png")).total == 1
    assert (later.taught().target, saver.status()) == (saved, "saved")
    later.mark("2.png", balls[2], complete=True)
    assert not saver.save()
    assert vocus.Target.load(folder / "target.json") == saved
    assert saver.save(force=True)
    assert vocus.Target.load(folder / "target.json") == later.taught().target != saved

    (folder / "notes.json").write_text("{}")
    later.change(lambda lesson: lesson.with_name(1, "../notes"))
    with pytest.raises(FileError, match="something other than a target"):
        saver.save(force=True)
    assert (folder / "notes.json").read_text() == "{}"


def test_a_done_picture_is_searched_only_once_it_is_reopened(start, folder, balls):
    session = start(folder)
    session.mark("0.png", balls[0], complete=True)
    session.mark("1.png", complete=True)
    session.mark("1.png", balls[1])
    session.worker.wait()
    newest = {
        shot.file for shot, one in session.worker.guesses.items() if one.round == session.worker.round.number
    }
    assert newest == {"2.png", "3.png", "4.png", "5.png"}
    session.mark("1.png", remove=(balls[1],))
    assert session.verdict("1.png").total == 1


def test_a_raster_teaches_its_chosen_bands(start, tmp_path, desks, balls):
    pytest.importorskip("rasterio")
    write_image(tmp_path / "a.tif", desks[0].image[..., ::-1])
    session = start(tmp_path, bands=(3, 2, 1))
    session.mark("a.tif", balls[0])
    assert np.array_equal(session.picture(Shot("a.tif")).scene.image, desks[0].image)
    assert session.taught().target.bands == (3, 2, 1)
