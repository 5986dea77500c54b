"""A Processor in place of a pipeline."""

import pickle

import numpy as np
import pytest

import pixfeed as pf
from tests.loader.support import damage, labels_of

CONFIGS = {
    "Siglip2": {"max_num_patches": 16},
    "Qwen2VL": {"min_pixels": 784, "max_pixels": 4000},
    "CLIP": {"size": 16, "crop_size": 16},
}


def processor(name="Siglip2"):
    return pf.Processor.from_pretrained({"image_processor_type": f"{name}ImageProcessor", **CONFIGS[name]})


def assert_processed(batches, photos, made_by):
    for features, labels in batches:
        expected = made_by([photos[label][0] for label in labels])
        assert features.keys() == expected.keys()
        assert all(np.array_equal(features[key], expected[key]) for key in expected)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_batch_is_the_processors_result_and_resumes(photos, name):
    loader = pf.Loader(photos, processor(name), batch_size=4, shuffle=True)
    resumed = pickle.loads(pickle.dumps(loader))
    batches, states = zip(*[(batch, loader.state_dict()) for batch in loader], strict=True)
    assert sorted(labels_of(batches)) == list(range(23))
    assert_processed(batches, photos, processor(name))
    resumed.load_state_dict(states[1])
    assert labels_of(resumed) == labels_of(batches[2:])


def test_bad_files(photos):
    damage(photos, 1, 4, 5)
    with pytest.raises(pf.DecodeError, match="photo01"):
        list(pf.Loader(photos, processor(), batch_size=2))
    for ranks, first in ({}, [0, 2, 3, 6]), ({"shard": "pad", "rank": 0, "world_size": 2}, [0, 0, 0, 0]):
        loader = pf.Loader(photos, processor(), batch_size=2, on_error="skip", **ranks)
        batches = list(loader)
        assert labels_of(batches)[:4] == first
        assert [error.name for error in loader.skipped] == [photos[k][0] for k in (1, 4, 5)]
        assert_processed(batches, photos, processor())


def test_what_a_processor_cannot_do_is_refused(photos):
    for options in {"mix": pf.Mix(classes=23)}, {"cache_bytes": 1e6}, {"return_geometry": True}:
        with pytest.raises(ValueError, match=next(iter(options))):
            pf.Loader(photos, processor(), batch_size=2, **options)
    for label in pf.Target(boxes=[(2, 2, 9, 9)]), {"boxes": [(2, 2, 9, 9)]}:
        with pytest.raises(ValueError, match="does not move"):
            list(pf.Loader([(photos[0][0], label)], processor(), batch_size=2))
    assert next(iter(pf.Loader([(photos[0][0], label)], processor(), batch_size=2, collate=list)))[1] == [label]


@pytest.mark.frameworks
@pytest.mark.parametrize("where", [{"to": "torch"}, {"device": "cpu"}], ids=str)
def test_siglip_2_trains_on_the_batches_of_a_stream(photos, where):
    import transformers

    tiny = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.Siglip2Config(vision_config=tiny, text_config=tiny, num_labels=23)
    batch = next(iter(pf.Loader(iter(photos), processor(), batch_size=4, as_dict=True, **where)))
    assert transformers.Siglip2ForImageClassification(config)(**batch).loss.isfinite()
