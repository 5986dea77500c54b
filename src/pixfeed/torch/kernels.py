# mypy: ignore-errors
"""Triton kernels for crop-and-resize, with the arithmetic of csrc/kernels/crop_resize.

A program takes PIXELS samples of one box and STEPS runs of LANES channels. All tensors are dense. Launch them with
`enable_fp_fusion=False`: a fused multiply-add would move samples across the border of the image.
"""

import triton
import triton.language as tl

# Left alone, Triton would compile again whenever one of these became 1 or a multiple of 16.
kernel = triton.jit(do_not_specialize=["batch", "height", "width", "crop_height", "crop_width"])


@triton.jit
def _divide(a, b):
    # In float32 the plain operator is approximate.
    return a / b if a.dtype == tl.float64 else tl.div_rn(a, b)


@triton.jit
def _mix(start, end, fraction):
    return start + (end - start) * fraction


@triton.jit
def _taps(edges, i, pixels, samples, TORCH: tl.constexpr, TOLERANT: tl.constexpr, CLAMP: tl.constexpr,
          NEAREST: tl.constexpr, BOX_GRADIENT: tl.constexpr):  # fmt: skip
    """For samples `i` along one axis: the two pixels, the fraction between them, and whether it is in the image."""
    start, end = tl.load(edges), tl.load(edges + 2)
    real = start.dtype
    last = (pixels - 1).to(real)
    if TORCH:
        origin = start - 0.5
        step = _divide((end - 0.5) - origin, samples.to(real))
        x = origin + i.to(real) * step + 0.5 * step
        inside = (x >= -1) & (x <= pixels.to(real))
    else:
        gaps = tl.maximum(samples - 1, 1).to(real)
        step = (end - start) * _divide(last, gaps) if BOX_GRADIENT else _divide((end - start) * last, gaps)
        x = tl.where(samples > 1, start * last + i.to(real) * step, 0.5 * (start + end) * last)
        epsilon: tl.constexpr = 2.0**-52 if real == tl.float64 else 2.0**-23
        slack = last * (4 * epsilon if TOLERANT else 0.0)
        inside = (x >= -slack) & (x <= last + slack)
    if CLAMP:
        inside = i >= 0
    between = (x >= 0) & (x < last)
    floor = tl.where(between, x, 0).to(tl.int32)
    fraction = tl.where(between, x - floor.to(real), 0)
    low = tl.where(x >= last, pixels - 1, floor)
    if NEAREST:
        low += (fraction >= 0.5).to(tl.int32)
        high = low
        fraction = tl.zeros_like(fraction)
    else:
        high = low + (between if TORCH else fraction > 0).to(tl.int32)
    return low.to(tl.int64), high.to(tl.int64), fraction, inside


@triton.jit
def _place(boxes, indices, batch, crop_height, crop_width, CHANNELS: tl.constexpr, PIXELS: tl.constexpr,
           CHUNK: tl.constexpr):  # fmt: skip
    """This program's box, its image, whether both are sound, and its first sample and channel."""
    chunks: tl.constexpr = (CHANNELS + CHUNK - 1) // CHUNK
    tiles = (crop_height * crop_width + PIXELS - 1) // PIXELS
    program = tl.program_id(0)
    box = (program // chunks // tiles).to(tl.int64)
    image = tl.load(indices + box).to(tl.int64)
    for corner in tl.static_range(4):
        image = tl.where(tl.abs(tl.load(boxes + 4 * box + corner)) < float("inf"), image, -1)
    # Triton's interpreter cannot broadcast the result of comparing scalars.
    spread = tl.full((1, 1), image, tl.int64)
    sound = (spread >= 0) & (spread < batch)
    return box, image, sound, program // chunks % tiles * PIXELS, program % chunks * CHUNK


@triton.jit
def _offsets(item, pixel, channel, height, width, CHANNELS: tl.constexpr, PLANAR: tl.constexpr):
    area = height.to(tl.int64) * width
    return (item * CHANNELS + channel) * area + pixel if PLANAR else (item * area + pixel) * CHANNELS + channel


@triton.jit
def _load(images, image, pixel, channel, mask, height, width, CHANNELS: tl.constexpr, PLANAR: tl.constexpr):
    return tl.load(images + _offsets(image, pixel, channel, height, width, CHANNELS, PLANAR), mask, other=0)


@kernel
def forward(images, crops, fill: tl.float64, boxes, indices, batch, height, width, crop_height, crop_width,
            TORCH: tl.constexpr, TOLERANT: tl.constexpr, CLAMP: tl.constexpr, NEAREST: tl.constexpr,
            PLANAR: tl.constexpr, CHANNELS: tl.constexpr, PIXELS: tl.constexpr, LANES: tl.constexpr,
            STEPS: tl.constexpr):  # fmt: skip
    box, image, sound, start, first = _place(
        boxes, indices, batch, crop_height, crop_width, CHANNELS, PIXELS, LANES * STEPS
    )
    sample = start + tl.arange(0, PIXELS)[:, None]
    row, column = sample // crop_width, sample % crop_width
    y_edges, x_edges = boxes + 4 * box + TORCH, boxes + 4 * box + (1 - TORCH)
    top, bottom, v, row_inside = _taps(y_edges, row, height, crop_height, TORCH, TOLERANT, CLAMP, NEAREST, False)
    left, right, u, column_inside = _taps(x_edges, column, width, crop_width, TORCH, TOLERANT, CLAMP, NEAREST, False)
    inside = row_inside & column_inside & sound
    outside = tl.where(sound, tl.full((1, 1), fill, u.dtype), float("nan"))
    for step in tl.static_range(STEPS):
        channel = first + step * LANES + tl.arange(0, LANES)[None, :]
        wanted = (row < crop_height) & (channel < CHANNELS)
        mask = wanted & inside
        value = _load(images, image, top * width + left, channel, mask, height, width, CHANNELS, PLANAR).to(u.dtype)
        if not NEAREST:
            b = _load(images, image, top * width + right, channel, mask, height, width, CHANNELS, PLANAR).to(u.dtype)
            c = _load(images, image, bottom * width + left, channel, mask, height, width, CHANNELS, PLANAR).to(u.dtype)
            d = _load(images, image, bottom * width + right, channel, mask, height, width, CHANNELS, PLANAR).to(u.dtype)
            value = _mix(_mix(value, b, u), _mix(c, d, u), v)
        target = crops + _offsets(box, sample, channel, crop_height, crop_width, CHANNELS, PLANAR)
        tl.store(target, tl.where(inside, value, outside), wanted)


@kernel
def image_gradient(grad, sums, PLANAR_SUMS: tl.constexpr, boxes, indices, batch, height, width, crop_height, crop_width,
                   TORCH: tl.constexpr, TOLERANT: tl.constexpr, CLAMP: tl.constexpr, NEAREST: tl.constexpr,
                   PLANAR: tl.constexpr, CHANNELS: tl.constexpr, PIXELS: tl.constexpr, LANES: tl.constexpr,
                   STEPS: tl.constexpr):  # fmt: skip
    """Atomics cost by the cache sector, so a sample's left and right pixels go side by side into one instruction."""
    box, image, sound, start, first = _place(
        boxes, indices, batch, crop_height, crop_width, CHANNELS, PIXELS, LANES * STEPS
    )
    half = tl.arange(0, 2 * PIXELS)[:, None]
    sample, on_right = start + half // 2, half % 2 == 1
    row, column = sample // crop_width, sample % crop_width
    y_edges, x_edges = boxes + 4 * box + TORCH, boxes + 4 * box + (1 - TORCH)
    top, bottom, v, row_inside = _taps(y_edges, row, height, crop_height, TORCH, TOLERANT, CLAMP, NEAREST, False)
    left, right, u, column_inside = _taps(x_edges, column, width, crop_width, TORCH, TOLERANT, CLAMP, NEAREST, False)
    inside = row_inside & column_inside & sound & (row < crop_height) & ((half % 2 == 0) | (right != left))
    x, weight = tl.where(on_right, right, left), tl.where(on_right, u, 1 - u)
    for step in tl.static_range(STEPS):
        channel = first + step * LANES + tl.arange(0, LANES)[None, :]
        mask = inside & (channel < CHANNELS)
        share = _load(grad, box, sample, channel, mask, crop_height, crop_width, CHANNELS, PLANAR).to(u.dtype) * weight
        upper = sums + _offsets(image, top * width + x, channel, height, width, CHANNELS, PLANAR_SUMS)
        lower = sums + _offsets(image, bottom * width + x, channel, height, width, CHANNELS, PLANAR_SUMS)
        tl.atomic_add(upper, share * (1 - v), mask, sem="relaxed")
        tl.atomic_add(lower, share * v, mask & (bottom != top), sem="relaxed")


@triton.jit
def _store_edges(edges, slope, i, pixels, samples, TORCH: tl.constexpr):
    """Shares out each sample's slope between the two edges of its axis."""
    real = slope.dtype
    if TORCH:
        share = (i.to(real) + 0.5) / samples.to(real)
    else:
        share = tl.where(samples > 1, i.to(real) / tl.maximum(samples - 1, 1).to(real), 0.5)
        slope *= (pixels - 1).to(real)
    tl.store(edges, tl.sum(slope * (1 - share)))
    tl.store(edges + 2, tl.sum(slope * share))


@kernel
def box_gradient(grad, images, parts, boxes, indices, batch, height, width, crop_height, crop_width,
                 TORCH: tl.constexpr, TOLERANT: tl.constexpr, CLAMP: tl.constexpr, NEAREST: tl.constexpr,
                 PLANAR: tl.constexpr, CHANNELS: tl.constexpr, PIXELS: tl.constexpr, LANES: tl.constexpr,
                 STEPS: tl.constexpr):  # fmt: skip
    """Each program writes its own four numbers to `parts`, so their sum is the same on every run."""
    box, image, sound, start, first = _place(
        boxes, indices, batch, crop_height, crop_width, CHANNELS, PIXELS, LANES * STEPS
    )
    sample = start + tl.arange(0, PIXELS)[:, None]
    row, column = sample // crop_width, sample % crop_width
    y_edges, x_edges = boxes + 4 * box + TORCH, boxes + 4 * box + (1 - TORCH)
    top, bottom, v, row_inside = _taps(y_edges, row, height, crop_height, TORCH, TOLERANT, CLAMP, False, True)
    left, right, u, column_inside = _taps(x_edges, column, width, crop_width, TORCH, TOLERANT, CLAMP, False, True)
    inside = row_inside & column_inside & sound & (row < crop_height)
    across, down = tl.zeros((PIXELS, LANES), u.dtype), tl.zeros((PIXELS, LANES), u.dtype)
    for step in tl.static_range(STEPS):
        channel = first + step * LANES + tl.arange(0, LANES)[None, :]
        mask = inside & (channel < CHANNELS)
        upstream = _load(grad, box, sample, channel, mask, crop_height, crop_width, CHANNELS, PLANAR).to(u.dtype)
        a = _load(images, image, top * width + left, channel, mask, height, width, CHANNELS, PLANAR).to(u.dtype)
        b = _load(images, image, top * width + right, channel, mask, height, width, CHANNELS, PLANAR).to(u.dtype)
        c = _load(images, image, bottom * width + left, channel, mask, height, width, CHANNELS, PLANAR).to(u.dtype)
        d = _load(images, image, bottom * width + right, channel, mask, height, width, CHANNELS, PLANAR).to(u.dtype)
        across += upstream * _mix(b - a, d - c, v)
        down += upstream * _mix(c - a, d - b, u)
    edges = parts + 4 * tl.program_id(0).to(tl.int64)
    _store_edges(edges + TORCH, down, row, height, crop_height, TORCH)
    _store_edges(edges + (1 - TORCH), across, column, width, crop_width, TORCH)
