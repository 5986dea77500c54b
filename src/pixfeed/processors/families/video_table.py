"""transformers' video processors, by their names without "Processor"."""

from functools import partial
from typing import Any

from pixfeed.processors.families import frame_sampling as sampling
from pixfeed.processors.families import patch_sizes, stages
from pixfeed.processors.families import video_recipes as recipes
from pixfeed.processors.families.family import (
    BICUBIC,
    CLIP,
    IDENTITY,
    IMAGENET,
    LANCZOS,
    NOT_SQUARE,
    PADDED,
    RGB,
    UNNORMALIZED,
    Family,
    Recipe,
    cropped,
    exact,
    long_side,
    short_side,
    unused,
    within,
)
from pixfeed.processors.families.patches import with_old_limits
from pixfeed.processors.families.video_recipes import JoinedVideos, framewise
from pixfeed.processors.settings import Settings, Values

_EVERY: Values = RGB | {"do_sample_frames": False, "fps": None, "num_frames": None, "return_metadata": False}
_SAMPLED: Values = {"do_sample_frames": True, "fps": 2}


def _video(
    recipe: Recipe, defaults: Values, models: str, sampler: sampling.Sampler = sampling.evenly, **options: Any
) -> Family:
    return Family(recipe, _EVERY | defaults, models, pillow=False, sampler=sampler, **options)


def _area(least: int, most: int) -> Values:
    return {"size": {"shortest_edge": least, "longest_edge": most}}


def _patches(side: int, depth: int) -> Values:
    return BICUBIC | {"patch_size": side, "temporal_patch_size": depth, "merge_size": 2}


def _vjepa2_on_load(stated: Values) -> Values:
    """Its size follows from its crop."""
    crop = Settings({"crop_size": 256} | stated, "torch").pair("crop_size")[0]
    return stated | {"size": {"shortest_edge": int(crop * 256 / 224)}}


def _smolvlm_on_load(stated: Values) -> Values:
    if not isinstance(nested := stated.get("video_sampling"), dict):
        return stated
    return (
        {"size": nested.get("video_size")} | stated | {"num_frames": nested.get("max_frames"), "fps": nested.get("fps")}
    )


def _vivit_values(settings: Settings) -> stages.Steps:
    return stages.rescale(settings, 1) + stages.normalize(settings)


_AS_PIXEL_VALUES = partial(framewise, key="pixel_values")
_SHORT_224 = short_side(224) | cropped(224)
_LIKE_CLIP = BICUBIC | CLIP
_UNCAPPED: Values = {"cap_pixels_per_frame": None}
_FRAME_LIMITS: Values = {"min_frames": 4, "max_frames": 768}
_QWEN2 = _patches(14, 2) | CLIP
_QWEN2_AREA = _area(128 * 28**2, 768 * 28**2)
_QWEN3 = _SAMPLED | _FRAME_LIMITS | unused("max_image_size max_duration")
_QWEN3_VL = _video(
    JoinedVideos(recipes.qwen3_size),
    _QWEN3 | _patches(16, 2) | _area(128 * 32**2, 768 * 32**2) | _UNCAPPED | {"max_video_tokens": 768},
    "qwen3_vl qwen3_vl_moe qwen3_5 qwen3_5_moe",
    sampling.qwen3,
    fixed="min_frames max_frames",
)
_GLM = _video(
    JoinedVideos(recipes.qwen3_size),
    _SAMPLED
    | _QWEN2
    | _area(112**2, 28**2 * 60000)
    | {"num_frames": 16, "max_duration": 300}
    | unused("max_image_size"),
    "glm4v",
    sampling.glm4,
    fixed="max_duration temporal_patch_size",
)
_GEMMA4 = BICUBIC | IDENTITY | {"size": None, "do_sample_frames": True}
_GEMMA4 |= {"patch_size": 16, "max_soft_tokens": 70, "pooling_kernel_size": 3}

VIDEOS = {
    "CohereCompassVideo": _QWEN3_VL._replace(models="cohere_compass"),
    "Cosmos3EdgeVideo": _QWEN3_VL._replace(
        recipe=JoinedVideos(recipes.qwen3_size, "YXyx ijct"),
        defaults=_EVERY | _QWEN3 | _patches(16, 1) | _area(64**2, 24 * 2**20),
        models="cosmos3_edge",
    ),
    "EmbeddingGemma2Video": _video(
        recipes.gemma4,
        _GEMMA4
        | {"fps": 1, "max_frames": 32, "overflow_strategy": "uniform", "add_timestamps": False}
        | unused("load_audio_from_video"),
        "embedding_gemma2",
        sampling.embedding_gemma,
    ),
    "Gemma4Video": _video(recipes.gemma4, _GEMMA4 | {"num_frames": 32}, "gemma4"),
    "Gemma4UnifiedVideo": _video(partial(recipes.gemma4, merged=True), _GEMMA4 | {"num_frames": 32}, "gemma4_unified"),
    "Glm4vVideo": _GLM,
    "Glm46VVideo": _GLM._replace(models="glm46v", sampler=sampling.glm46),
    "GlmgaVideo": _GLM._replace(
        defaults=_GLM.defaults | _area(112**2, 28**2 * 111580) | {"patch_expand_factor": 1, "max_frames": 640},
        models="glmga",
        sampler=sampling.glmga,
        fixed="max_frames",
    ),
    "InstructBlipVideoVideo": _video(_AS_PIXEL_VALUES, _LIKE_CLIP | exact(384), "instructblipvideo"),
    "InternVLVideo": _video(
        framewise, _LIKE_CLIP | exact(384) | {"initial_shift": True}, "internvl", sampling.internvl
    ),
    "Kimi_K25Video": _video(
        JoinedVideos(patch_sizes.kimi, "YX c i j", chunk="temporal_patch_size"),
        _SAMPLED | _patches(14, 4) | within(512) | {"max_patches": 4096},
        "kimi_k25",
    ),
    "LlavaNextVideoVideo": _video(framewise, _LIKE_CLIP | _SHORT_224, "llava_next_video"),
    "LlavaOnevisionVideo": _video(framewise, _LIKE_CLIP | exact(384) | NOT_SQUARE, "llava_onevision videoprism"),
    "MiniMaxM3VLVideo": _video(
        JoinedVideos(recipes.qwen2_size, chunk="vision_segment_max_frames"),
        _QWEN2
        | exact(672)
        | NOT_SQUARE
        | {"min_pixels": 4 * 28**2, "max_pixels": 768 * 28**2, "fps": 1, "vision_segment_max_frames": 4}
        | unused("total_pixels min_frames max_frames"),
        "minimax_m3_vl",
    ),
    "MuseGlimmerVideo": _video(
        JoinedVideos(partial(patch_sizes.muse, limit="max_video_frame_tokens"), "YX tcij"),
        _SAMPLED
        | _patches(14, 2)
        | LANCZOS
        | {"size": None, "max_video_frame_tokens": 144, "num_frames": 96}
        | unused("frame_timestamp_format"),
        "muse_glimmer",
        sampling.muse,
    ),
    "Ovis2_5Video": _video(
        JoinedVideos(patch_sizes.ovis), _patches(16, 1) | {"resample": 2} | _area(448**2, 1344 * 1792), "ovis2_5"
    ),
    "PeVideoVideo": _video(
        framewise,
        UNNORMALIZED | {"size": None, "do_resize": False, "do_rescale": False, "do_convert_rgb": False},
        "pe_video pe_audio_video",
        sampling.perception,
    ),
    "PerceptionLMVideo": _video(framewise, BICUBIC | exact(448), "perception_lm"),
    "Qwen2VLVideo": _video(
        JoinedVideos(recipes.qwen2_size),
        _QWEN2
        | _QWEN2_AREA
        | _FRAME_LIMITS
        | _UNCAPPED
        | {"max_video_tokens": 128000}
        | unused("min_pixels max_pixels"),
        "qwen2_vl qwen2_5_vl qwen2_5_omni qwen3_omni_moe",
        sampling.qwen2,
        on_load=partial(with_old_limits, _QWEN2_AREA["size"]),
    ),
    "Qwen3VLVideo": _QWEN3_VL,
    "Sam2VideoVideo": _video(recipes.sam2, IMAGENET | exact(1024), "sam2_video"),
    "SmolVLMVideo": _video(
        recipes.smolvlm,
        LANCZOS | PADDED | long_side(1456) | {"max_image_size": {"longest_edge": 364}} | unused("video_sampling"),
        "smolvlm",
        sampling.smolvlm,
        on_load=_smolvlm_on_load,
        fixed="max_image_size",
    ),
    "TimesformerVideo": _video(_AS_PIXEL_VALUES, IMAGENET | _SHORT_224, "timesformer"),
    "VideoLlavaVideo": _video(framewise, _LIKE_CLIP | _SHORT_224, "video_llava"),
    "VideoMAEVideo": _video(_AS_PIXEL_VALUES, _SHORT_224, "videomae"),
    "VideomtVideo": _video(framewise, IMAGENET | exact(640), "videomt"),
    "VivitVideo": _video(
        partial(_AS_PIXEL_VALUES, values=_vivit_values),
        short_side(256) | cropped(224) | {"rescale_factor": 1 / 127.5},
        "vivit",
    ),
    "VJEPA2Video": _video(
        framewise, IMAGENET | cropped(256) | {"do_convert_rgb": False}, "vjepa2", on_load=_vjepa2_on_load
    ),
}
