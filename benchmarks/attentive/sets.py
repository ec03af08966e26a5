"""The labelled sets and the cascades that these benchmarks share."""

from dataclasses import dataclass
from pathlib import Path

import vocus
from benchmarks.common import parser
from vocus.demo.scenes import scenes


@dataclass
class LabelledSet:
    name: str
    train: list
    lessons: list  # each a list of five examples
    test: list


def arguments(description, **paths):
    """Parse the command line, and limit vocus to one thread. `paths` are more options, with their help."""
    command = parser(description)
    command.add_argument("--keep", type=Path, help="a folder to keep and reuse cascades and peers' results")
    for name, text in paths.items():
        command.add_argument(f"--{name}", type=Path, help=text)
    vocus.set_threads(1)
    return command.parse_args()


def uses_data(args):
    return bool(args.data) and not args.quick


def labelled_sets(args, *patterns):
    """The public sets that match, or two small generated ones for a quick run or without data."""
    if not uses_data(args):
        return [_generated(target) for target in ("ball", "sign")]
    folders = [folder for pattern in patterns for folder in sorted((args.data / "search").glob(pattern))]
    return [_public(folder) for folder in folders]


def _generated(target):
    examples = scenes(8, target=target, shape=(240, 320), size=(28, 40), clutter=12)
    return LabelledSet(target, examples[:5], [examples[:5]], examples[5:])


def _public(folder):
    lessons = [vocus.read_examples(path) for path in sorted(folder.glob("teach-*.json"))]
    train, test = (vocus.read_examples(folder / name) for name in ("train.json", "test.json"))
    return LabelledSet(folder.name, train, lessons, test)


def kept_file(args, name):
    return args.keep / name if args.keep and uses_data(args) else None


def trained_cascade(args, name, examples, **options):
    """Train a cascade, or load the one that an earlier run kept."""
    path = kept_file(args, f"{name}.xml")
    if path and path.exists():
        return vocus.Cascade.load(path)
    cascade = vocus.train_cascade(
        examples, label=name, **options, **({} if uses_data(args) else {"stages": 3})
    )
    if path:
        cascade.save(path)
    return cascade


def share(part, whole):
    return f"{part / whole:.1%}" if whole else "-"
