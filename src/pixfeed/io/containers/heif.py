"""HEIF, through pi-heif, which is never registered with Pillow.

A HEIF file's crop, rotation and mirroring are part of its image, not hints, so the decoder always applies them.
"""

import struct
from typing import BinaryIO

import numpy as np

from pixfeed._checks import Array
from pixfeed.io.containers.heif_boxes import BoxedImage
from pixfeed.io.failures import codec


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
        with codec("pi_heif", "HEIF") as pi_heif:
            self.check_is_whole()
            file = pi_heif.open_heif(self.data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
            return self.as_described(np.array(file[file.primary_index]))
