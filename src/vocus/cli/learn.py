"""`vocus learn`."""

from __future__ import annotations

import functools
import os
import shlex
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group
from cyclopts.validators import Number

from vocus.cli.options import AttentionFlags, Bands, Force, Images, SettingChanges, band_numbers, numbers
from vocus.cli.output import counted, progress_bar, say, show
from vocus.cli.parameter import Parameter
from vocus.cli.reading import labelled, unboxed, with_scene_options
from vocus.cli.scan_flags import ScanFlags
from vocus.core.files import TARGET, check_outputs
from vocus.errors import InputError

if TYPE_CHECKING:
    from vocus.core.examples import Example
    from vocus.io.sources import Source
    from vocus.laser.options import ScanOptions

_METHOD = Parameter(group=Group("Method", sort_key=2))
_VERIFIER = Parameter(group=Group("Verifier (needs the 'models' extra)", sort_key=3))


def learn(
    *examples: Annotated[str, Parameter(required=True)],
    output: Annotated[Path, Parameter(alias="-o")],
    box: Annotated[tuple[str, ...], Parameter(metavar="X1,Y1,X2,Y2", allow_leading_hyphen=True)] = (),
    frame: Annotated[tuple[int, ...], Parameter(validator=Number(gte=0))] = (),
    crops: bool = False,
    label: tuple[str, ...] = (),
    all_labels: bool = False,
    images: Images = None,
    bands: Bands = None,
    background: Annotated[tuple[str, ...], Parameter(metavar="IMAGES")] = (),
    force: Force = False,
    method: Annotated[Literal["neural", "appearance", "paper"] | None, _METHOD] = None,
    partial: Annotated[bool, _METHOD] = False,
    model: Annotated[str | None, _METHOD, Parameter(metavar="FOLDER")] = None,
    rotate: Annotated[bool, _METHOD] = False,
    no_mirror: Annotated[bool, _METHOD] = False,
    select: Annotated[bool | None, _METHOD, Parameter(negative="--no-select")] = None,
    start: Annotated[str | None, _METHOD, Parameter(metavar="IMAGE")] = None,
    seed: Annotated[int, _METHOD] = 0,
    mask: Annotated[Path | None, _METHOD] = None,
    as_published: Annotated[bool, _METHOD] = False,
    setting: Annotated[SettingChanges, _METHOD] = (),
    verifier: Annotated[Path | None, _VERIFIER] = None,
    verifier_model: Annotated[str | None, _VERIFIER, Parameter(metavar="NAME")] = None,
    device: Annotated[str | None, _VERIFIER] = None,
    scan: ScanFlags | None = None,
) -> None:
    """Learn a target from a few images with boxes.

    Examples:
      vocus learn labels.json -o ball.json
      vocus learn dataset/ --label ball -o ball.json
      vocus learn photo.jpg --box 310,180,362,231 -o ball.json
      vocus learn match.mp4 --frame 120 --box 310,180,362,231 -o ball.json

    Parameters
    ----------
    examples
        A file or folder of labels (COCO, VOC, YOLO, CVAT, LabelMe, VIA, Label Studio, MOT, GeoJSON,
        CSV), or images with --box.
    output
        The target file to write, such as ball.json.
    box
        The object's corners in pixels. Repeat it: once for each image, or for each object in one image.
    frame
        The frame of a video, from 0, in which the --box lies. Give one for all boxes, or one for each.
    crops
        Each image shows the object and little else.
    label
        The class to learn, where the labels have several. Repeat it for one target of several classes.
        With --box or --crops, the object's name.
    all_labels
        Learn every class in the labels, as one target.
    background
        Images, or a folder of them, without the object. They teach what to pass over.
    method
        'neural', the default for photos, learns on a small pretrained network that is downloaded once.
        'appearance', the default for scans, is faster and needs no download. 'paper' learns 13 weights.
    partial
        Only some of the objects have a box, as in a crowd.
    model
        A folder with the pretrained network's weights, so that nothing is downloaded.
    rotate
        The object may turn in the image, as seen from the air.
    no_mirror
        The object's mirror image is something else, as with arrows and letters.
    select
        Keep only the images that improve the search. By default the paper method does.
    start
        The name or number, from 0, of the image that this choice begins with.
    seed
        Fixes everything that is random.
    mask
        A picture that is white where attention may look and black elsewhere.
    as_published
        The paper method, with attention exactly as the papers compute it.
    setting
        For the paper method: change a level, radius or threshold, as in radii=2,5,11. Repeatable.
    verifier
        Also write a verifier to this file: a slower second opinion, for 'vocus detect --classifier'.
    verifier_model
        The pretrained model whose features the verifier uses; facebook/dinov2-small by default.
        Without it, --model names that model when there is a --verifier.
    device
        cpu, cuda or mps. By default a GPU, if there is one.
    """
    import vocus

    if all_labels and (label or box or crops):
        raise InputError(
            "--all-labels learns every class in a file of labels. Leave out --label, --box and --crops."
        )
    if len(label) > 1 and (box or crops):
        raise InputError(
            "--box and --crops show one class, so give one --label. Several classes need a file of labels."
        )
    if frame and len(frame) not in (bool(box), len(box)):
        raise InputError("--frame says where a --box lies. Give one --frame for all boxes, or one for each.")
    if images is not None and (box or crops):
        raise InputError("--images goes with a file of labels. With --box or --crops, leave it out.")
    if verifier is None and (device or verifier_model):
        raise InputError("--device and --verifier-model are for a verifier. Add --verifier FILE.")
    if no_mirror and (as_published or method == "paper"):
        raise InputError("the paper method learns no shapes, mirrored or not. Leave out --no-mirror.")
    if verifier is not None and verifier_model is None:
        model, verifier_model = None, model
    if as_published and method not in (None, "paper"):
        raise InputError(f"--as-published is the paper method. Leave out --method {method}.")
    if setting and not (as_published or method == "paper"):
        raise InputError("--setting changes the maps of the paper method. Add --method paper.")
    if verifier is not None and os.path.realpath(verifier) == os.path.realpath(output):
        raise InputError("--verifier and --output name one file. Give each its own.")
    check_outputs(
        filter(None, [output, verifier]),
        TARGET,
        force=force,
        inputs=[*examples, *background, *filter(None, [mask])],
    )
    options, chosen = scan.options() if scan else None, band_numbers(bands)
    given = (
        _boxed(examples, box, frame, label[0] if label else output.stem, options, chosen)
        if box or crops
        else labelled(examples, label, options, images=images, all_labels=all_labels, bands=chosen)
    )
    given += unboxed(background, given, options, chosen)
    given = with_scene_options(given, AttentionFlags(mask=mask, as_published=as_published, setting=setting))
    by_number = start is not None and start.isdecimal() and all(one.name != start for one in given)
    with progress_bar() as progress:
        target = vocus.learn(
            given,
            method="paper" if as_published else method,
            select=select,
            start=int(start) if start and by_number else start,
            seed=seed,
            rotate=rotate,
            mirror=not no_mirror,
            partial=partial,
            model=model,
            progress=progress,
        )
        if verifier is not None:
            named = {} if verifier_model is None else {"model": verifier_model}
            vocus.learn_verifier(given, target, **named, device=device, seed=seed, progress=progress).save(
                verifier
            )
    target.save(output)
    show(target)
    boxes = counted(sum(len(one.boxes) for one in given), "box", "boxes")
    say(f"\nLearned from {boxes} in {counted(len(given), 'image')}. Try it on others:")
    say(f"  vocus search IMAGES --target {shlex.quote(str(output))} --draw found", "bold")
    if verifier is not None:
        say(f"  vocus detect IMAGES --classifier {shlex.quote(str(verifier))} --draw verified", "bold")


def _boxed(
    inputs: tuple[str, ...],
    texts: tuple[str, ...],
    frames: tuple[int, ...],
    label: str,
    scan: ScanOptions | None,
    bands: tuple[int, ...] | None,
) -> list[Example]:
    """Images with boxes from the command line or, without any, images that are all object."""
    from vocus.core.scene import as_scene
    from vocus.io.sources import find_sources

    sources = list(find_sources(inputs, scan=scan, bands=bands))
    boxes = [numbers(text, "--box", "X1,Y1,X2,Y2") for text in texts]
    if frames:
        return _in_frames(sources, list(zip(cycle(frames), boxes)), label)
    if not boxes:
        shapes = (as_scene(_first_image(source)).shape for source in sources)
        boxes = [(0, 0, width, height) for height, width in shapes]
    if len(sources) == 1:
        return _examples(sources[0], boxes, label)
    if len(boxes) != len(sources):
        raise InputError(
            f"{counted(len(sources), 'image')} and {counted(len(boxes), 'box', 'boxes')} do not pair up. "
            "Give one --box for each image, in the same order."
        )
    return [
        one for source, box in zip(sources, boxes, strict=True) for one in _examples(source, [box], label)
    ]


def _in_frames(
    sources: list[Source], boxes: list[tuple[int, tuple[float, ...]]], label: str
) -> list[Example]:
    """Frames of one recording or folder, from pairs of a frame and a box."""
    from vocus.batch.pictures import is_recording
    from vocus.batch.tracking import sequence_frame
    from vocus.core.examples import Example

    if len(sources) > 1 and any(map(is_recording, sources)):
        raise InputError(f"--frame counts within one video or folder of frames, not {len(sources)} sources.")
    examples = []
    for index in dict.fromkeys(index for index, _ in boxes):
        frame, own = sequence_frame(sources, index), [box for at, box in boxes if at == index]
        examples.append(Example(frame.image, own, name=f"{frame.source}, frame {index}", label=label))
    return examples


def _examples(source: Source, boxes: list[tuple[float, ...]], label: str) -> list[Example]:
    from vocus.core.examples import Example
    from vocus.labels.chips import raster_examples

    example = Example(functools.partial(_first_image, source), boxes, name=source.name, label=label)
    return raster_examples(example, source.location, source.bands)


def _first_image(source: Source) -> object:
    from vocus.io.images import read_with_alpha
    from vocus.io.sources import read_frame

    if source.kind == "image" and not source.bands:
        return read_with_alpha(source.name)
    return read_frame(source).image
