import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

import pixfeed as pf
from pixfeed.classify import scores
from tests.classify.builders import (
    CLASSES,
    colour_model,
    linear_logits,
    linear_model,
    save_graph,
    save_pictures,
    scores_by_index,
    softmax,
    tinted,
)
from tests.support import textured, to_pillow

PICTURE = textured(50, 70)
SMALL = pf.Pipeline([pf.Resize((16, 16)), pf.Normalize()])


def by_pillow(height, width, mode="RGB"):
    return np.atleast_3d(to_pillow(PICTURE).convert(mode).resize((width, height), 2))


@pytest.fixture
def classifier(tmp_path):
    return pf.Classifier(linear_model(tmp_path / "model.onnx"), pipeline=SMALL, batch_size=3)


def test_predictions_are_the_softmax_best_first(tmp_path):
    classifier = pf.Classifier(linear_model(tmp_path / "model.onnx"), pipeline=SMALL, labels=list("abcdefg"))
    expected = softmax(linear_logits(by_pillow(16, 16).transpose(2, 0, 1) / 255))
    predictions = classifier(PICTURE)
    assert [(p.index, p.label) for p in predictions] == [(i, "abcdefg"[i]) for i in np.argsort(-expected)[:5]]
    np.testing.assert_allclose(scores_by_index(classifier(PICTURE, top=100)), expected, atol=1e-6)
    assert classifier(PICTURE[:, :, ::-1], source_channels="BGR") == predictions
    assert classifier.batch([PICTURE[:, :, ::-1]], source_channels="BGR") == [predictions]


def test_channels_first_and_hugging_face_images_are_sources(classifier):
    expected = scores_by_index(classifier(PICTURE, top=CLASSES))
    for source in PICTURE.transpose(2, 0, 1), {"bytes": pf.encode(PICTURE, "PNG"), "path": None}:
        options = {"top": CLASSES, "source_layout": "CHW"}
        for predictions in classifier(source, **options), *classifier.batch(iter([source] * 2), **options):
            np.testing.assert_allclose(scores_by_index(predictions), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "uint8"])
@pytest.mark.parametrize(
    ("shape", "size", "mode", "axes"),
    [
        (("n", 3, 12, 20), (12, 20), "RGB", (2, 0, 1)),
        ((None, 12, 20, 3), (12, 20), "RGB", (0, 1, 2)),
        ((1, 1, 12, 20), (12, 20), "L", (2, 0, 1)),
        ((4, 12, 20, 1), (12, 20), "L", (0, 1, 2)),
        ((3, 12, 20), (12, 20), "RGB", (2, 0, 1)),
        (("n", 12, 12), (12, 12), "L", (0, 1, 2)),
    ],
)
def test_layout_channels_and_dtype_come_from_the_model(tmp_path, shape, size, mode, axes, dtype):
    model = linear_model(tmp_path / "model.onnx", shape, dtype)
    classifier = pf.Classifier(model, pipeline=pf.Pipeline([pf.Resize(size)]), scores="raw")
    expected = linear_logits(by_pillow(*size, mode).transpose(axes))
    for predictions in [classifier(PICTURE, top=CLASSES), *classifier.batch([PICTURE] * 5, top=CLASSES)]:
        np.testing.assert_allclose(scores_by_index(predictions), expected, atol=2e-3)


@pytest.mark.parametrize("batch", ["n", 1, 4])
def test_a_stream_keeps_order_around_bad_files(tmp_path, batch):
    classifier = pf.Classifier(linear_model(tmp_path / "model.onnx", (batch, 3, 16, 16)), pipeline=SMALL)
    paths = save_pictures(tmp_path / "pictures", 19)
    bad = {0, 4, 5, 6, 7, 18}
    for position in bad:
        paths[position].write_bytes(b"not a picture")
    paths[18].unlink()
    results = list(classifier.stream(iter(paths), top=CLASSES, on_error="skip"))
    assert [result.source for result in results] == paths
    assert {position for position, result in enumerate(results) if result.error} == bad
    for result in results:
        if result.error is None:
            expected = linear_logits(SMALL(result.source))
            np.testing.assert_allclose(result.outputs, expected, atol=1e-5)
            np.testing.assert_allclose(scores_by_index(result.predictions), softmax(expected), atol=1e-5)
    with pytest.raises(pf.DecodeError, match="0004.png"):
        classifier.batch(paths[1:])


@pytest.mark.parametrize("batch", ["n", 4])
def test_the_engine_reads_the_buffer_that_the_pipeline_wrote(tmp_path, monkeypatch, batch):
    classifier = pf.Classifier(linear_model(tmp_path / "model.onnx", (batch, 3, 16, 16)), pipeline=SMALL)
    written, read = [], []
    allocate, run = classifier._input_buffer, classifier._engine.run
    monkeypatch.setattr(classifier, "_input_buffer", lambda *form: written.append(allocate(*form)) or written[-1])
    monkeypatch.setattr(classifier._engine, "run", lambda images: read.append(images) or run(images))
    classifier.batch([PICTURE] * 3)
    assert len(written) == len(read) == 1
    assert np.shares_memory(written[0], read[0])


def test_decoding_goes_on_while_the_model_runs(tmp_path, monkeypatch):
    running, decoded_meanwhile = threading.Event(), threading.Event()

    class Gated:
        """Can be read only once the model has started on the picture before it."""

        def __fspath__(self):
            if running.wait(20):
                decoded_meanwhile.set()
            return str(path)

    (path,) = save_pictures(tmp_path, 1)
    classifier = pf.Classifier(linear_model(tmp_path / "model.onnx"), pipeline=SMALL, batch_size=1, threads=1)
    run, overlapped = classifier._engine.run, []

    def waiting_run(images):
        running.set()
        overlapped.append(decoded_meanwhile.wait(20))
        return run(images)

    monkeypatch.setattr(classifier._engine, "run", waiting_run)
    classifier.batch([path, Gated()])
    assert overlapped == [True, True]


def test_a_stream_is_lazy_and_ends_its_threads(classifier):
    taken = itertools.count()
    stream = classifier.stream(PICTURE for _ in taken)
    assert len(list(itertools.islice(stream, 10))) == 10
    stream.close()
    assert next(taken) < 20 + 4 * classifier._threads
    assert not [thread for thread in threading.enumerate() if thread.name == "pixfeed-worker"]


def test_threads_can_share_a_classifier(classifier):
    pictures = [textured(20, 30, seed=seed) for seed in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(classifier, pictures)) == [classifier(picture) for picture in pictures]


def test_pictures_of_different_shapes_run_one_by_one(tmp_path):
    classifier = pf.Classifier(colour_model(tmp_path / "model.onnx"), pipeline=pf.Pipeline([pf.Resize(8)]))
    pictures = [tinted(2)[:20], tinted(0), tinted(1)[:, :10]]
    assert [best.index for (best,) in classifier.batch(pictures, top=1)] == [2, 0, 1]


def test_wrong_arguments(classifier, tmp_path):
    assert classifier.batch([]) == []
    with pytest.raises(ValueError, match="top must be at least 1"):
        classifier(PICTURE, top=0)
    for one_source in "photo.jpg", b"bytes", PICTURE:
        with pytest.raises(TypeError, match="sources"):
            classifier.batch(one_source)
    wrong = {
        "scores": "max",
        "engine": "tf",
        "threads": 0,
        "batch_size": 0,
        "providers": ["abacus"],
        "output_name": "x",
    }
    for name, value in wrong.items():
        with pytest.raises(ValueError, match=f"{name} must be"):
            pf.Classifier(tmp_path / "model.onnx", pipeline=SMALL, **{name: value})
    with pytest.raises(ValueError, match="choose its hardware with providers"):
        pf.Classifier(tmp_path / "model.onnx", pipeline=SMALL, device="cuda")
    with pytest.raises(ValueError, match="has 2 labels, but the model has 7 outputs"):
        pf.Classifier(tmp_path / "model.onnx", pipeline=SMALL, labels=["a", "b"])


def test_a_provider_by_its_short_name(classifier, tmp_path):
    chosen = pf.Classifier(tmp_path / "model.onnx", pipeline=SMALL, providers=[("cpu", {})])
    assert chosen(PICTURE) == classifier(PICTURE)


@pytest.mark.parametrize(
    ("last", "rule", "expected"),
    [
        ("Softmax", "auto", softmax),
        ("LogSoftmax", "auto", softmax),
        ("Softmax", "softmax", lambda logits: softmax(softmax(logits))),
        ("Identity", "sigmoid", lambda logits: 1 / (1 + np.exp(-logits))),
        ("Identity", "raw", lambda logits: logits),
    ],
)
def test_score_rules(tmp_path, last, rule, expected):
    classifier = pf.Classifier(linear_model(tmp_path / "model.onnx", last=last), pipeline=SMALL, scores=rule)
    found = scores_by_index(classifier(PICTURE, top=CLASSES))
    np.testing.assert_allclose(found, expected(linear_logits(SMALL(PICTURE))), atol=1e-5)


def test_logits_that_sum_to_one_by_chance_still_get_softmax(tmp_path):
    red = np.full((8, 8, 3), (255, 0, 0), np.uint8)
    best = pf.Classifier(colour_model(tmp_path / "model.onnx"), pipeline=SMALL)(red)[0]
    assert best.score == pytest.approx(np.e / (np.e + 2))


def test_a_multi_label_config_means_sigmoid(tmp_path):
    colour_model(tmp_path / "model.onnx")
    (tmp_path / "config.json").write_text(json.dumps({"problem_type": "multi_label_classification"}))
    assert [p.score for p in pf.Classifier(tmp_path, pipeline=SMALL)(np.zeros((8, 8, 3), np.uint8))] == [0.5] * 3


def test_one_output_needs_a_rule(tmp_path):
    with pytest.raises(ValueError, match="single output.*'sigmoid'"):
        pf.Classifier(linear_model(tmp_path / "model.onnx", classes=1), pipeline=SMALL)


@given(st.lists(st.sampled_from([-np.inf, -3e38, -1, 0, 0.5, 3e38]), min_size=1, max_size=12), st.integers(1, 14))
def test_ranking_and_softmax_at_the_extremes(values, top):
    row = np.array([*values, 0], np.float32)
    assert scores.best_first(row, top) == sorted(range(len(row)), key=lambda index: -row[index])[:top]
    assert scores.scored(row, "softmax").sum() == pytest.approx(1)


def test_nan_is_an_error_for_that_picture_alone(tmp_path):
    centred = pf.Pipeline([pf.Resize((8, 8)), pf.Normalize(0.5, 0.5)])
    classifier = pf.Classifier(colour_model(tmp_path / "model.onnx", last="Sqrt"), pipeline=centred)
    dark, bright = np.zeros((8, 8, 3), np.uint8), np.full((8, 8, 3), 255, np.uint8)
    with pytest.raises(ValueError, match="output holds NaN"):
        classifier(dark)
    assert [result.error is None for result in classifier.stream([dark, bright], on_error="skip")] == [False, True]


IMAGE = "float32", ["n", 3, 16, 16]


@pytest.mark.parametrize(
    ("inputs", "outputs", "reason"),
    [
        ({"x": IMAGE, "mask": IMAGE}, {"y": IMAGE}, "takes 2 inputs"),
        ({"x": ("int64", [1, 9])}, {"y": ("int64", [1, 9])}, "not float or uint8"),
        ({"x": ("float32", [1, 9])}, {"y": ("float32", [1, 9])}, "not a batch of images"),
        ({"x": ("float32", [1, 80, 300])}, {"y": ("float32", None)}, "not a batch of images"),
        ({"x": ("float32", [1, 8, 3, 16, 16])}, {"y": ("float32", None)}, "not a batch of images"),
        ({"x": ("float32", [1, 6, 16, 16])}, {"y": ("float32", None)}, "neither 1 nor 3 channels"),
        ({"x": IMAGE}, {"y": IMAGE}, "not one score for each class"),
        ({"x": ("float32", ["n", 3, "h", "w"])}, {"y": ("float32", None)}, "not one score for each class"),
        ({"x": IMAGE}, {"logits": IMAGE, "boxes": IMAGE}, "has the outputs logits"),
    ],
)
def test_other_kinds_of_model_are_refused(tmp_path, inputs, outputs, reason):
    nodes = [helper.make_node("Identity", ["x"], [name]) for name in outputs]
    with pytest.raises(ValueError, match=f"model.onnx is not a single-image classifier: .*{reason}"):
        pf.Classifier(save_graph(tmp_path / "model.onnx", nodes, inputs, outputs), pipeline=SMALL)


def test_the_scores_among_several_outputs(tmp_path):
    nodes = [helper.make_node("GlobalAveragePool", ["x"], ["logits"]), helper.make_node("Neg", ["logits"], ["other"])]
    outputs = dict.fromkeys(["other", "logits"], ("float32", ["n", 3, 1, 1]))
    model = save_graph(tmp_path / "model.onnx", nodes, {"x": IMAGE}, outputs)
    assert pf.Classifier(model, pipeline=SMALL)(tinted(1))[0].index == 1
    assert pf.Classifier(model, pipeline=SMALL, output_name="other")(tinted(1))[-1].index == 1


def test_a_generator_may_close_each_file_once_it_is_asked_for_the_next(tmp_path):
    classifier = pf.Classifier(linear_model(tmp_path / "model.onnx"), pipeline=SMALL)
    paths = [tmp_path / f"{seed}.png" for seed in range(20)]
    for seed, path in enumerate(paths):
        pf.write(path, textured(20, 30, seed=seed))

    def opened():
        for path in paths:
            with path.open("rb") as file:
                yield file

    results = list(classifier.stream(opened()))
    assert [result.source.name for result in results] == list(map(str, paths))
    assert [result.predictions for result in results] == classifier.batch(paths)
