"""Tracking beside OpenCV's CSRT and KCF and beside ByteTrack, on one thread. motmetrics scores the ids."""

import importlib.util
import tempfile
import time
from collections import defaultdict
from itertools import cycle, islice, product
from pathlib import Path

import cv2
import motmetrics
import numpy as np
import psutil

import vocus
from benchmarks.batches import peak_memory, repeated, working_in
from benchmarks.common import parser, print_table
from vocus.core.boxes import centers, iou, sides
from vocus.demo.scenes import scenes
from vocus.demo.videos import ToyVideo
from vocus.io.results import Result
from vocus.io.sources import find_sources, read_frames
from vocus.io.video_writer import VideoWriter
from vocus.labels.formats.mot import MotResults

FULL_HD = (1080, 1920)
LINES = np.linspace(0.1, 0.9, 65)  # shares of the width
CHANGES = {
    "Backward": {"step": -1},
    "Mirrored, every second frame": {"mirror": True, "step": 2},
    "At 70% of the size, every third frame": {"scale": 0.7, "step": 3},
    "At 150%, backward, every third frame": {"scale": 1.5, "step": -3},
    "From a quarter in, every second frame": {"start": 0.25, "step": 2},
    "From the middle, mirrored": {"start": 0.5, "mirror": True},
    "Backward from 60%, every second frame": {"start": 0.4, "step": -2},
    "Gray, every fourth frame": {"gray": True, "step": 4},
}


def labelled_video(path):
    """Pairs of an image and its labelled regions."""
    rows = np.loadtxt(path.with_suffix(".txt"), delimiter=",")
    rows[:, 4:6] += rows[:, 2:4]
    for frame in read_frames(next(find_sources(path)), threads=1):
        own = rows[rows[:, 0] == frame.index + 1]
        yield frame.image, vocus.Regions(own[:, 2:6], id=own[:, 1])


def toy_frames(video):
    return ((frame.image, frame.regions) for frame in video)


def changed_video(frames, how):
    """A labelled video played in another way, from the first frame that shows the whole object."""
    start, step = how.get("start", 0), how.get("step", 1)
    frames = frames[:: int(np.sign(step))][int(start * len(frames)) :: abs(step)]
    height, width = frames[0][0].shape[:2]
    inner = [((one.xyxy > 1) & (one.xyxy < (width - 1, height - 1) * 2)).all(1).any() for _, one in frames]
    for image, truth in frames[inner.index(True) :]:
        boxes, scale = truth.xyxy, how.get("scale", 1)
        if how.get("mirror"):
            image, boxes = cv2.flip(image, 1), boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0)
        if how.get("gray"):
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        yield (
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
            vocus.Regions(boxes * scale),
        )


def timed(step, image):
    start = time.process_time()
    return step(image), time.process_time() - start


def opencv_tracker(name):
    def start(image, box):
        tracker = getattr(cv2, f"Tracker{name}_create")()
        tracker.init(image[..., ::-1].copy(), [round(value) for value in (*box[:2], *(box[2:] - box[:2]))])

        def step(frame):
            seen, (x, y, width, height) = tracker.update(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
            return vocus.Regions([(x, y, x + width, y + height)] if seen else [])

        return step

    return start


def follow(frames, start):
    """The share of right frames, the mean IoU where the object shows, and each frame's milliseconds."""
    step, right, overlaps, times = start(frames[0][0], frames[0][1].xyxy[0]), [], [], []
    for image, truth in frames:
        found, seconds = timed(step, image)
        overlaps += [iou(found.xyxy, truth.xyxy).sum()] * len(truth)
        right.append(overlaps[-1] >= 0.3 if len(truth) else not len(found))
        times.append(1e3 * seconds)
    return np.mean(right), np.mean(overlaps), times[1:]


def from_box(image, box):
    return vocus.Tracker.from_box(image, box).update


def one_object_videos(options):
    """Each one's name and frames."""
    paths = sorted(options.data.glob("sequences/one/*.mp4")) if options.data else []
    videos = {path.stem: labelled_video(path) for path in paths[: 1 if options.quick else None]}
    videos = videos or {"generated": toy_frames(ToyVideo(0, count=1, frames=40, shape=(240, 320)))}
    for name, frames in videos.items():
        frames = list(islice(frames, 40 if options.quick else None))
        yield name, frames[next(at for at, (_, truth) in enumerate(frames) if len(truth)) :]


def changed(options):
    figures = {name: {} for name in list(CHANGES)[: 2 if options.quick else None]}
    for video, frames in one_object_videos(options):
        for name, own in figures.items():
            own[video] = follow(list(changed_video(frames, CHANGES[name])), from_box)[:2]
    rows = []
    for name, own in figures.items():
        worst = min(own, key=own.get)
        rows.append(
            [name, "{:.3f} / {:.3f}".format(*np.mean([*own.values()], 0)), f"{worst}, {own[worst][0]:.2f}"]
        )
    print_table(["The videos, played", "Right frames / IoU", "The weakest"], rows)


def one_object(options):
    peers = {name: opencv_tracker(name) for name in ("CSRT", "KCF") if not options.no_peers}
    starts = {"vocus": from_box, **peers}
    rows, figures = [], {name: [] for name in starts}
    for video, frames in one_object_videos(options):
        for name, start in starts.items():
            figures[name].append(follow(frames, start))
        rows.append([video, *("{:.2f} / {:.2f}".format(*own[-1][:2]) for own in figures.values())])
    columns = [list(zip(*own, strict=True)) for own in figures.values()]
    rows.append(
        ["Mean", *(f"{np.mean(right):.3f} / {np.mean(overlap):.3f}" for right, overlap, _ in columns)]
    )
    rows.append(["Mean ms a frame", *(float(np.mean([np.mean(t) for t in times])) for *_, times in columns)])
    rows.append(["99% of frames within, ms", *(np.percentile(np.hstack(times), 99) for *_, times in columns)])
    print_table(["Right frames / IoU", *starts], rows)


def byte_track(target):
    """ByteTrack over a search of each frame, with the same two thresholds and patience as vocus."""
    from supervision import Detections
    from trackers import ByteTrackTracker

    strong = target.min_score
    tracker = ByteTrackTracker(90, track_activation_threshold=strong, high_conf_det_threshold=strong)

    def step(image):
        found = vocus.search(image, target, foci=None, min_score=strong / 2)
        tracks = tracker.update(Detections(found.xyxy, confidence=found.score))
        return vocus.Regions(tracks.xyxy, id=tracks.tracker_id)[tracks.tracker_id >= 0]

    return step


def scored(truths, tracks):
    """IDF1 and switches of id, as motmetrics reads them from MOT files."""
    tables = []
    for frames in (truths, tracks):
        with tempfile.TemporaryDirectory() as folder:
            texts = (MotResults().text(Result("", at, one), 1, False) for at, one in enumerate(frames))
            (path := Path(folder, "mot.txt")).write_text("".join(texts), encoding="utf-8")
            table = motmetrics.io.loadtxt(path, fmt="mot15-2D")[["X", "Y", "Width", "Height"]]
            tables.append(table.reset_index().to_numpy())
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame in range(1, len(truths) + 1):
        wanted, found = (table[table[:, 0] == frame] for table in tables)
        overlaps = motmetrics.distances.boxiou(wanted[:, None, 2:], found[None, :, 2:])
        events.update(wanted[:, 1], found[:, 1], np.where(overlaps >= 0.5, 1 - overlaps, np.nan))
    return motmetrics.metrics.create().compute(events, metrics=["idf1", "num_switches"]).iloc[0].tolist()


def crossings(frames, places):
    """For upright lines at these x, the (lines, 2) counts to the right and to the left."""
    results = (Result("", at, one) for at, one in enumerate(frames))
    totals = vocus.TrackSummary(results, [(x, -1e6, x, 1e6) for x in places]).crossings
    return np.array(
        [[sum(own[way] for own in line.values()) for way in ("right", "left")] for line in totals]
    )


def passes(paths, places):
    """The same by plain changes of side. A path has rows of x, and of how far from a line that counts."""
    total = np.zeros((len(places), 2), int)
    for path, (line, place) in product(filter(len, paths), enumerate(places)):
        xs, reaches = path.T
        changes = np.diff(1 * (np.r_[xs[0], xs[abs(xs - place) > reaches], xs[-1]] > place))
        total[line] += (changes > 0).sum(), (changes < 0).sum()
    return total


def labelled_paths(truths):
    labels = vocus.Regions.concatenate(truths)
    rows = np.column_stack([centers(labels.xyxy)[:, 0], sides(labels.xyxy)[:, 0] / 2])
    return [rows[labels.id == one] for one in np.unique(labels.id)]


def crowd_figures(frames, target, options, paths=None):
    """For each tracker: IDF1, switches, and each line's crossings by the labels, missed, extra and unreal.

    Labels end where half of a toy is hidden. Its true `paths` tell whether an extra crossing took place.
    """
    steps = {"vocus": vocus.Tracker(target).update}
    if importlib.util.find_spec("trackers") and not options.no_peers:
        steps["ByteTrack"] = byte_track(target)
    truths, tracks = [], {peer: [] for peer in steps}
    for image, truth in frames:
        truths.append(truth)
        for peer, step in steps.items():
            tracks[peer].append(step(image))
    places = LINES * image.shape[1] + 0.25  # no labelled center lies right on a line
    real = wanted = passes(labelled_paths(truths), places)
    if paths is not None:
        near = abs(paths[..., 1] - image.shape[0] / 2) < image.shape[0] / 2 + 10
        whole = [paths[shown, toy] * (1, 0) for toy, shown in enumerate(near.T)]
        real = np.maximum(wanted, passes(whole, places))
    for peer, own in tracks.items():
        counted = crossings(own, places)
        errors = np.maximum([wanted, wanted - counted, counted - wanted, counted - real], 0).sum(2)
        yield peer, (*scored(truths, own), errors)


def many_objects(options):
    figures = defaultdict(list)
    for path in sorted(options.data.glob("sequences/many/*.mp4")) if options.data else ():
        frames = list(islice(labelled_video(path), 10 if options.quick else None))
        target = vocus.learn(vocus.Example(*frames[0]), method=options.method)
        for peer, own in crowd_figures(frames, target, options):
            figures[path.stem, peer].append(own)
    target = vocus.learn(scenes(4, 100, size=(30, 42)), method=options.method)
    for seed in options.seeds[: 1 if options.quick else None]:
        video = ToyVideo(seed, frames=20 if options.quick else 300, sway=30 * (seed % 2))
        for peer, own in crowd_figures(toy_frames(video), target, options, video.paths):
            figures[f"Toys, {'swaying' if seed % 2 else 'still'} camera", peer].append(own)
    header = ["Videos", "Tracker", "Mean IDF1", "Lowest", "0.95 or more", "Switches a video"]
    print_table(header, ([*names, *id_cells(videos)] for names, videos in figures.items()))
    header[2:] = "Exact: middle line", "All lines", "Missed in 100", "Extra", "Extra and unreal"
    print_table(header, ([*names, *count_cells(videos)] for names, videos in figures.items()))


def id_cells(videos):
    scores, switches = np.array([one[:2] for one in videos]).T
    good = f"{(scores >= 0.95).sum()} of {len(scores)}"
    return f"{scores.mean():.3f}", f"{scores.min():.3f}", good, f"{switches.mean():.1f}"


def count_cells(videos):
    errors = np.array([one[2] for one in videos])
    exact, (total, *wrong) = ~errors[:, 1:3].any(1), errors.sum((0, 2))
    shares = (f"{100 * count / max(total, 1):.2f}" for count in wrong)
    return f"{exact[:, len(LINES) // 2].sum()} of {len(exact)}", f"{exact.mean():.0%}", *shares


def beside_search(target, video):
    """Each frame's seconds of a search and of the tracker, and by how many frames each toy is found later."""
    finder, tracker = vocus.Finder(target, min_score="auto"), vocus.Tracker(target)
    times, first_found, first_tracked = [], {}, {}
    for at, (image, truth) in enumerate(video):
        (found, searching), (tracks, tracking) = timed(finder.find, image), timed(tracker.update, image)
        times.append((searching, tracking))
        for firsts, regions in ((first_found, found), (first_tracked, tracks)):
            for toy in truth.id[(iou(truth.xyxy, regions.xyxy) > 0.5).any(1)]:
                firsts.setdefault(toy, at)
    return times[1:], [first_tracked.get(toy, len(times)) - at for toy, at in first_found.items()]


def full_hd(options):
    rows, kinds = [], list(product([(30, 42), (70, 100)], (4, 20)))
    for size, count in kinds[: 1 if options.quick else None]:
        target = vocus.learn(scenes(3, 100, size=size, shape=FULL_HD), method=options.method)
        how = {"count": count, "frames": 6 if options.quick else 61, "shape": FULL_HD, "size": size}
        seeds = options.seeds[: 1 if options.quick else 4]
        runs = [beside_search(target, toy_frames(ToyVideo(seed, **how))) for seed in seeds]
        times, delays = (np.concatenate(column) for column in zip(*runs, strict=True))
        searching, tracking = 1e3 * times.mean(0)
        name = f"{count} toys of {size[0]} to {size[1]} px"
        rows.append([name, searching, tracking, searching / tracking, f"{delays.max(initial=0):.0f}"])
    print_table(
        ["1920×1080", "Search, ms", "Tracker, ms", "Times faster", "Most frames behind the search"], rows
    )


def memory(options):
    total = 200 if options.quick else 100_000
    small = {"shape": (96, 128), "size": (20, 26)}
    video = list(ToyVideo(0, count=3, frames=100, posts=0, **small))
    first = next(frame for frame in video if len(frame.boxes))
    target = vocus.learn(scenes(3, clutter=4, **small), method="appearance")
    trackers = {
        "Tracker": vocus.Tracker(target),
        "Tracker.from_box": vocus.Tracker.from_box(first.image, first.boxes[0]),
    }
    rows = []
    for name, tracker in trackers.items():
        rows.append([name])
        for done, frame in enumerate(islice(cycle(video), total), 1):
            tracker.update(frame.image)
            if done in (total // 100, total // 10, total):
                rows[-1].append(f"{psutil.Process().memory_info().rss / 2**20:.1f}")
    rows.append(["`vocus track` on two recordings, at its peak", *side_by_side(video, target, total)])
    print_table(["The process's MB after", *(f"{total // part:,} frames" for part in (100, 10, 1))], rows)


def side_by_side(video, target, total):
    """The peak MB of the command's largest process, for a hundredth, a tenth and all of `total` frames."""
    with tempfile.TemporaryDirectory() as folder, working_in(folder):
        target.save("ball.json")
        for name in ("a.mp4", "b.mp4"):
            with VideoWriter(name) as writer:
                for frame in video:
                    writer.write(frame.image)
        for frames in (total // 100, total // 10, total):
            paths = [repeated(name, -(-frames // len(video))) for name in ("a.mp4", "b.mp4")]
            words = ["-t", "ball.json", "--threads", "2", "-o", "tracks.csv", "--force"]
            yield f"{peak_memory('track', *paths, *words):.1f}"


def main():
    parts = {"one": one_object, "changed": changed, "many": many_objects, "hd": full_hd, "memory": memory}
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=parts)
    arguments.add_argument("--method", help="of the taught targets; by default neural")
    arguments.add_argument(
        "--seeds", type=int, nargs="*", default=range(400, 440), help="of the toys' videos"
    )
    arguments.add_argument("--no-peers", action="store_true")
    options = arguments.parse_args()
    options.method = options.method or ("appearance" if options.quick else "neural")
    vocus.set_threads(1)
    cv2.setNumThreads(1)
    for name, part in parts.items():
        if options.only in (None, name):
            part(options)


if __name__ == "__main__":
    main()
