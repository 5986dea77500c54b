"""Which part of a photo a tensor shows, to a fraction of a pixel, whatever its filter, colours and statistics.

Small copies are compared first, over the usual framings; Gauss-Newton steps then refine the best at growing sizes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from pixfeed._util.checks import Array

_COARSE = 24
_FINER = (24, 64, 160)
_BILINEAR = Image.Resampling.BILINEAR


class Sighting(NamedTuple):
    likeness: float  # the share of the tensor's variance that the photo explains
    window: Array  # [[x1, y1], [x2, y2]]: the whole tensor in the photo's pixels; padding lies outside the photo


class Photo:
    """uint8 RGB pixels, from which small copies of any fractional window are cheap."""

    def __init__(self, pixels: Array) -> None:
        self.size = np.array(pixels.shape[1::-1], float)
        self._halvings = [Image.fromarray(np.ascontiguousarray(pixels))]
        self._samples: dict[tuple[bytes, tuple[int, int]], Image.Image] = {}

    def is_flat(self) -> bool:
        return self._halvings[0].getcolors(1) is not None

    def sample(self, window: Array, size: tuple[int, int]) -> Array:
        key = window.tobytes(), size
        if key not in self._samples:
            self._samples[key] = self._resized(window, size)
        return np.asarray(self._samples[key], float)

    def _resized(self, window: Array, size: tuple[int, int]) -> Image.Image:
        level = int(np.log2(max(1, ((window[1] - window[0]) / size).min() / 2)))
        while len(self._halvings) <= level:
            self._halvings.append(self._halvings[-1].reduce(2))
        x1, y1, x2, y2 = window.clip(0, self.size).ravel() / 2**level
        return self._halvings[level].resize(size, _BILINEAR, (x1, y1, x2, y2))


class Locator:
    """Looks for (height, width, channels) values in photos."""

    def __init__(self, values: Array) -> None:
        self._size = np.array(values.shape[1::-1], float)
        self._content = _inside_flat_border(values)
        planes = values.transpose(2, 0, 1)
        self._planes = [Image.fromarray(np.float32((p - p.mean()) / (p.std() or 1)).copy()) for p in planes]
        self._samples: dict[tuple[float, ...], Array] = {}

    def glance(self, photo: Photo) -> float:
        """The likeness under the best of the usual framings, unrefined."""
        return max(self._compare(photo, window, _COARSE)[0] for window in self._usual_windows(photo))

    def locate(self, photo: Photo) -> Sighting:
        """The best of the usual framings, refined."""
        return self._refine_best(photo, list(self._usual_windows(photo)))

    def locate_anywhere(self, photo: Photo) -> Sighting:
        """The best crop of any place and shape, refined. This is slower."""
        return self._refine_best(photo, self._sliding_windows(photo))

    def _refine_best(self, photo: Photo, windows: list[Array]) -> Sighting:
        windows = sorted(windows, key=lambda window: -self._compare(photo, window, _COARSE)[0])[:4]
        sightings = [Sighting(0.0, window) for window in windows]
        for side in _FINER:
            sightings = [self._refine(photo, sighting.window, side) for sighting in sightings]
            sightings = sorted(sightings, key=lambda sighting: -sighting.likeness)[: (len(sightings) + 1) // 2]
        return sightings[0]

    def _usual_windows(self, photo: Photo) -> Iterator[Array]:
        centred = np.array([[-0.5], [0.5]])
        ratios = photo.size / self._size
        for zoom in 0.97 ** np.arange(32):
            for extent in photo.size, self._size * ratios.min():
                yield photo.size / 2 + centred * extent * zoom
        for extent in self._size * ratios.max(), self._size * ratios.min(), self._size:
            yield photo.size / 2 + centred * extent
            yield (centred + 0.5) * extent
        yield self._window_with_content_at(np.array([(0, 0), photo.size]))

    def _sliding_windows(self, photo: Photo) -> list[Array]:
        """For each shape of crop, the place where it correlates best with the content."""
        content = self._sample(self._content, (_COARSE, _COARSE)).mean(2)
        content = content - content.mean()
        whole = np.array([(0, 0), photo.size])
        content_width, content_height = self._content[1] - self._content[0]
        found = []
        for height in photo.size[1] * 0.92 ** np.arange(21):
            for width in photo.size[0] * 0.92 ** np.arange(21):
                distortion = np.log(width / height * content_height / content_width)
                if abs(distortion) < 0.4 or min(width / photo.size[0], height / photo.size[1]) > 0.6:
                    columns, rows = np.rint(photo.size / (width, height) * _COARSE).astype(int).tolist()
                    score, corner = _best_place(photo.sample(whole, (columns, rows)).mean(2), content)
                    found.append((score, (corner + np.array([[0], [_COARSE]])) * photo.size / (columns, rows)))
        found.sort(key=lambda each: -each[0])
        return [self._window_with_content_at(box) for _, box in found[:12]] or [whole]

    def _window_with_content_at(self, box: Array) -> Array:
        pitch = (box[1] - box[0]) / (self._content[1] - self._content[0])
        return np.asarray(box[0] + (np.array([(0, 0), self._size]) - self._content[0]) * pitch)

    def _sample(self, box: Array, size: tuple[int, int]) -> Array:
        x1, y1, x2, y2 = box.ravel().tolist()
        key = x1, y1, x2, y2, *size
        if key not in self._samples:
            self._samples[key] = np.dstack(
                [np.asarray(plane.resize(size, _BILINEAR, key[:4])) for plane in self._planes]
            )
        return self._samples[key]

    def _refine(self, photo: Photo, window: Array, side: int) -> Sighting:
        best = Sighting(-1.0, window)
        for _ in range(8):
            likeness, better = self._compare(photo, window, side, step=True)
            if likeness <= best.likeness:
                break
            best, gained, window = Sighting(likeness, window), likeness - best.likeness, better
            if gained < 0.01 * (1 - likeness):
                break
        return best

    def _compare(self, photo: Photo, window: Array, side: int, *, step: bool = False) -> tuple[float, Array]:
        """The likeness where the photo and the content overlap and, if `step`, a window that should do better."""
        pitch = (window[1] - window[0]) / self._size
        if not (pitch > 0).all():
            return 0.0, window
        photo_in_tensor = (np.array([(0, 0), photo.size]) - window[0]) / pitch
        box = np.array([np.ceil(photo_in_tensor[0] - 1e-6), np.floor(photo_in_tensor[1] + 1e-6)]).clip(*self._content)
        extent = box[1] - box[0]
        if extent.min() < 2 or extent.prod() < 0.2 * (self._content[1] - self._content[0]).prod():
            return 0.0, window
        # Shrinking only a little would add moiré that the photo's copy lacks.
        columns, rows = np.where(extent < 1.5 * side, extent, side).astype(int).tolist()
        wanted = self._sample(box, (columns, rows)).reshape(rows * columns, -1)
        seen = photo.sample(window[0] + box * pitch, (columns, rows)).reshape(-1, 3)
        wanted, seen = wanted - wanted.mean(0), seen - seen.mean(0)
        # Any mix of the photo's channels may make each of the tensor's.
        predicted = seen @ _least_squares(seen, wanted)
        likeness = float(np.square(predicted).sum() / (np.square(wanted).sum() or 1))
        if not step:
            return likeness, window

        down, across = np.gradient(predicted.reshape(rows, columns, -1), axis=(0, 1))
        y, x = np.ogrid[0.5:rows, 0.5:columns]
        y, x = y[..., None] / rows, x[..., None] / columns
        slopes = np.stack([across * (1 - x), down * (1 - y), across * x, down * y], -1).reshape(-1, 4)
        moves = _least_squares(slopes, (wanted - predicted).ravel()).reshape(2, 2).clip(-1.5, 1.5)
        first, last = window[0] + (box + moves * extent / (columns, rows)) * pitch
        return likeness, first + (np.array([(0, 0), self._size]) - box[0]) * (last - first) / extent


def _least_squares(inputs: Array, outputs: Array) -> Array:
    return np.asarray(np.linalg.lstsq(inputs.T @ inputs, inputs.T @ outputs, rcond=1e-9)[0])


def _inside_flat_border(values: Array) -> Array:
    """[[x1, y1], [x2, y2]] without the outer rows and columns of one colour, which may be padding."""
    spans = []
    for lines in values.transpose(1, 0, 2), values:
        first = (lines != lines[0, 0]).any((1, 2)).argmax()
        last = len(lines) - (lines != lines[-1, -1]).any((1, 2))[::-1].argmax()
        spans.append((first, last) if last - first >= 4 else (0, len(lines)))
    return np.array(spans, float).T


def _best_place(scene: Array, patch: Array) -> tuple[float, Array]:
    """The highest normalised cross-correlation with a patch of zero mean, and its (x, y)."""
    rows, columns = patch.shape
    shape = tuple(-(-side // 16) * 16 for side in scene.shape)  # sizes with small factors transform faster
    spectrum = np.fft.rfft2(scene, shape) * np.fft.rfft2(patch, shape).conj()
    products = np.fft.irfft2(spectrum, shape)[: scene.shape[0] - rows + 1, : scene.shape[1] - columns + 1]
    table = np.pad(np.stack([scene, scene * scene]).cumsum(1).cumsum(2), ((0, 0), (1, 0), (1, 0)))
    sums, squares = (
        table[:, rows:, columns:]
        - table[:, :-rows, columns:]
        - table[:, rows:, :-columns]
        + table[:, :-rows, :-columns]
    )
    scores = products / np.sqrt(np.maximum(squares - sums * sums / patch.size, patch.size))
    y, x = np.unravel_index(scores.argmax(), scores.shape)
    return float(scores[y, x]), np.array([x, y])
