"""The classes that make several images of one."""

from functools import partial

from pixfeed.processors.families import splits, tiles
from pixfeed.processors.families.family import (
    BICUBIC,
    CLIP,
    LANCZOS,
    NOT_SQUARE,
    PADDED,
    RGB,
    Family,
    cropped,
    exact,
    long_side,
    short_side,
    statistics,
    unused,
)
from pixfeed.processors.families.plain_table import JANUS, janus_on_load
from pixfeed.processors.settings import Values


def _tiled(side: int, most: int, *, least: int = 1, by_default: bool = True) -> Values:
    return RGB | BICUBIC | exact(side) | {"crop_to_patches": by_default, "min_patches": least, "max_patches": most}


def _idefics3(longest: int, tile: int) -> Values:
    own = {"max_image_size": {"longest_edge": tile}, "do_image_splitting": True, "return_row_col_info": False}
    return RGB | LANCZOS | PADDED | long_side(longest) | own | unused("video_sampling")


def _aria_on_load(stated: Values) -> Values:
    return stated | {"split_resolutions": stated.get("split_resolutions") or _ARIA_CANVASES}


_ARIA_GRIDS = [*((1, across) for across in range(2, 9)), (2, 4), (2, 3), (2, 2), (2, 1), (3, 1), (3, 2), (4, 1), (4, 2)]
_ARIA_CANVASES = [[490 * down, 490 * across] for down, across in _ARIA_GRIDS + [(down, 1) for down in range(5, 9)]]
_GREY: Values = {"background_color": (127, 127, 127)}
_LLAVA = RGB | BICUBIC | CLIP | PADDED | NOT_SQUARE
_MINICPM = (
    RGB | BICUBIC | {"size": None, "max_slice_nums": 9, "scale_resolution": 448, "patch_size": 14, "slice_mode": True}
)
_MINICPM |= unused("use_image_id")

TILES = {
    "Aria": Family(
        tiles.aria,
        RGB
        | BICUBIC
        | {"size": None, "do_resize": False, "max_image_size": 980, "min_image_size": 336}
        | {"split_image": False, "split_resolutions": _ARIA_CANVASES},
        on_load=_aria_on_load,
    ),
    "Cohere2Vision": Family(
        tiles.Stretched(tiles.by_scale),
        _tiled(512, 12) | CLIP | {"patch_size": 16},
        plain_unless="crop_to_patches",
        pillow=False,
    ),
    "DeepseekOcr2": Family(
        tiles.deepseek_ocr, _tiled(1024, 6, least=2) | _GREY | {"tile_size": 768}, fixed="background_color"
    ),
    "DeepseekVLHybrid": Family(
        splits.deepseek_hybrid,
        JANUS
        | {f"high_res_{name}": value for name, value in (BICUBIC | CLIP | exact(1024)).items()}
        | {"high_res_background_color": None},
        on_load=lambda stated: janus_on_load(janus_on_load(stated), "high_res_"),
        fixed="default_to_square",
    ),
    "Fuyu": Family(
        splits.fuyu,
        PADDED
        | exact(1080, 1920)
        | statistics(0.5, 0.5)
        | {"padding_value": 1, "padding_mode": "constant"}
        | unused("patch_size target_height target_width"),
    ),
    "Gemma3": Family(
        splits.gemma3,
        RGB
        | unused(
            "do_pan_and_scan pan_and_scan_min_crop_size pan_and_scan_max_num_crops pan_and_scan_min_ratio_to_activate"
        ),
        "gemma3 shieldgemma2",
        plain_unless="do_pan_and_scan",
    ),
    "GotOcr2": Family(
        tiles.Stretched(tiles.by_shape),
        _tiled(384, 12, by_default=False) | CLIP,
        "got_ocr2 internvl aya_vision",
        plain_unless="crop_to_patches",
    ),
    "GraniteDocling": Family(
        tiles.granite_docling,
        _tiled(512, 32) | CLIP | {"dense_max_patches": 0} | unused("dense_max_scale dense_min_aspect dense_max_aspect"),
    ),
    "Idefics2": Family(
        splits.idefics2, RGB | PADDED | short_side(378, 980) | {"do_image_splitting": False}, "idefics2"
    ),
    "Idefics3": Family(splits.idefics3, _idefics3(4 * 364, 364), "idefics3"),
    "Lfm2Vl": Family(
        splits.lfm2,
        PADDED
        | exact(512)
        | {"do_image_splitting": True, "tile_size": 512, "min_tiles": 2, "max_tiles": 10, "use_thumbnail": True}
        | {"encoder_patch_size": 16, "downsample_factor": 2, "min_image_tokens": 64, "max_image_tokens": 256}
        | {"max_pixels_tolerance": 2, "return_row_col_info": False}
        | unused("max_num_patches"),
        pillow=False,
    ),
    "LlavaNext": Family(
        tiles.llava_next,
        _LLAVA
        | short_side(224)
        | cropped(224)
        | {"image_grid_pinpoints": [[336, 672], [672, 336], [672, 672], [1008, 336], [336, 1008]]}
        | unused("patch_size num_additional_image_tokens vision_feature_select_strategy"),
        "llava_next llava_next_video",
    ),
    "LlavaOnevision": Family(
        partial(tiles.llava_next, onevision=True),
        _LLAVA | exact(384) | {"image_grid_pinpoints": [[384 * y, 384 * x] for y in range(1, 7) for x in range(1, 7)]},
        "llava_onevision",
        fixed="image_mean",
    ),
    "MiniCPMOcr": Family(
        splits.minicpm, _MINICPM | {"downsample_mode": "4x", "small_image_upsize": "always"}, pillow=False
    ),
    "MiniCPMV4_6": Family(splits.minicpm, _MINICPM | {"downsample_mode": "16x"}),
    "Mllama": Family(tiles.mllama, RGB | PADDED | {"max_image_tiles": 4}, "mllama"),
    "Ovis2": Family(
        tiles.Stretched(tiles.by_cover, thumbnail_first=True, grid_key="grids"),
        _tiled(384, 12, by_default=False) | CLIP | {"use_covering_area_grid": True},
        plain_unless="crop_to_patches",
    ),
    "SmolVLM": Family(splits.idefics3, _idefics3(4 * 364, 364), "smolvlm"),
    "UltraVBert": Family(splits.idefics3, _idefics3(3072, 512) | {"max_image_tiles": 27}, pillow=False),
    "UnlimitedOcr": Family(
        partial(tiles.deepseek_ocr, unlimited=True),
        _tiled(1024, 32, least=2) | _GREY | {"tile_size": 640, "maximum_pad_value": 640},
        pillow=False,
        fixed="background_color",
    ),
}
