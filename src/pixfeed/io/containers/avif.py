"""AVIF, through the libavif in Pillow, which gives 8 bits. imagecodecs gives 10 and 12."""

from typing import BinaryIO

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.containers.heif_boxes import BoxedImage
from pixfeed.io.containers.pillow_internals import first_avif_frame
from pixfeed.io.failures import codec

# By quarter turns anticlockwise; then mirrored top to bottom, left to right, or not at all.
_ORIENTATIONS = ((4, 2, 1), (5, 7, 8), (2, 4, 3), (7, 5, 6))


class AvifImage(BoxedImage):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        turns, mirror = self.properties.get(b"irot", b"\0"), self.properties.get(b"imir")
        self.orientation = _ORIENTATIONS[turns[0] & 3][mirror[0] & 1 if mirror else 2]

    def samples(self) -> Array:
        if self.depth == 8:
            return self.colours(True)
        with codec("imagecodecs", f"{self.depth}-bit AVIF at its full depth") as imagecodecs:
            self.check_is_whole()
            return self.as_described(imagecodecs.avif_decode(self.data, index=0, numthreads=1))

    def colours(self, alpha: bool, reduce: int = 1) -> Array:
        try:
            frame = first_avif_frame(self.data, self.height, self.width)
        except (SyntaxError, ValueError):
            self.check_is_whole()
            raise
        return self.as_described(np.frombuffer(frame, np.uint8).reshape(self.height, self.width, -1))
