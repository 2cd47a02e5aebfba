"""From a camera's 16-bit values to the bytes that networks take. No message says which values a sensor uses."""

import math

import cv2
import numpy as np

from hmp_ros.vision.arrays import Floats, Image

_SAMPLES_A_SIDE = 160
_SETTLING_S = 2.0
_TOP_HALF_LIFE_S = 60.0  # a dark scene is no sign of fewer bits, but a camera may have been set to fewer
_UNSTAMPED_STEP_S = 1 / 30
# The full scale for each brightest value, both in bits. A picture that fills half of 8, 10, 12, 14 or 16 bits is taken
# to have those. In between, the scale rises evenly, with no jump.
_TOP_BITS, _SCALE_BITS = range(8, 16), (8, 10, 10, 12, 12, 14, 14, 16)
# A thermal picture has no black. Its band is stretched as its darkest part rises through these shares of its bulk.
_THERMAL_SHARES = (0.7, 0.8)
_BAND_BYTES = (24, 216)  # what is colder or hotter than the band shares the rest
_LEAST_BAND = 64  # so that a blank wall's noise is not stretched to full contrast
_VALUES = np.arange(1 << 16)


class Levels:
    """One camera's scale. It follows the scene gradually, so that the picture does not flicker."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._stamp = self._top_bits = self._last_bits = self._stretch = 0.0
        self._band: Floats = np.zeros(2)

    def to_bytes(self, pixels: Image, stamp: float, is_mosaic: bool = False) -> Image:
        """`pixels` are uint16, grey, in colour or a Bayer mosaic. `stamp` is in seconds."""
        step_s = stamp - self._stamp if stamp > self._stamp else _UNSTAMPED_STEP_S
        if pixels.shape != self._shape:
            step_s = math.inf
        self._shape, self._stamp = pixels.shape, stamp
        values = _scene_values(pixels, is_mosaic)
        is_grey = pixels.ndim == 2 and not is_mosaic
        full_scale = self._follow_top(values, step_s)
        if is_grey:
            self._follow_band(values, step_s)
        if not is_grey or self._stretch < 0.01:
            return cv2.convertScaleAbs(pixels, alpha=256 / full_scale, beta=-0.499)  # rounds down, as a shift does
        low, high = self._band
        knots = np.array([-1, low, high, max(full_scale, high + 1)])
        knot_bytes = self._stretch * np.array([0, *_BAND_BYTES, 255]) + (1 - self._stretch) * knots * 256 / full_scale
        table: Image = np.interp(_VALUES, knots, knot_bytes).clip(0, 255).astype(np.uint8)
        return table.take(pixels)

    def _follow_top(self, values: Image, step_s: float) -> float:
        """Returns the value that is white."""
        top_bits, bulk_bits = (math.log2(max(value, 1)) for value in (int(values[-1]), _quantile(values, 0.9)))
        lasting_bits = top_bits if step_s == math.inf else min(top_bits, self._last_bits)  # not a flash or a bad frame
        kept_bits = max(self._top_bits - step_s / _TOP_HALF_LIFE_S, min(bulk_bits, lasting_bits))
        self._top_bits, self._last_bits = kept_bits + _settled(step_s) * max(lasting_bits - kept_bits, 0), top_bits
        return float(2 ** np.interp(max(self._top_bits, bulk_bits), _TOP_BITS, _SCALE_BITS))

    def _follow_band(self, values: Image, step_s: float) -> None:
        darkest, bulk_low, bulk_high = (_quantile(values, share) for share in (0.02, 0.4, 0.75))
        if darkest == bulk_high:  # a simulated backdrop has no detail to bring out
            darkest, bulk_low, bulk_high = float(values[0]), float(values[0]), float(values[-1])
        # People differ a little from the bulk. A stove or the sky differs much, and must not take their contrast.
        reach = max(4 * (bulk_high - bulk_low), 0.05 * bulk_high)
        near = values[(values >= bulk_low - reach) & (values <= bulk_high + reach)]
        low, high = _quantile(near, 0.001), _quantile(near, 0.999)
        margin = max(_LEAST_BAND - (high - low), 0) / 2
        band = np.array([max(low - margin, 0), high + margin])
        stretch = float(np.interp(darkest / bulk_high, _THERMAL_SHARES, (0, 1))) if bulk_high > darkest else 0.0
        kept_low, kept_high = self._band
        still_fits = kept_low <= _quantile(near, 0.1) and bulk_high <= kept_high < kept_low + 4 * np.ptp(band)
        share = _settled(step_s) if still_fits else 1.0  # a recalibration moves all values at once
        self._band += share * (band - self._band)
        self._stretch += share * (stretch - self._stretch)


def _scene_values(pixels: Image, is_mosaic: bool) -> Image:
    """A sorted sample, without stuck pixels and lines, and without the zeros that rectification leaves."""
    stride = max(max(pixels.shape[:2]) // _SAMPLES_A_SIDE, 1)
    sample = pixels[::stride, ::stride, :3] if pixels.ndim == 3 else pixels[::stride, ::stride]  # without alpha
    if is_mosaic and min(pixels.shape) > 1:  # each colour by itself
        stride += stride % 2
        cells = np.lib.stride_tricks.sliding_window_view(pixels, (2, 2))[::stride, ::stride]
        sample = cells.reshape(*cells.shape[:2], 4)
    sample = cv2.medianBlur(np.ascontiguousarray(sample), 3)
    if min(sample.shape[:2]) > 2:
        sample = sample[1:-1, 1:-1]  # the median keeps a line along the edge
    return np.sort(sample[sample > 0] if sample.any() else sample.ravel(), kind="stable")


def _quantile(ordered: Image, share: float) -> float:
    return float(ordered[int(share * len(ordered))])


def _settled(step_s: float) -> float:
    return 1 - math.exp(-step_s / _SETTLING_S)
