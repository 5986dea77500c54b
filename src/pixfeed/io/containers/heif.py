"""HEIF, through pillow-heif or the older pi-heif, which are never registered with Pillow.

A HEIF file's crop, rotation and mirroring are part of its image, not hints, so the decoder always applies them.
"""

import struct
from importlib.util import find_spec
from typing import BinaryIO

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.containers.heif_boxes import BoxedImage
from pixfeed.io.failures import codec, refusal


class HeifImage(BoxedImage):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        for kind, body in self.properties.items():
            if kind == b"clap":
                width, width_unit, height, height_unit = struct.unpack_from(">4I", body)
                self.width = min(self.width, int(width / width_unit + 0.5))
                self.height = min(self.height, int(height / height_unit + 0.5))
            elif kind == b"irot" and body[0] & 1:
                self.height, self.width = self.width, self.height

    def samples(self) -> Array:
        has_only_older = not find_spec("pillow_heif") and find_spec("pi_heif")
        with codec("pi_heif" if has_only_older else "pillow_heif", "HEIF") as heif:
            self.check_is_whole()
            try:
                file = heif.open_heif(self.data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
                return self.as_described(np.array(file[file.primary_index]))
            except RuntimeError as error:  # its word for any other error of libheif
                raise refusal("the HEIF data", error) from None
