"""What the sweep tries: settings that keep each class quick, changes to them, and those of well-known models."""


def exact(height, width=None):
    return {"height": height, "width": width or height}


def short(shortest, longest=None):
    return {"shortest_edge": shortest} | ({"longest_edge": longest} if longest else {})


def long(longest):
    return {"longest_edge": longest}


IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
HALVES = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}

# Tried on every class, on top of its small settings. A class may refuse them, but must not be wrong.
CHANGES = [
    {"resample": 0, "image_mean": [0.31, 0.47, 0.59], "image_std": [0.21, 0.33, 0.27], "do_convert_rgb": True},
    {"resample": 1, "rescale_factor": 1 / 127.5, "image_mean": 1, "image_std": 0.9, "do_convert_rgb": False},
    {"do_normalize": False, "do_rescale": False},
    {"do_normalize": False, "do_pad": False, "do_center_crop": False},
    {"do_normalize": True, "do_rescale": False, "image_mean": [120, 110, 100], "image_std": [60, 55, 58]},
    {"do_center_crop": True, "crop_size": exact(35, 51), "do_pad": True},
    {"do_pad": True, "pad_size": exact(230, 310)},
    {"do_resize": False},
    {"size": 48},
    {"size": [40, 56]},
    {"size": short(40, 67)},
    {"size": {"max_height": 45, "max_width": 70}},
    {"size": None, "resample": None},
    {"do_normalize": None, "do_convert_rgb": None, "do_pad": None, "do_center_crop": None},
]

_AREA = {"size": short(28 * 28 * 4, 28 * 28 * 24)}
_AREAS = [_AREA, _AREA | {"patch_size": 8, "merge_size": 3, "temporal_patch_size": 4}]
_QWEN = [*_AREAS, {"min_pixels": 5000, "max_pixels": 9000}, _AREA | {"max_pixels": 4000}]
_DETR = [
    {"size": short(48, 80)},
    {"size": 40, "max_size": 70},
    {"size": short(48, 80), "pad_and_return_pixel_mask": False},
]
_TILED = [
    {"size": exact(32), "crop_to_patches": True},
    {"size": exact(24, 40), "crop_to_patches": True, "min_patches": 2, "max_patches": 5},
    {"size": exact(32), "crop_to_patches": False},
    {"size": exact(64), "crop_to_patches": True, "max_patches": 1},
]
_IDEFICS = {"size": long(128), "max_image_size": long(32), "return_row_col_info": True}
_IDEFICS3 = [
    _IDEFICS,
    _IDEFICS | {"do_image_splitting": False},
    _IDEFICS | {"size": long(101)},
    _IDEFICS | {"size": long(32)},
]
_PINPOINTS = {"image_grid_pinpoints": [[32, 64], [64, 32], [64, 64], [96, 32], [32, 96], [160, 192]]}
_DPT = [
    {"size": exact(56), "do_resize": True},
    {"size": exact(56, 70), "do_resize": True, "keep_aspect_ratio": True, "ensure_multiple_of": 14},
    {"size": exact(40, 56), "do_resize": True, "keep_aspect_ratio": False, "ensure_multiple_of": 16},
    {"size": exact(50), "do_pad": True, "size_divisor": 32},
]
_OCR = {"size": exact(64), "tile_size": 48, "max_patches": 6}
_PAGE = {"size": exact(64, 48)}
_MINICPM = [
    {"scale_resolution": 56},
    {"scale_resolution": 70, "max_slice_nums": 4, "patch_size": 7, "downsample_mode": "4x"},
]
_GEMMA4 = [
    {"patch_size": 2, "max_soft_tokens": 70},
    {"patch_size": 4, "max_soft_tokens": 140, "pooling_kernel_size": 2},
]
_LFM = {
    "tile_size": 32,
    "encoder_patch_size": 4,
    "min_image_tokens": 8,
    "max_image_tokens": 20,
    "return_row_col_info": True,
}
_SCAN = {"pan_and_scan_min_crop_size": 20, "pan_and_scan_max_num_crops": 4, "pan_and_scan_min_ratio_to_activate": 1.2}

# The first is the class's small settings. Other classes are made small by scaling their sizes.
OWN = {
    **dict.fromkeys(
        ["Qwen2VL", "CohereCompass", "HunYuanVL", "HYV4VL", "MiniMaxM3VL", "PaddleOCRVL", "VideoLlama3"], _QWEN
    ),
    **dict.fromkeys(["Cosmos3Edge", "Ernie4_5_VLMoe", "Ernie4_5_VL_Moe", "Glm4v", "Glm46V", "Ovis2_5"], _AREAS),
    **dict.fromkeys(["Detr", "ConditionalDetr", "DeformableDetr", "GroundingDino", "RfDetr", "Yolos"], _DETR),
    **dict.fromkeys(["MaskFormer", "Mask2Former"], (*_DETR[:2], {"size": short(48, 80), "size_divisor": 0})),
    **dict.fromkeys(["GotOcr2", "Cohere2Vision", "GraniteDocling"], _TILED),
    **dict.fromkeys(["Idefics3", "SmolVLM"], _IDEFICS3),
    **dict.fromkeys(["DPT", "CHMv2", "PromptDepthAnything"], _DPT),
    **dict.fromkeys(
        ["DeepseekOcr2", "UnlimitedOcr"], (_OCR, _OCR | {"crop_to_patches": False, "background_color": [1, 2, 3]})
    ),
    **dict.fromkeys(["MiniCPMOcr", "MiniCPMV4_6"], (*_MINICPM, _MINICPM[0] | {"slice_mode": False})),
    **dict.fromkeys(["Gemma4", "Gemma4Unified"], _GEMMA4),
    **dict.fromkeys(["LayoutLMv2", "LayoutLMv3"], ({"size": exact(32), "apply_ocr": False},)),
    **dict.fromkeys(["Nougat", "PPFormulaNet"], (_PAGE | {"do_crop_margin": False},)),
    "Apertus1p5": [{"size": {"min_pixels": 2000, "max_pixels": 9000}}],
    "Aria": [
        {"max_image_size": 490, "min_image_size": 200},
        {"max_image_size": 490, "split_image": True, "split_resolutions": [[490, 700]]},
    ],
    "BridgeTower": [{"size": short(64), "crop_size": short(50), "size_divisor": 4}],
    "CLIP": [{"size": 40, "crop_size": 37}, {"size": 300, "use_square_size": True}],
    "ConvNext": [{"size": 45}, {"size": 45, "crop_pct": 1.2}, {"size": 384}],
    "DeepseekVLHybrid": [{"size": exact(32), "high_res_size": exact(80), "high_res_image_mean": [0.1, 0.2, 0.3]}],
    "Donut": [_PAGE, {"size": [48, 64]}, _PAGE | {"do_thumbnail": False, "do_pad": False}],
    "EfficientNet": [{"size": exact(40)}, {"size": exact(40), "rescale_offset": True, "include_top": False}],
    "Eomt": [{"size": short(64, 64)}, {"size": short(64, 64), "do_pad": True}],
    "Gemma3": [{"size": exact(32)}, {"size": exact(32), "do_pan_and_scan": True} | _SCAN],
    "Glm5Next": [{"min_image_tokens": 4, "max_image_tokens": 20}, {"max_image_tokens": 30, "patch_expand_factor": 2}],
    "Glmga": [*_AREAS, _AREA | {"patch_expand_factor": 2}],
    "GlmImage": _QWEN,
    "GLPN": [{"size_divisor": 4}, {"size_divisor": 32}],
    "Idefics2": [{"size": short(30, 70)}, {"size": short(30, 70), "do_image_splitting": True}],
    "Kimi_K25": [{"max_patches": 60}, {"size": {"max_height": 6, "max_width": 6}, "patch_size": 8, "merge_size": 3}],
    "Lfm2Vl": [_LFM, _LFM | {"use_thumbnail": False, "max_tiles": 6}, _LFM | {"do_image_splitting": False}],
    "LlavaNext": [{"size": short(32), "crop_size": 32} | _PINPOINTS, {"size": short(20), "crop_size": 24} | _PINPOINTS],
    "LlavaOnevision": [{"size": exact(32)} | _PINPOINTS],
    "Mllama": [{"size": exact(48)}, {"size": exact(32), "max_image_tiles": 7}],
    "MobileViT": [{"size": 40, "crop_size": 44}, {"size": 40, "crop_size": 32, "do_flip_channel_order": False}],
    "MuseGlimmer": [{"max_image_tokens": 12}, {"max_image_tokens": 30, "patch_size": 4, "temporal_patch_size": 3}],
    "NemotronH_Omni_Reasoning_V3": [{"min_num_patches": 16, "max_num_patches": 50}],
    "NeoMME": [{"patch_size": 8}, {"size": {"min_pixels": 3000, "max_pixels": 5000}, "max_side": 90}, {"max_side": 50}],
    "Ovis2": [*_TILED, _TILED[0] | {"use_covering_area_grid": False}],
    "Pixtral": [
        {"size": long(100)},
        {"size": long(90), "patch_size": 14},
        {"size": exact(60, 90), "patch_size": exact(8, 12)},
    ],
    "PoolFormer": [{"size": 40, "crop_size": 40}, {"size": exact(40), "crop_size": 40, "crop_pct": 0.8}],
    "PPLCNet": [
        {"resize_short": 40, "crop_size": 32},
        {"resize_short": 40, "size_divisor": 16},
        {"resize_short": None},
    ],
    "PPOCRV5ServerDet": [{"limit_side_len": 100}, {"limit_side_len": 130, "limit_type": "resize_long"}],
    "Siglip2": [{"max_num_patches": 24}, {"max_num_patches": 50, "patch_size": 5}],
    "UltraVBert": [*_IDEFICS3, _IDEFICS | {"max_image_tiles": 5}],
    "Vilt": [{"size": short(64), "size_divisor": 4}, {"size": short(64)}],
}

# The settings of published models, where they are not the class's defaults.
PUBLISHED = {
    "Qwen2-VL": {"image_processor_type": "Qwen2VLImageProcessor", "min_pixels": 3136, "max_pixels": 12845056},
    "Qwen2.5-VL, as saved by transformers 4.4x": {
        "image_processor_type": "Qwen2VLImageProcessor",
        "size": {"max_pixels": 1003520, "min_pixels": 200704},
        "min_pixels": 200704,
        "max_pixels": 1003520,
    },
    "Qwen3-VL": {"image_processor_type": "Qwen2VLImageProcessorFast", "size": short(65536, 16777216), "patch_size": 16}
    | HALVES,
    "SigLIP2": {"image_processor_type": "Siglip2ImageProcessorFast", "max_num_patches": 1024, "do_convert_rgb": None},
    "Gemma 3": {
        "image_processor_type": "Gemma3ImageProcessor",
        "size": exact(896),
        "image_seq_length": 256,
        "do_convert_rgb": None,
        "do_pan_and_scan": None,
    },
    "Gemma 3, pan and scan": {
        "image_processor_type": "Gemma3ImageProcessor",
        "size": exact(896),
        "do_pan_and_scan": True,
    }
    | _SCAN
    | {"pan_and_scan_min_crop_size": 256},
    "Gemma 4": {"image_processor_type": "Gemma4ImageProcessor", "max_soft_tokens": 560, "image_seq_length": 560},
    "InternVL": {
        "image_processor_type": "GotOcr2ImageProcessorFast",
        "size": exact(448),
        "crop_to_patches": True,
        "data_format": "channels_first",
        **dict.fromkeys(["crop_size", "device", "do_center_crop", "input_data_format", "return_tensors"]),
        **IMAGENET,
    },
    "SmolVLM2": {
        "image_processor_type": "SmolVLMImageProcessor",
        "size": long(1536),
        "max_image_size": long(384),
        "video_sampling": {"fps": 1, "max_frames": 64, "video_size": long(384)},
    },
    "LLaVA-NeXT": {
        "image_processor_type": "LlavaNextImageProcessor",
        "size": short(336),
        "crop_size": exact(336),
        "aspect_ratio_setting": "anyres",
    },
    "Mistral Small 3": {"image_processor_type": "PixtralImageProcessorFast", "size": long(1540), "patch_size": 14},
    "DINOv3": {"image_processor_type": "DINOv3ViTImageProcessorFast", "crop_size": None, "do_convert_rgb": None},
    "RT-DETR": {"image_processor_type": "RTDetrImageProcessor", "format": "coco_detection", "pad_size": None},
    "DPT": {"feature_extractor_type": "DPTFeatureExtractor", "size": 384, "resample": 2},
    "Depth Anything": {
        "image_processor_type": "DPTImageProcessor",
        "size": exact(518),
        "keep_aspect_ratio": True,
        "ensure_multiple_of": 14,
        "size_divisor": None,
        **IMAGENET,
    },
    "Segformer": {"feature_extractor_type": "SegformerFeatureExtractor", "size": 512, "reduce_labels": True},
    "BLIP": {"image_processor_type": "BlipImageProcessor", "size": 384, "size_divisor": 32, "do_pad": True},
}
