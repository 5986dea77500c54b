"""Compiles every kernel for sm_90, which needs no GPU."""

import triton
from triton.backends.compiler import GPUTarget

from pixfeed.torch import cuda, kernels


def compile_kernel(kernel, pixel, real, channels, *, torch, planar):
    tile = cuda.adding_tile(channels) if kernel is kernels.image_gradient else cuda.reading_tile(channels, planar)
    settings = {"TORCH": int(torch), "TOLERANT": not planar, "CLAMP": torch, "NEAREST": False}
    settings |= {"PLANAR": planar, "CHANNELS": channels}
    settings |= {"PLANAR_SUMS": tile.lanes == 1, "PIXELS": tile.pixels, "LANES": tile.lanes, "STEPS": tile.steps}
    constants = {name: value for name, value in settings.items() if name in kernel.arg_names}
    crop = real if pixel == "u8" else pixel
    types = {"images": f"*{pixel}", "crops": f"*{crop}", "grad": f"*{crop}", "indices": "*i64", "fill": "fp64"}
    types |= dict.fromkeys(["boxes", "sums", "parts"], f"*{real}") | dict.fromkeys(constants, "constexpr")
    signature = {name: types.get(name, "i32") for name in kernel.arg_names}
    aligned = {(at,): [["tt.divisibility", 16]] for at, kind in enumerate(signature.values()) if kind.startswith("*")}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    return triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": tile.warps, "enable_fp_fusion": False})


if __name__ == "__main__":
    for kernel in kernels.forward, kernels.image_gradient, kernels.box_gradient:
        for pixel, real, channels, torch, planar in [
            ("fp32", "fp32", 256, False, False),
            ("fp16", "fp32", 3, True, False),
            ("bf16", "fp32", 64, False, True),
            ("fp64", "fp64", 2, True, True),
            ("u8", "fp32", 3, False, False),
        ]:
            compiled = compile_kernel(kernel, pixel, real, channels, torch=torch, planar=planar)
            assert compiled.asm["cubin"]
            assert ".target sm_90" in compiled.asm["ptx"]
            if kernel is kernels.image_gradient and channels >= 64:
                assert "add.v4.f32" in compiled.asm["ptx"]
            if kernel is kernels.forward:
                assert "fma." not in compiled.asm["ptx"]
                assert "div.full" not in compiled.asm["ptx"]
