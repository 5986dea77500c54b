import pickle

import numpy as np
import pytest

import pixfeed as pf
from pixfeed._util.tensors import BFLOAT16, widened
from pixfeed.datasets.samplers import shuffled
from pixfeed.loader import mix as mixing
from tests.loader.support import damage

MIX = pf.Mix(classes=23)
NOISE = np.random.default_rng(0).normal(size=(6, 3, 13, 17)).astype(np.float32)


def mixed(mix, images, key, labels=None, channels_first=True):
    images = images.copy()
    labels = np.arange(len(images)) % mix.classes if labels is None else labels
    return images, mixing.mix_batch(mix, images, labels, str(key), channels_first=channels_first)


def as_bytes(batches):
    return [(images.tobytes(), labels.tobytes()) for images, labels in batches]


@pytest.mark.parametrize("layout", ["CHW", "HWC"])
@pytest.mark.parametrize("mode", ["batch", "pair", "elem"])
def test_each_label_is_the_share_of_its_class_in_the_image(mode, layout):
    dataset = [(np.full((12, 20, 3), 40 * k, np.uint8), k) for k in range(5)] * 21
    pipe, mix = pf.Pipeline([pf.Flip()], dtype="float32", layout=layout), pf.Mix(classes=5, smoothing=0, mode=mode)
    batches = list(pf.Loader(dataset, pipe, batch_size=7, shuffle=True, mix=mix))
    for images, labels in batches:
        assert (labels.dtype, labels.shape) == (np.float32, (7, 5))
        np.testing.assert_allclose(images.mean(axis=(1, 2, 3)), labels @ (40 * np.arange(5)), atol=1e-3)
    kinds = {(len(np.unique(x)), np.count_nonzero(y)) for batch in batches for x, y in zip(*batch, strict=True)}
    assert kinds >= {(1, 2), (2, 2)}  # blends and boxes


def test_smoothing_alone_leaves_the_images(photos, plain):
    mix = pf.Mix(classes=25, mixup=0, cutmix=0, smoothing=0.25)
    ((images, labels),) = pf.Loader(photos, plain, batch_size=30, mix=mix)
    assert np.array_equal(images, plain.batch([path for path, _ in photos]))
    np.testing.assert_allclose(labels, np.eye(23, 25) * 0.75 + 0.01, rtol=1e-6)


@pytest.mark.parametrize("mode", ["batch", "elem"])
def test_the_distributions(mode):
    mix = pf.Mix(classes=2, mixup=0.4, cutmix=1, smoothing=0, prob=0.75, switch_prob=0.25, mode=mode)
    pair = np.stack([np.ones((1, 64, 64), np.float32), np.zeros((1, 64, 64), np.float32)])
    results = [mixed(mix, pair, key) for key in range(2000)]
    own = np.array([labels[0, 0] for _, labels in results])
    is_cut = np.array([images[0].min() < images[0].max() for images, _ in results])
    blends = own[~is_cut & (own < 1)]
    assert is_cut.mean() == pytest.approx(0.75 * 0.25, abs=0.03)
    assert len(blends) / len(own) == pytest.approx(0.75 * 0.75, abs=0.04)
    assert blends.mean() == pytest.approx(0.5, abs=0.04)
    assert blends.var() == pytest.approx(1 / (4 * (2 * 0.4 + 1)), abs=0.01)
    # A side r is cut to r - r^2 / 4 on average, and r^2 is uniform.
    assert 1 - own[is_cut].mean() == pytest.approx(1 / 2 - 1 / 5 + 1 / 48, abs=0.03)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float16", "float64", BFLOAT16], ids=str)
def test_other_dtypes_are_blended_in_floats_and_rounded_once(dtype):
    wide = np.tile(NOISE, 20) * np.logspace(-7, 1.3, 340, dtype=np.float32)
    if dtype == BFLOAT16:
        images = (wide.view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
    else:
        images = (abs(wide) if dtype[0] == "u" else wide).astype(dtype)
    mix = pf.Mix(classes=6, cutmix=0)
    got, exact = widened(mixed(mix, images, 1)[0]), mixed(mix, widened(images).astype(np.float32), 1)[0]
    if dtype in (BFLOAT16, "float64"):
        np.testing.assert_allclose(got, exact, rtol=2**-8, atol=1e-5)
    else:
        assert np.array_equal(got, (exact if dtype == "float16" else np.rint(exact)).astype(dtype))


@pytest.mark.parametrize("sharding", [{}, {"shard": "pad", "rank": 1, "world_size": 2}])
def test_the_same_bytes_on_any_threads_and_after_a_resume(photos, augment, sharding):
    damage(photos, shuffled(23, 0, 2)[1])
    options = {"batch_size": 4, "shuffle": True, "mix": MIX, "repeats": 3, "on_error": "skip", **sharding}
    loader = pf.Loader(photos, augment, threads=1, **options)
    loader.set_epoch(2)
    batches, states = zip(*[(batch, loader.state_dict()) for batch in loader], strict=True)
    assert loader.skipped
    assert all(len(images) == len(labels) for images, labels in batches)
    for done, state in enumerate(states, 1):
        resumed = pickle.loads(pickle.dumps(pf.Loader(photos, augment, threads=3, **options)))
        resumed.load_state_dict(state)
        assert as_bytes(resumed) == as_bytes(batches[done:])


def test_each_batch_epoch_and_rank_draws_anew(photos, plain):
    options = {"batch_size": 4, "mix": pf.Mix(classes=23, cutmix=0), "shard": False, "world_size": 2}
    loaders = [pf.Loader(photos, plain, rank=rank, **options) for rank in range(2)]
    assert len({labels[0].max() for loader in loaders * 2 for _, labels in loader}) == 24


def test_mixing_can_be_turned_off_for_the_last_epochs(photos, plain):
    loader = pf.Loader(photos, plain, batch_size=30, mix=MIX)
    assert next(iter(loader))[1].shape == (23, 23)
    loader.mix = None
    assert next(iter(loader))[1].tolist() == list(range(23))


@pytest.mark.parametrize("label", [23, -1, 1.5, "cat", None, [0] * 23, pf.Target(boxes=[[0, 0, 5, 5]])], ids=type)
def test_a_label_that_cannot_be_mixed_names_its_sample(photos, plain, label):
    with pytest.raises(ValueError, match=r"integer below 23.*photo00"):
        list(pf.Loader([(photos[0][0], label)], plain, batch_size=2, mix=MIX, on_error="skip"))


@pytest.mark.parametrize(
    "options",
    [
        {"classes": 0},
        {"classes": 2.0},
        {"mixup": -1},
        {"cutmix": float("nan")},
        {"smoothing": 1.5},
        {"prob": 2},
        {"switch_prob": -0.1},
        {"mode": "half"},
        {"cutmix_minmax": (0.8, 0.2)},
        {"multi_label": 1},
    ],
    ids=str,
)
def test_a_parameter_out_of_range_is_refused_when_built(options):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(options))} must"):
        pf.Mix(**{"classes": 3, **options})


def test_what_mix_does_not_go_with(plain):
    for options in {"pipe": pf.Views([plain])}, {"pad_to_multiple": 8}, {"collate": list}, {"mix": 0.8}:
        with pytest.raises((TypeError, ValueError), match="^mix "):
            pf.Loader(**{"dataset": [], "pipe": plain, "batch_size": 2, "mix": MIX, **options})


@pytest.mark.frameworks
@pytest.mark.parametrize("mode", ["batch", "pair", "elem"])
@pytest.mark.parametrize(
    "options", [{}, {"mixup": 0}, {"cutmix": 0, "prob": 0.5}, {"switch_prob": 0.9, "multi_label": True}], ids=str
)
def test_the_same_draws_give_timms_bytes(mode, options):
    import torch
    from timm.data import Mixup

    mix = pf.Mix(classes=7, mode=mode, **options)
    theirs = Mixup(mix.mixup, mix.cutmix, None, mix.prob, mix.switch_prob, mode, True, 0.1, 7, mix.multi_label)
    labels = np.tri(6, 7) if mix.multi_label else np.arange(6)
    for key in range(60):
        images, soft = mixed(mix, NOISE, key, labels)
        np.random.seed(mixing.seed_words(str(key)))
        expected_images, expected_soft = theirs(torch.tensor(NOISE), torch.tensor(labels))
        assert np.array_equal(images, expected_images)
        assert np.array_equal(soft, expected_soft)


@pytest.mark.frameworks
def test_boxes_between_two_sizes_have_timms_distribution():
    import torch
    from timm.data import Mixup

    images, labels = np.zeros((4000, 1, 20, 30), np.float32), np.arange(4000) // 2000
    mix = pf.Mix(classes=2, mixup=0, cutmix=0, cutmix_minmax=(0.2, 0.8), mode="elem")
    theirs = Mixup(0, 0, (0.2, 0.8), mode="elem", num_classes=2)
    np.random.seed(0)
    shares = mixed(mix, images, 0, labels)[1], theirs(torch.tensor(images), torch.tensor(labels))[1].numpy()
    np.testing.assert_allclose(*(np.percentile(each[:2000, 0], [0, 10, 50, 90, 100]) for each in shares), atol=0.02)


@pytest.mark.frameworks
def test_a_device_gets_the_same_values(photos, augment):
    on_device = pf.Loader(photos, augment, batch_size=4, mix=MIX, device="cpu")
    expected = as_bytes(pf.Loader(photos, augment, batch_size=4, mix=MIX))
    assert as_bytes((images.numpy(), labels.numpy()) for images, labels in on_device) == expected


@pytest.mark.parametrize("shape", [(), (2,), (2, 3)], ids=str)
@pytest.mark.parametrize("options", [{"cutmix": 0}, {"mixup": 0}], ids=str)
def test_regression_targets_are_blended_as_their_images_are(shape, options):
    samples = [(np.full((20, 20, 3), 10 * k, np.uint8), np.full(shape, 10.0 * k - 30)) for k in range(8)]
    mix = pf.Mix(mode="elem", **options)
    images, targets = next(iter(pf.Loader(samples, pf.Pipeline([], dtype="float32"), batch_size=8, mix=mix)))
    assert (targets.shape, targets.dtype) == ((8, *shape), np.float32)
    np.testing.assert_allclose(targets.reshape(8, -1)[:, -1], images.mean((1, 2, 3)) - 30, atol=1e-3)
    assert (targets % 10).any()


def test_class_numbers_are_not_taken_for_regression_targets(photos, plain):
    with pytest.raises(ValueError, match="classes="):
        list(pf.Loader(photos, plain, batch_size=4, mix=pf.Mix()))
