import shlex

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
from vocus.ui.boxes_file import Options
from vocus.ui.catalog import Shot
from vocus.ui.session import ExistsError


def box_of(example, row=0):
    return tuple(example.boxes[row].tolist())


def assert_command_learns_the_same(session):
    session.save_target()
    words = shlex.split(session.commands()["learn"])
    session.target_path().write_text("")
    assert run(words[1:]) == 0
    assert vocus.Target.load(session.target_path()) == session.taught().target


def best_box(session, shot):
    session.survey.wait()
    return session.survey.findings[shot].foci.xyxy[:1]


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_the_command_learns_the_same_target(start, folder, desks, tmp_path, capsys, is_elsewhere):
    Image.fromarray(desks[4].image).convert("L").save(folder / "10 gray é.jpg")
    session = start(folder, tmp_path / "kept" / "boxes.json" if is_elsewhere else None)
    session.configure(Options("-it's $(a) ball", mirror=is_elsewhere))
    session.edit(Shot("10 gray é.jpg"), add=box_of(desks[4]))
    session.edit(Shot("3.png"), add=box_of(desks[3]), complete=True)
    session.edit(Shot("0.png"), add=box_of(desks[0]), reject=(3.3, 0.4, 41.7, 39.1))
    session.edit(Shot("1.png"), reject=(200, 100, 240, 140))
    assert_command_learns_the_same(session)
    assert "Warning" not in capsys.readouterr().err
    assert run(shlex.split(session.commands()["search"])[1:]) == 0
    assert start(folder, session.store.coco.path).taught().target == session.taught().target


def test_a_rejection_teaches_only_that_place(start, folder, desks):
    session, shot = start(folder), Shot("1.png")
    session.edit(Shot("0.png"), add=box_of(desks[0]))
    session.survey.wait()
    foci = vocus.search(desks[1].image, session.taught().target)
    wrong = foci[~contains(desks[1].boxes, foci.peak).any(1)][0]
    session.edit(shot, reject=tuple(wrong.xyxy[0].tolist()))

    assert iou(best_box(session, shot), desks[1].boxes).max() > 0.6
    after = vocus.search(desks[1].image, session.taught().target, foci=30)
    assert after.score[contains(wrong.xyxy, after.peak)[:, 0]].max(initial=0) < wrong.score[0] - 0.05
    ignore = vocus.read_examples(session.store.coco.path)[1].ignore
    assert contains(ignore, np.vstack([vocus.Regions(desks[1].boxes).peak, wrong.peak])).any(1).tolist() == [
        True,
        False,
    ]


def test_instances_without_a_box_are_not_background(start, tmp_path):
    desk = scene(3, count=4)
    write_image(tmp_path / "desk.png", desk.image)
    session, shot = start(tmp_path), Shot("desk.png")
    session.edit(shot, add=box_of(desk))
    others = vocus.Regions(desk.boxes[1:])
    assert contains(session.taught().examples[0].ignore, others.peak).any(1).all()
    session.survey.wait()
    assert (iou(others.xyxy, session.survey.findings[shot].foci.xyxy[:4]).max(1) > 0.5).all()

    session.edit(shot, complete=True)
    assert not len(session.taught().examples[0].ignore)


def test_boxes_stay_on_turned_and_reduced_photos(start, tmp_path, desks):
    turns = {6: Image.Transpose.ROTATE_90, 3: Image.Transpose.ROTATE_180}
    for number, (orientation, turn) in enumerate(turns.items()):
        exif = Image.Exif()
        exif[0x0112] = orientation
        large = Image.fromarray(desks[number].image).resize((2240, 1680))
        large.transpose(turn).save(tmp_path / f"{number}.jpg", exif=exif)
    session = start(tmp_path)
    session.edit(Shot("0.jpg"), add=tuple((desks[0].boxes[0] * 7).tolist()))
    assert iou(best_box(session, Shot("1.jpg")), desks[1].boxes * 7).max() > 0.6
    assert session.opened(Shot("1.jpg"))[0].factor == 2
    session.edit(Shot("1.jpg"), add=tuple((desks[1].boxes[0] * 7).tolist()))
    assert_command_learns_the_same(session)


def test_video_frames(start, tmp_path, desks):
    pytest.importorskip("av")
    from vocus.io.video_writer import VideoWriter

    with VideoWriter(tmp_path / "clip.mp4") as video:
        for number in range(120):
            video.write(desks[number % 6].image, None)
    session, shot = start(tmp_path), Shot("clip.mp4", 103)
    assert [one.frame for one in session.shots()] == list(range(0, 120, 5))
    session.edit(shot, add=box_of(desks[103 % 6]))
    assert iou(best_box(session, Shot("clip.mp4", 110)), desks[110 % 6].boxes).max() > 0.6
    assert_command_learns_the_same(session)
    again = start(tmp_path)
    assert (again.catalog.files, list(again.marked()), len(again.shots())) == (["clip.mp4"], [shot], 25)


def test_scans_with_their_options(start, tmp_path):
    options, examples = vocus.ScanOptions(resolution=0.5), []
    for seed in range(2):
        made = room(seed)
        np.column_stack([made.scan.points, made.scan.reflectance]).astype("<f4").tofile(
            tmp_path / f"{seed}.bin"
        )
        example = made.example("sign")
        scale = np.divide(
            vocus.read_scan(tmp_path / f"{seed}.bin", options).to_scene().shape,
            example.image.to_scene().shape,
        )
        examples.append(example.boxes * np.tile(scale[::-1], 2))
    session = start(tmp_path, scan=options, scan_flags=["--resolution=0.5"])
    session.edit(Shot("0.bin"), add=tuple(examples[0][0].tolist()))
    assert iou(best_box(session, Shot("1.bin")), examples[1]).max() > 0.4
    assert session.taught().target.method.modes == ("range", "reflectance")
    assert_command_learns_the_same(session)
    with pytest.raises(InputError, match="when it was marked"):
        start(tmp_path, scan=vocus.ScanOptions(resolution=0.8)).taught()


def test_saving_replaces_only_its_own_target_unasked(start, folder, desks):
    session = start(folder)
    with pytest.raises(InputError, match="Draw a box"):
        session.save_target()
    for number in range(2):
        session.edit(Shot(f"{number}.png"), add=box_of(desks[number]))
        session.save_target()
    saved = vocus.Target.load(folder / "target.json")

    later = start(folder)
    later.edit(Shot("2.png"), add=box_of(desks[2]))
    with pytest.raises(ExistsError):
        later.save_target()
    assert vocus.Target.load(folder / "target.json") == saved
    later.save_target(replace=True)
    assert vocus.Target.load(folder / "target.json") == later.taught().target != saved

    (folder / "notes.json").write_text("{}")
    later.configure(Options("../notes"))
    with pytest.raises(FileError, match="something other than a target"):
        later.save_target(replace=True)
    assert (folder / "notes.json").read_text() == "{}"
