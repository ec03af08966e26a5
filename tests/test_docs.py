"""The manual: its code runs, and the links, files, names and commands that it shows exist."""

import ast
import importlib.util
import inspect
import pkgutil
import re
import shlex
from functools import cache
from pathlib import Path

import pytest

import vocus
from vocus.cli.main import COMMANDS, build_app, run
from vocus.demo.network import has_network

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
API = ROOT / "docs/reference/api.md"

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEEDS_MODELS = re.compile(r'learn_verifier|"facebook/')
LEARNS_BY_DEFAULT = re.compile(r"vocus\.learn\((?!.*method=)")
COMMAND_LINE = re.compile(r"^ *(?:\$ )?(?:\S*/)?(vocus .*)", re.MULTILINE)

can_have_network = cache(has_network)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def blocks_of(page, *languages):
    """Each block's code, after as many empty lines as give it the page's line numbers."""
    text = text_of(page)
    blocks = (block for block in FENCED.finditer(text) if block[1] in languages)
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def spans_of(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@each([page for page in PAGES if blocks_of(page, "python")])
def test_the_python_blocks_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if not (online := can_have_network()):
        monkeypatch.setattr("vocus.top_down.learn.DEFAULT_METHOD", "appearance")
    blocks = blocks_of(page, "python")
    if any("vocus-demo" in block for block in blocks):
        assert run(["demo"]) == 0
    has_models = all(map(importlib.util.find_spec, ["transformers", "timm"]))
    runnable = [block for block in blocks if has_models or not NEEDS_MODELS.search(block)]
    names = {}
    for block in runnable:
        exec(compile(block, page, "exec"), names)
    if runnable != blocks:
        pytest.skip("some blocks need the models extra; the others ran")
    if not online and any(LEARNS_BY_DEFAULT.search(block) for block in blocks):
        pytest.skip("the pretrained network cannot be had; the blocks ran with the appearance method")


@each(PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        goal = page.parent / path if path else page
        return goal.exists() and (not anchor or anchor in anchors_of(goal))

    links = re.findall(r"\]\(([^)\s]+)\)", prose_of(page))
    assert [link for link in links if "://" not in link and not resolves(link)] == []


@cache
def all_test_names():
    sources = "".join(map(text_of, ROOT.glob("tests/**/test_*.py")))
    return set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE))


@each(PAGES)
def test_named_files_and_tests_exist(page):
    spans = spans_of(page)
    files = [span for span in spans if re.fullmatch(r"[\w/]+\.pyi?", span)]
    files += [
        f"{name.replace('.', '/')}.py" for name in re.findall(r"-m (benchmarks[\w.]*\w)", text_of(page))
    ]
    missing = [file for file in files if not ((ROOT / file).exists() or (ROOT / "src/vocus" / file).exists())]
    missing += [span for span in spans if re.fullmatch(r"test_\w+", span) and span not in all_test_names()]
    assert missing == []


@each(PAGES)
def test_dotted_names_can_be_imported(page):
    for span in spans_of(page):
        if name := re.match(r"vocus(\.\w+)+", span):
            assert pkgutil.resolve_name(name[0]) is not None


def parse(line):
    words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)[1:]
    return build_app().parse_args(words, exit_on_error=False, print_error=False)[0]


@each(PAGES)
def test_command_lines_parse(page):
    indented = re.findall(r"^    .*", prose_of(page), re.MULTILINE)
    code = "\n".join([*indented, *blocks_of(page, "", "sh", "bash", "console")]).replace("\\\n", " ")
    for line in COMMAND_LINE.findall(code):
        assert callable(parse(line)), line


@cache
def options_of(command):
    arguments = build_app()[command].assemble_argument_collection()
    return {"--help", "--version", *(name for argument in arguments for name in argument.names)}


@each(PAGES)
def test_options_named_in_the_text_exist(page):
    """A benchmark's page names its script's options too, so only whole commands count there."""
    unknown = []
    for words in map(str.split, spans_of(page)):
        if words[0] == "vocus" and words[1:] and words[1].isalpha() and words[1].islower():
            known = options_of(words[1])
        elif words[0].startswith("--") and page.parent.name != "benchmarks":
            known = set().union(*map(options_of, COMMANDS), ["--quick"])
        else:
            continue
        unknown += [word for word in words if word.startswith("-") and word not in known]
    assert unknown == []


def test_the_api_reference_has_every_public_name():
    named = {span.partition("(")[0] for span in spans_of(API)}
    assert set(vocus.__all__) - named == set()


@pytest.mark.parametrize("shown", [block.strip() for block in blocks_of(API, "text")], ids=lambda s: s[:24])
def test_the_api_reference_shows_the_real_signatures(shown):
    for signature in re.findall(r"^(vocus[\w.]+)(\(.*?\))(?: ->[^\n]*)?$", shown, re.MULTILINE | re.DOTALL):
        arguments = ast.parse(f"def shown{signature[1]}: ...").body[0].args
        real = dict(inspect.signature(pkgutil.resolve_name(signature[0])).parameters)
        named = [*arguments.args, *arguments.kwonlyargs, *filter(None, [arguments.kwarg])]
        assert [one.arg for one in named] == list(real), signature[0]
        for one, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
            if isinstance(default, ast.Constant) and default.value is not ...:
                assert default.value == real[one.arg].default, (signature[0], one.arg)
