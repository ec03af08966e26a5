"""Follow a taught object with a camera, and say which way to turn.

    python examples/camera_loop.py ball.json camera:0

A stream, a video, a bag or a folder works in the camera's place. Cameras need the `video` extra.
"""

import sys

import vocus
from vocus.io.sources import find_sources, read_frames


def follow(target: vocus.Target, camera: str) -> None:
    finder = vocus.Finder(target, min_score="auto", foci=1)
    for source in find_sources(camera):
        for frame in read_frames(source):  # a live source gives its newest frame, so the loop never lags
            found = finder.find(frame.image)
            if len(found):
                offset = 2 * found.peak[0, 0] / frame.image.shape[1] - 1  # -1 is the left edge, 1 the right
                print(f"frame {frame.index}: {found.label[0]} at {offset:+.2f}")
            else:
                print(f"frame {frame.index}: no {target.label}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        follow(vocus.Target.load(sys.argv[1]), sys.argv[2])
    except vocus.VocusError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
