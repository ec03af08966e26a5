import numpy as np

from vocus.core.boxes import iou


def test_a_box_is_followed_through_a_video(visit, start, tmp_path, film):
    truth = film(tmp_path / "clip.h264", 25, container="h264")
    session = start(tmp_path)
    tab = visit(session)
    tab("#frame").to_have_attribute("max", "24")
    tab.drag(150, 5, 180, 6)
    toast, number = (tab.page.locator(one).bounding_box() for one in ("#toast", "#frame-number"))
    assert toast["y"] > number["y"] + number["height"]
    tab.drag(*truth[0])
    tab.press("f")
    tab("#proposals button").to_have_count(12)
    tab.page.get_by_role("button", name="frame 4", exact=True).click()
    tab.page.click("#accept-followed")
    tab.saved()
    frames = sorted(shot.frame for shot in session.standing.lesson.marks)
    assert frames == [0, 2, *range(6, 25, 2)]
    assert all(iou(np.array(session.boxes("clip.h264", n)), truth[n][None]) > 0.7 for n in frames)
    tab.press("u")
    tab.saved()
    assert len(session.standing.lesson.marks) == 1


def test_following_leaves_the_users_own_answers_alone(visit, start, tmp_path, film):
    truth = film(tmp_path / "clip.mp4", 5)
    session = start(tmp_path)
    session.mark("clip.mp4", truth[2] + [-5, -5, 5, 5], frame=2)
    session.mark("clip.mp4", frame=3, complete=True)
    tab = visit(session, "clip.mp4", 0)
    tab.drag(*truth[0])
    tab.press("f")
    tab("#proposals button").to_have_text(["frame 1", "frame 4"])
    tab.press("Enter")
    tab.saved()
    tab.press("f")
    tab("#toast").to_contain_text("marked already")


def test_videos_of_unclear_length_are_listed_and_end_at_their_last_frame(visit, start, odd_video):
    path, length = odd_video
    tab = visit(start(path.parent))
    tab(".card").to_have_count(length)
    tab.page.locator("#frame").press("End")
    tab.page.wait_for_url(f"**-{length - 1}&*")
    tab.press(".")
    tab("#frame").to_have_attribute("max", str(length - 1))
    tab("#frame-number").to_have_text(f"frame {length - 1}")
    tab("#photo").to_be_visible()
