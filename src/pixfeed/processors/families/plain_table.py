"""The classes that make one image of each image."""

from dataclasses import replace
from functools import partial
from typing import Any

from pixfeed.processors.families import stages as st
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
    cropped,
    exact,
    long_side,
    short_side,
    statistics,
    unused,
    within,
)
from pixfeed.processors.families.plain import Plain, eomt_offsets, pixtral_tokens, text_detector_sizes
from pixfeed.processors.families.stages import crop, normalize, rescale, resize, values, without
from pixfeed.processors.settings import Settings, Values


def plain(*stages: st.Stage, **batch: Any) -> Plain:
    return Plain(stages, **batch)


def _clip_on_load(stated: Values) -> Values:
    return stated | exact(224) if stated.get("use_square_size") else stated  # the class's size, not the file's


def _with_max_size(stated: Values, longest: int | None) -> Values:
    size, longest = stated.get("size"), stated.get("max_size", longest)
    if isinstance(size, int):
        return stated | {"size": {"shortest_edge": size, "longest_edge": longest}}
    return stated | ({"size": _DETR["size"]} if size is None else {})


def _detr_on_load(stated: Values) -> Values:
    return {"do_pad": stated.get("pad_and_return_pixel_mask", True)} | _with_max_size(stated, 1333)


def _maskformer_on_load(stated: Values) -> Values:
    return _with_max_size(
        stated | {"size": 800} if stated.get("size") is None and stated.get("max_size") else stated, None
    )


def _donut_on_load(stated: Values) -> Values:
    size = stated.get("size") or exact(2560, 1920)["size"]
    return stated | {"size": size[::-1] if isinstance(size, list) else size}  # a list is [width, height]


def _owl_on_load(stated: Values) -> Values:
    return stated | ({"do_rescale": stated["rescale"]} if "rescale" in stated else {})


def janus_on_load(stated: Values, prefix: str = "") -> Values:
    """The padding takes the mean's colour, whatever colour the file states."""
    mean = stated.get(f"{prefix}image_mean", CLIP["image_mean"])
    colour = (127,) * 3 if mean is None else Settings({"image_mean": mean}, "torch").mean_colour()
    return stated | {f"{prefix}background_color": list(colour)}


_USUAL = plain(resize, crop, values, pads="asked")
_UNPADDED = plain(resize, crop, values)
_SAM2 = plain(resize, crop, values, pads="asked", original_sizes="original_sizes")
_LIKE_CLIP = RGB | BICUBIC | CLIP | short_side(224) | cropped(224)
_MOBILENET = short_side(256) | cropped(224)
_DETR = IMAGENET | PADDED | short_side(800, 1333)
_DETECTOR: dict[str, Any] = {"pads": "asked", "mask": True, "stacks": "on tensors"}
_WITH_SIZES: dict[str, Any] = {"pads": "batch", "stacks": "padded", "resized_sizes": "image_sizes"}
_LIKE_DETR = Family(plain(st.detr_resize, values, **_DETECTOR), _DETR, on_load=_detr_on_load)
_MASKFORMER = Family(
    plain(st.maskformer_resize, values, pads="always", mask=True),
    IMAGENET | short_side(800, 1333) | {"size_divisor": 32} | unused("size_divisibility"),
    on_load=_maskformer_on_load,
)
_LIKE_DPT = plain(st.dpt_resize, st.dpt_crop, values, st.dpt_pad)
_DPT = BICUBIC | exact(384) | {"keep_aspect_ratio": False, "ensure_multiple_of": 1, "size_divisor": None}
JANUS = BICUBIC | CLIP | PADDED | exact(384) | {"min_size": 14, "background_color": None}
_JANUS = Family(plain(st.resizing(st.janus_resize), st.janus_pad, values), JANUS, on_load=janus_on_load)
_PAGE = PADDED | {"do_thumbnail": True, "do_align_long_axis": False}
_NOUGAT = plain(without("do_crop_margin", "do_align_long_axis"), partial(st.page, thumbnail_filter="bicubic"), values)
_OCR = {"apply_ocr": True} | unused("ocr_lang tesseract_config")
_PADDLE = statistics((0.406, 0.456, 0.485), (0.225, 0.224, 0.229))
_DOC_LAYOUT = Family(
    plain(st.aliased_resize, crop, values, pads="asked"), BICUBIC | IDENTITY | exact(800), pillow=False
)
_TIPS = Family(_USUAL, RGB | UNNORMALIZED | exact(448), pillow=False)

PLAIN = {
    # Classifiers and encoders
    "ViT": Family(_USUAL, {}, "vit vit_mae vit_msn clipseg dinat ijepa mgp-str swiftformer swin swinv2 trocr"),
    "DeiT": Family(_USUAL, BICUBIC | exact(256) | cropped(224), "deit"),
    "Beit": Family(_UNPADDED, BICUBIC | cropped(224, by_default=False), "beit data2vec-vision"),
    "ConvNext": Family(
        plain(st.convnext_resize, crop, values),
        BICUBIC | short_side(384) | {"crop_pct": 0.875},
        "convnext convnextv2 cvt regnet resnet",
    ),
    "Bit": Family(_USUAL, _LIKE_CLIP, "bit dinov2 focalnet hiera pixio"),
    "CLIP": Family(
        _USUAL,
        _LIKE_CLIP,
        "clip aimv2 aimv2_vision_model altclip florence2 git groupvit kosmos-2 metaclip_2 mlcd vipllava xclip",
        _clip_on_load,
    ),
    "Siglip": Family(_USUAL, RGB | BICUBIC | NOT_SQUARE, "siglip colpali gemma3n paligemma"),
    "MobileNetV1": Family(_USUAL, _MOBILENET, "mobilenet_v1"),
    "MobileNetV2": Family(_UNPADDED, _MOBILENET, "mobilenet_v2"),
    "Blip": Family(_USUAL, RGB | BICUBIC | CLIP | exact(384) | unused("size_divisor"), "blip blip-2 instructblip"),
    "ChineseCLIP": Family(_USUAL, _LIKE_CLIP, "chinese_clip"),
    "DINOv3ViT": Family(plain(rescale, resize, crop, normalize), IMAGENET, "dinov3_vit", pillow=False),
    "EfficientNet": Family(
        plain(resize, crop, st.efficientnet_values),
        BICUBIC | exact(346) | cropped(289, by_default=False) | {"rescale_offset": False, "include_top": True},
        "efficientnet align",
    ),
    "Flava": Family(
        plain(without("return_image_mask", "return_codebook_pixels"), resize, crop, values),
        BICUBIC
        | CLIP
        | cropped(224)
        | unused(
            "return_image_mask input_size_patches total_mask_patches mask_group_min_patches mask_group_max_patches "
            "mask_group_min_aspect_ratio mask_group_max_aspect_ratio return_codebook_pixels codebook_do_resize "
            "codebook_size codebook_resample codebook_do_center_crop codebook_crop_size codebook_do_rescale "
            "codebook_rescale_factor codebook_do_map_pixels codebook_do_normalize codebook_image_mean "
            "codebook_image_std"
        ),
        "flava",
    ),
    "Levit": Family(
        plain(st.levit_resize, crop, values, pads="asked"), BICUBIC | IMAGENET | short_side(224) | cropped(224), "levit"
    ),
    "MobileViT": Family(
        plain(resize, crop, rescale, bgr="do_flip_channel_order"),
        BICUBIC | short_side(224) | cropped(256) | {"do_normalize": False, "do_flip_channel_order": True},
        "mobilevit mobilevitv2",
    ),
    "Perceiver": Family(plain(st.perceiver_crop, resize, values), BICUBIC | IMAGENET | cropped(256), "perceiver"),
    "PoolFormer": Family(
        plain(st.poolformer_resize, crop, values, pads="asked"),
        BICUBIC | IMAGENET | short_side(224) | cropped(224) | {"crop_pct": 0.9},
        "poolformer",
    ),
    "PPLCNet": Family(
        plain(st.lcnet_resize, crop, values, bgr=True),
        _PADDLE | exact(256) | cropped(224) | {"resize_short": 256, "size_divisor": 1},
        fixed="resize_short",
        pillow=False,
    ),
    "Pvt": Family(_USUAL, BICUBIC | IMAGENET, "pvt pvt_v2"),
    "Sapiens2": Family(
        plain(st.sapiens_resize, crop, values),
        IMAGENET
        | exact(1024, 768)
        | cropped(224, by_default=False)
        | unused("keypoint_heatmap_downscale_factor keypoint_heatmap_sigma"),
        pillow=False,
    ),
    "SuperPoint": Family(
        plain(without("do_grayscale"), resize, rescale),
        NOT_SQUARE | UNNORMALIZED | exact(480, 640) | {"do_grayscale": False},
    ),
    "Tipsv2": _TIPS,
    "VideoMAE": Family(plain(resize, crop, values, stacks="prompts"), short_side(224) | cropped(224), "videomae"),
    # Detection
    "Detr": _LIKE_DETR._replace(models="detr omdet-turbo table-transformer"),
    "ConditionalDetr": _LIKE_DETR._replace(models="conditional_detr"),
    "DeformableDetr": _LIKE_DETR._replace(models="deformable_detr lw_detr"),
    "GroundingDino": _LIKE_DETR._replace(models="grounding-dino mm-grounding-dino"),
    "OwlViT": Family(
        _USUAL,
        RGB | BICUBIC | CLIP | exact(768) | cropped(768, by_default=False) | unused("rescale"),
        "owlvit",
        _owl_on_load,
    ),
    "RfDetr": _LIKE_DETR._replace(recipe=plain(rescale, st.rf_detr_resize, normalize, **_DETECTOR), pillow=False),
    "RTDetr": Family(_LIKE_DETR.recipe, IMAGENET | NOT_SQUARE | exact(640) | {"do_normalize": False}, "rt_detr deimv2"),
    "Yolos": _LIKE_DETR._replace(recipe=plain(st.yolos_resize, values, **_DETECTOR), models="yolos"),
    # Segmentation
    "Eomt": Family(
        plain(without("do_split_image"), resize, st.eomt_pad, values, more=eomt_offsets),
        IMAGENET | short_side(640, 640) | {"do_split_image": False},
    ),
    "MaskFormer": _MASKFORMER._replace(models="maskformer"),
    "Mask2Former": _MASKFORMER._replace(models="mask2former"),
    "Sam": Family(
        replace(_SAM2, stages=(st.sam_resize, crop, values), resized_sizes="reshaped_input_sizes"),
        RGB | IMAGENET | PADDED | long_side(1024) | {"pad_size": {"height": 1024, "width": 1024}},
        "sam sam_hq",
    ),
    "Sam2": Family(_SAM2, RGB | IMAGENET | exact(1024), "sam2 sam2_video edgetam", pillow=False),
    "Sam3": Family(_SAM2, RGB | exact(1008), "sam3", pillow=False),
    "Segformer": Family(plain(resize, values), IMAGENET | exact(512), "segformer upernet"),
    "SegGpt": Family(plain(resize, values), RGB | BICUBIC | IMAGENET | exact(448), converts=False),
    # Depth
    "CHMv2": Family(
        _LIKE_DPT,
        _DPT
        | PADDED
        | statistics((0.42, 0.411, 0.296), (0.213, 0.156, 0.143))
        | {"do_resize": False}
        | {"keep_aspect_ratio": True, "ensure_multiple_of": 16, "size_divisor": 16},
        pillow=False,
    ),
    "DepthPro": Family(plain(values, st.aliased_resize), exact(1536), pillow=False),
    "DPT": Family(_LIKE_DPT, _DPT, "dpt depth_anything"),
    "GLPN": Family(plain(st.glpn_resize, values), UNNORMALIZED | {"size": None, "size_divisor": 32}, "glpn"),
    "PromptDepthAnything": Family(
        plain(st.dpt_resize, values, st.dpt_pad), _DPT | unused("prompt_scale_to_meter"), converts=False
    ),
    "Tipsv2Dpt": _TIPS,
    # Documents
    "Donut": Family(
        plain(without("do_align_long_axis"), st.page, crop, values),
        _PAGE | exact(2560, 1920),
        "donut-swin",
        _donut_on_load,
        fixed="size",
        pillow=False,
    ),
    "LayoutLMv2": Family(
        plain(without("apply_ocr"), resize, bgr=True),
        _OCR | UNNORMALIZED | {"do_rescale": False, "rescale_factor": None},
    ),
    "LayoutLMv3": Family(plain(without("apply_ocr"), resize, crop, values), _OCR),
    "Nougat": Family(_NOUGAT, _PAGE | IMAGENET | exact(896, 672) | {"do_crop_margin": True}, pillow=False),
    "PPChart2Table": Family(_USUAL, BICUBIC | CLIP | exact(1024)),
    "PPDocLayoutV2": _DOC_LAYOUT,
    "PPDocLayoutV3": _DOC_LAYOUT,
    "PPFormulaNet": Family(
        _NOUGAT,
        _PAGE | exact(768) | statistics((0.7931,) * 3, (0.1738,) * 3) | {"do_crop_margin": True},
        pillow=False,
    ),
    "PPOCRV5ServerDet": Family(
        plain(st.text_detector_resize, values, bgr=True, more=text_detector_sizes),
        _PADDLE | exact(960) | {"limit_side_len": 960, "limit_type": "max", "max_side_limit": 4000},
        pillow=False,
    ),
    "TextNet": Family(
        plain(st.textnet_resize, crop, values),
        RGB | IMAGENET | short_side(640) | cropped(224, by_default=False) | {"size_divisor": 32},
    ),
    # Vision and language
    "Apertus1p5": Family(
        plain(st.apertus_resize, values, **_WITH_SIZES, longest=200),
        RGB | BICUBIC | PADDED | {"size": {"min_pixels": 128**2, "max_pixels": 1400**2}, "spatial_factor": 16},
        pillow=False,
    ),
    "BridgeTower": Family(
        plain(st.vilt_resize, st.bridgetower_crop, values, pads="batch", mask=True),
        BICUBIC
        | CLIP
        | PADDED
        | short_side(288)
        | {"do_center_crop": True, "crop_size": {"shortest_edge": 288}, "size_divisor": 32},
    ),
    "Chameleon": Family(
        _USUAL,
        RGB | LANCZOS | short_side(512) | cropped(512) | statistics((1, 1, 1), (1, 1, 1)) | {"rescale_factor": 0.0078},
    ),
    "DeepseekVL": _JANUS,
    "Janus": _JANUS,
    "Llava": Family(plain(st.when("do_pad", st.mean_square), resize, crop, values), _LIKE_CLIP, "llava"),
    "PI0": Family(
        _USUAL,
        RGB | BICUBIC | PADDED | NOT_SQUARE | within(224) | {"pad_size": {"height": 224, "width": 224}},
        pillow=False,
    ),
    "Pixtral": Family(
        plain(st.pixtral_resize, without("do_center_crop"), values, **_WITH_SIZES, more=pixtral_tokens),
        RGB | BICUBIC | CLIP | PADDED | long_side(1024) | {"patch_size": {"height": 16, "width": 16}},
        "pixtral mistral3",
    ),
    "Vilt": Family(
        plain(st.vilt_resize, values, pads="batch", mask=True),
        BICUBIC | PADDED | short_side(384) | {"size_divisor": 32},
        "vilt",
    ),
}
