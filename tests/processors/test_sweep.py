"""Every image processor class of the installed transformers, against pixfeed. It also writes the table in the docs.

Run `python -m tests.processors.test_sweep` to rewrite that table.
"""

import functools
import json
import random
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import pixfeed as pf
from pixfeed.processors.config import known_settings
from pixfeed.processors.families.family import DEFAULTS
from pixfeed.processors.families.known import FAMILIES
from pixfeed.processors.families.plain import Plain
from pixfeed.processors.settings import as_json
from pixfeed.transformers import FallbackWarning, wrap
from tests.processors.cases import CHANGES, OWN, PUBLISHED
from tests.processors.oracle import RESIZE_FLOATS, assert_same, difference, files, original, outcome, picture, requests
from tests.support import PILLOW_LIKE

pytestmark = pytest.mark.frameworks

DOCS = Path(__file__).parents[2] / "docs/processors.md"
NEED_A_SWITCH = {"LayoutLMv2", "LayoutLMv3", "Nougat", "PPFormulaNet"}  # their defaults ask for OCR or margin cropping
# Written out, so that a class that pixfeed stops following fails the sweep, and cannot just move to another row.
_REFUSED = """
    EfficientLoFTR Emu3 Idefics ImageGPT Inkling Inkling2 Kosmos2_5 LightGlue Llama4 Molmo2 OneFormer Owlv2
    PerceptionLM Phi4Multimodal Pix2Struct PPDocLayoutV4 PPOCRV5ServerRec PPOCRV6SmallRec SLANeXt Step3p7 SuperGlue
    Swin2SR TimmWrapper Tvp UVDoc VideoLlava VitMatte VitPose Vivit ZoeDepth
"""
REFUSED = set(_REFUSED.split())
TABLE = re.compile(r"(?<=<!-- the sweep writes this table -->\n).*?\n(?=\n|\Z)", re.DOTALL)


@functools.cache
def installed_classes():
    """Read from the source, because importing a class that is not swept costs time and may need other libraries."""
    import transformers

    sources = Path(transformers.__file__).parent.glob("models/*/image_processing_*.py")
    found = {
        name for path in sources for name in re.findall(r"^class (\w+)ImageProcessor\(", path.read_text("utf-8"), re.M)
    }
    return sorted(found - {"Auto"}, key=str.lower)


def config_of(name, *settings):
    return functools.reduce(dict.__or__, settings, {"image_processor_type": f"{name}ImageProcessor"})


def small_settings(name):
    """Every size of the class's, divided by one number."""
    if name in OWN:
        return OWN[name]
    sizes = {key: value for key, value in (DEFAULTS | FAMILIES[name].defaults).items() if key.endswith("size")}
    divisor = max(sizes["size"].values()) // 48
    return [
        {key: {k: side // divisor for k, side in size.items()} for key, size in sizes.items() if isinstance(size, dict)}
    ]


def compare(name, config, cases, like="torch", returned="pt"):
    """Lists what is wrong, and what pixfeed refuses though transformers does it."""
    theirs = outcome(lambda: original(config, "" if like == "torch" else "Pil"))
    ours = outcome(lambda: pf.Processor.from_pretrained(config, like=like))
    wrong, refused = [], []
    for case, images in cases.items():
        expected = (
            theirs
            if isinstance(theirs, Exception)
            else outcome(functools.partial(theirs, images, return_tensors=returned))
        )
        found = (
            ours if isinstance(ours, Exception) else outcome(functools.partial(ours, images, return_tensors=returned))
        )
        where = f"{config}, {case}"
        if isinstance(found, Exception):
            if not isinstance(found, ValueError):
                wrong.append(f"{where}: {found!r}")
            elif not isinstance(expected, Exception) and "4 channels" not in str(found):  # BGR with alpha is refused
                refused.append(f"{where}: {found}")
        elif not isinstance(expected, Exception) and (
            text := difference(found, expected, 1e-4 * (name in RESIZE_FLOATS))
        ):
            wrong.append(f"{where}: {text}")
    return wrong, refused


def some(*names):
    return {name: requests()[name] for name in names}


@pytest.fixture(autouse=True, scope="module")
def quiet():
    import torch
    import transformers

    threads, verbosity = torch.get_num_threads(), transformers.logging.get_verbosity()
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    with warnings.catch_warnings(action="ignore"):
        yield
    torch.set_num_threads(threads)
    transformers.logging.set_verbosity(verbosity)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, data in files().items():
        (folder / name).write_bytes(data)
    return {name: str(folder / name) for name in files()}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_defaults_are_the_classs(name):
    theirs = original(config_of(name))
    ours = pf.Processor.from_pretrained(
        config_of(name, *OWN[name][:1]) if name in NEED_A_SWITCH else config_of(name)
    ).settings
    for key in (DEFAULTS | FAMILIES[name].defaults).keys() - set(OWN[name][0] if name in NEED_A_SWITCH else ()):
        value = getattr(theirs, key, None)
        value = as_json(dict(value) if type(value).__name__ == "SizeDict" else value)
        assert ours[key] == value or (ours[key] is None or (not ours[key] and not value)), key
    assert set(theirs.valid_kwargs.__annotations__) - known_settings(name) <= {
        "device",
        "input_data_format",
        "return_tensors",
    }


@pytest.mark.parametrize("name", FAMILIES)
def test_every_kind_of_request(name, paths):
    first, *others = small_settings(name)
    wrong, refused = compare(name, config_of(name, first), requests() | paths)
    for settings in others:
        more = compare(name, config_of(name, settings), some("landscape", "portrait", "very wide", "mixed batch"))
        wrong, refused = wrong + more[0], refused + more[1]
    assert wrong + refused == []


@pytest.mark.parametrize("name", FAMILIES)
def test_the_defaults(name):
    wrong, refused = compare(name, config_of(name), some("landscape"))
    assert wrong == []
    assert name in NEED_A_SWITCH or refused == []


@pytest.mark.parametrize("name", FAMILIES)
def test_changed_settings_are_followed_or_refused(name):
    cases = some("portrait", "two alike")
    assert [
        text for change in CHANGES for text in compare(name, config_of(name, small_settings(name)[0], change), cases)[0]
    ] == []


@pytest.mark.parametrize("name", FAMILIES)
def test_lists_and_arrays_come_as_in_transformers(name):
    theirs = original(config_of(name, small_settings(name)[0]))
    for returned in None, "np":
        for images in some("two alike", "mixed batch").values():
            if not isinstance(
                expected := outcome(functools.partial(theirs, images, return_tensors=returned)), Exception
            ):
                with warnings.catch_warnings(action="error", category=FallbackWarning):
                    assert_same(wrap(theirs)(images, return_tensors=returned), expected, 1e-4 * (name in RESIZE_FLOATS))


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.pillow])
def test_the_pil_back_end(name):
    cases = some("landscape", "portrait", "very wide", "transparent", "prompts")
    configs = [(config_of(name, settings), cases) for settings in small_settings(name)]
    configs += [(config_of(name, small_settings(name)[0], change), some("portrait")) for change in CHANGES]
    assert hasattr(__import__("transformers"), f"{name}ImageProcessorPil")
    assert compare(name, configs[0][0], some("landscape", "portrait"), PILLOW_LIKE, None) == ([], [])
    assert [text for config, chosen in configs for text in compare(name, config, chosen, PILLOW_LIKE)[0]] == []


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if isinstance(family.recipe, Plain)])
def test_pipelines_give_the_same_pixels(name, tmp_path):
    for settings in small_settings(name):
        (tmp_path / "preprocessor_config.json").write_text(json.dumps(config_of(name, settings)))
        pipe, processor = pf.Pipeline.from_pretrained(tmp_path), pf.Processor.from_pretrained(tmp_path)
        assert pf.Pipeline.from_json(pipe.to_json()) == pipe
        for image in some("landscape", "portrait").values():
            expected = processor(image)["pixel_values"]
            np.testing.assert_array_equal(pipe(image), expected.reshape(expected.shape[-3:]), strict=True)


@pytest.mark.parametrize("model", PUBLISHED)
def test_published_models(model):
    name = "DINOv3ViT" if model == "DINOv3" else model
    assert compare(name, PUBLISHED[model], {"photo": picture(375, 700)}) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_random_sizes(name):
    """A rule's rounding shows only at some sizes."""
    draw, noise = random.Random(name), np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    for settings in small_settings(name):
        sides = [
            [draw.choice([draw.randint(5, 40), draw.randint(5, 400), 8 * draw.randint(1, 30)]) for _ in "hw"]
            for _ in range(30)
        ]
        assert compare(name, config_of(name, settings), {(h, w): noise[:h, :w] for h, w in sides}) == ([], [])


def test_other_classes_are_refused():
    assert set(FAMILIES) == set(installed_classes()) - REFUSED
    for name in REFUSED:
        with pytest.raises(ValueError, match=f"unknown image processor '{name}ImageProcessor'.*wrap"):
            pf.Processor.from_pretrained(config_of(name))


def test_model_types_lead_to_the_classes_that_transformers_picks():
    from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES

    for name, family in FAMILIES.items():
        for model_type in family.models.split():
            assert IMAGE_PROCESSOR_MAPPING_NAMES[model_type]["torchvision"] == f"{name}ImageProcessor"


def table():
    """The tests above hold each row true."""

    def kind(name):
        if name not in FAMILIES:
            return "refused; `wrap` leaves them to transformers"
        if name in NEED_A_SWITCH:
            return "equal once OCR or margin cropping is turned off"
        form = "one image" if isinstance(FAMILIES[name].recipe, Plain) else "patches or tiles"
        return f"{'within 1e-4' if name in RESIZE_FLOATS else 'bit-equal'}: {form}"

    rows = {}
    for name in installed_classes():
        rows.setdefault(kind(name), []).append(name + "†" * (name in FAMILIES and not FAMILIES[name].pillow))
    lines = [
        f"| {row} | {len(names)} | {', '.join(names)} |\n"
        for row, names in sorted(rows.items(), key=lambda row: -len(row[1]))
    ]
    return "| result | count | classes |\n|---|---|---|\n" + "".join(lines)


def test_the_docs_list_what_is_swept():
    assert TABLE.search(DOCS.read_text("utf-8")).group() == table(), "run python -m tests.processors.test_sweep"


if __name__ == "__main__":
    DOCS.write_text(TABLE.sub(lambda _: table(), DOCS.read_text("utf-8")), "utf-8")
