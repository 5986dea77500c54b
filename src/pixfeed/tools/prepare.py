"""Many files through a pipeline into one .npy file, in constant memory."""

import contextlib
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.files import replacing, to_one_line
from pixfeed.errors import DecodeError
from pixfeed.pipeline.single import Pipeline
from pixfeed.tools.items import Item

_BATCH_BYTES = 2**23
_MOST_PER_BATCH = 64
_ONE_SIZE = "give --size, a --preset, or a --pipeline with a step of fixed size"


def list_path(output: str) -> str:
    """Where the list of which file is which row goes."""
    return output.removesuffix(".npy") + ".files.txt"


def named_batches(
    pipe: Pipeline,
    items: Iterable[Item],
    *,
    threads: int | None,
    seed: int | None,
    on_skip: Callable[[Exception], None] | None,
) -> Iterator[tuple[list[str], Array]]:
    """The batches that are not empty, each with its files. Without `on_skip`, a bad file is an error."""
    in_flight: deque[str] = deque()

    def remembered() -> Iterator[Any]:
        for item in items:
            in_flight.append(item.name)
            yield item.source

    shape, dtype = pipe._compiled.empty_batch_form()
    image_bytes = math.prod(shape[1:]) * dtype.itemsize or _BATCH_BYTES
    size = min(max(_BATCH_BYTES // image_bytes, 1), _MOST_PER_BATCH)
    stream = pipe.stream(
        remembered(), batch_size=size, on_error="skip" if on_skip else "raise", threads=threads, seed=seed
    )
    with contextlib.closing(stream):
        for number, batch in enumerate(stream):
            names = [in_flight.popleft() for _ in range(len(batch.indices) + len(batch.errors))]
            if on_skip:
                for _, error in batch.errors:
                    on_skip(error)
            if len(batch.indices):
                yield [names[index - number * size] for index in batch.indices], batch.images


def write_npy(batches: Iterable[tuple[list[str], Array]], output: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Write the array and its list of files, both whole or neither. Returns the array's shape and dtype."""
    first: tuple[str, Array] | None = None
    count = 0
    with replacing(list_path(output)) as listing, replacing(output) as array:
        for names, images in batches:
            if first is None:
                first = names[0], images[0]
                _write_header(array, 0, images[0])
            if (images.shape[1:], images.dtype) != (first[1].shape, first[1].dtype):
                both = (f"{name} gives {image.dtype} {image.shape}" for name, image in (first, (names[0], images[0])))
                raise ValueError(f"the images need one shape and dtype, but {' and '.join(both)}; {_ONE_SIZE}")
            array.write(images.data)
            listing.writelines(to_one_line(name).encode(errors="surrogateescape") + b"\n" for name in names)
            count += len(names)
        if first is None:
            raise DecodeError(output, "not written, because no input could be read")
        array.seek(0)
        _write_header(array, count, first[1])
        # A full disk must show before either file takes its place.
        listing.flush()
        os.fsync(listing.fileno())
    return (count, *first[1].shape), first[1].dtype


def _write_header(file: BinaryIO, count: int, image: Array) -> None:
    """NumPy leaves room in the header for the first axis to grow, so it can be rewritten in place."""
    header = {"descr": image.dtype.str, "fortran_order": False, "shape": (count, *image.shape)}
    np.lib.format.write_array_header_1_0(file, header)
