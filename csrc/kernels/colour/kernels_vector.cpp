// Rows are taken a whole register at a time, running on into their padding.
#include "kernels/colour/kernels.h"
#include "base/simd/bytes.h"

namespace pixfeed::colour::PIXFEED_ISA {
namespace {

using namespace simd;

template <class Function> PIXFEED_INLINE void change_pixels(const Planes image, Function function) {
  for (int64_t y = 0; y < image.height; ++y) {
    uint8_t *red = row_of(image, 0, y), *green = row_of(image, 1, y), *blue = row_of(image, 2, y);
    for (int64_t x = 0; x < image.width; x += kBytes) {
      Ints r = load_ints(red + x), g = load_ints(green + x), b = load_ints(blue + x);
      function(r, g, b);
      store(red + x, r), store(green + x, g), store(blue + x, b);
    }
  }
}

// 255 in the first `count` bytes, which must be at least one.
PIXFEED_INLINE Ints first_bytes(int64_t count) {
  uint8_t mask[kBytes] = {};
  std::memset(mask, 255, static_cast<size_t>(count));
  return load_ints(mask);
}

// Green's weight does not fit 16 bits, so half of it goes with red and half with blue.
PIXFEED_INLINE Widened lumas(Ints r, Ints g, Ints b, Luma weights = kPillowLuma) {
  const Widened red_green = widen_pairs(r, g), blue_green = widen_pairs(b, g);
  Widened result;
  for (int k = 0; k < 4; ++k) {
    const Ints sum = add(dot_halves(red_green.part[k], splat_halves(weights.red, weights.green / 2)),
                         dot_halves(blue_green.part[k], splat_halves(weights.blue, weights.green / 2)));
    result.part[k] = shift_right(add(sum, splat(0x8000)), 16);
  }
  return result;
}

PIXFEED_INLINE Ints blend(const Widened& base, Ints bytes, Floats factor) {
  Widened values = widen(bytes);
  for (int k = 0; k < 4; ++k) {
    const Floats distance = to_floats(sub(values.part[k], base.part[k]));
    values.part[k] = truncate(add(to_floats(base.part[k]), mul(factor, distance)));
  }
  return narrow(values);
}

void apply_table(const Planes& planes, int channel, const uint8_t* entries, const Planes& out) {
  const Planes image = planes;  // a copy, which the stores cannot alias
  const ByteTable table = byte_table(entries);
  for (int64_t y = 0; y < image.height; ++y) {
    uint8_t *row = row_of(image, channel, y), *result = row_of(out, channel, y);
    for (int64_t x = 0; x < image.width; x += kBytes) store(result + x, look_up(table, load_ints(row + x)));
  }
}

void grayscale(const Planes& image, Luma weights) {
  change_pixels(image, [=](Ints& r, Ints& g, Ints& b) { r = g = b = narrow(lumas(r, g, b, weights)); });
}

void saturate(const Planes& image, float factor) {
  change_pixels(image, [=](Ints& r, Ints& g, Ints& b) {
    const Widened grey = lumas(r, g, b);
    r = blend(grey, r, splat(factor)), g = blend(grey, g, splat(factor)), b = blend(grey, b, splat(factor));
  });
}

PIXFEED_INLINE Ints at_least(Ints a, Ints b) { return equal_bytes(max_bytes(a, b), a); }

PIXFEED_INLINE void to_hsv(Ints& r, Ints& g, Ints& b, const ByteTable& errors) {
  const Ints most = max_bytes(r, max_bytes(g, b)), least = min_bytes(r, min_bytes(g, b));
  const Ints red_leads = equal_bytes(r, most), green_leads = equal_bytes(g, most);
  // The hue is the leading channel's, moved towards the greater of the other two.
  const Ints next = select_bytes(red_leads, g, select_bytes(green_leads, b, r));
  const Ints last = select_bytes(red_leads, b, select_bytes(green_leads, r, g));
  const Ints forwards = at_least(next, last);
  const Ints start = select_bytes(red_leads, bit_xor(forwards, splat(-1)), select_bytes(green_leads, splat_byte(85), splat_byte(170)));

  // Dividing by at least 1 gives a grey pixel a hue and a saturation that change nothing.
  const Ints chroma = sub_bytes(most, least), one = splat_byte(1);
  const Widened lean = widen(sub_bytes(max_bytes(next, last), least)), range = widen(chroma), value = widen(max_bytes(most, one));
  const Widened divisor = widen(max_bytes(chroma, one));
  Widened floors, ceilings, saturations;
  for (int k = 0; k < 4; ++k) {
    const Floats move = div(mul(to_floats(lean.part[k]), splat(42.5f)), to_floats(divisor.part[k]));
    floors.part[k] = truncate(move);
    ceilings.part[k] = truncate(add(move, splat(0.999f)));  // a fraction is at least 1/510
    saturations.part[k] = truncate(div(mul(to_floats(range.part[k]), splat(255.0f)), to_floats(value.part[k])));
  }
  const Ints floor = narrow(floors), ceiling = narrow(ceilings);
  const Ints hue = select_bytes(forwards, add_bytes(start, floor), sub_bytes(start, ceiling));
  r = sub_bytes(hue, bit_and(equal_bytes(floor, ceiling), look_up(errors, hue)));
  g = narrow(saturations);
  b = most;
}

PIXFEED_INLINE void to_rgb(Ints& h, Ints& s, Ints& v) {
  const Ints past_green = at_least(h, splat_byte(85)), past_blue = at_least(h, splat_byte(170));
  const Ints within = sub_bytes(h, add_bytes(bit_and(past_green, splat_byte(85)), bit_and(past_blue, splat_byte(85))));
  const Ints slope = sub_bytes(add_bytes(within, within), splat_byte(85));  // signed
  const Widened steepness = widen(min_bytes(slope, sub_bytes(splat(0), slope))), saturation = widen(s), value = widen(v);
  Widened to_least, to_middle;
  for (int k = 0; k < 4; ++k) {
    const Floats depth = to_floats(dot_halves(saturation.part[k], value.part[k]));
    to_least.part[k] = round_to_even(mul(depth, splat(1.0f / 255)));
    to_middle.part[k] = round_to_even(mul(mul(depth, to_floats(steepness.part[k])), splat(1.0f / (255 * 85))));
  }
  const Ints least = sub_bytes(v, narrow(to_least)), middle = sub_bytes(v, narrow(to_middle));
  const Ints first = select_bytes(slope, v, middle), second = select_bytes(slope, middle, v);
  h = select_bytes(past_blue, second, select_bytes(past_green, least, first));
  s = select_bytes(past_blue, least, select_bytes(past_green, first, second));
  v = select_bytes(past_blue, first, select_bytes(past_green, second, least));
}

void shift_hue(const Planes& image, int shift, const uint8_t* error_entries) {
  const ByteTable errors = byte_table(error_entries);
  for (int64_t y = 0; y < image.height; ++y) {
    // Two short loops, because the CPU cannot overlap the divisions of one long one.
    const Planes row = {row_of(image, 0, y), 1, image.width, 3, image.row_step, image.plane_step};
    change_pixels(row, [&](Ints& r, Ints& g, Ints& b) { to_hsv(r, g, b, errors); });
    change_pixels(row, [=](Ints& h, Ints& s, Ints& v) { to_rgb(h = add_bytes(h, splat_byte(shift)), s, v); });
  }
}

void sharpen(const uint8_t* in, ptrdiff_t row_step, int64_t count, float factor, uint8_t* out) {
  const Ints zero = splat(0), thirteenth = splat_halves(5042, 5042);
  for (int64_t x = 0; x < count; x += kBytes) {
    const Ints middle = load_ints(in + x);
    // Sums of 16-bit halves, which are too small to carry into each other.
    Ints low = add(shift_left(zip_low8(middle, zero), 2), splat_halves(6, 6));
    Ints high = add(shift_left(zip_high8(middle, zero), 2), splat_halves(6, 6));
    for (int dy = -1; dy <= 1; ++dy)
      for (int dx = -1; dx <= 1; ++dx) {
        const Ints bytes = load_ints(in + dy * row_step + x + dx);
        low = add(low, zip_low8(bytes, zero)), high = add(high, zip_high8(bytes, zero));
      }
    low = mul_high_halves(low, thirteenth), high = mul_high_halves(high, thirteenth);
    const Widened smooth = {{zip_low16(low, zero), zip_high16(low, zero), zip_low16(high, zero), zip_high16(high, zero)}};
    store(out + x, blend(smooth, middle, splat(factor)));
  }
}

int64_t sum_grey(const Planes& image) {
  constexpr int64_t kRun = 1 << 20;  // pixels whose sum fits 32 bits
  const Ints in_last = first_bytes((image.width - 1) % kBytes + 1);
  const ptrdiff_t plane_step = image.channels == 3 ? image.plane_step : 0;  // the luma of a grey is that grey
  int64_t total = 0;
  for (int64_t y = 0; y < image.height; ++y)
    for (int64_t start = 0; start < image.width; start += kRun) {
      const uint8_t* row = row_of(image, 0, y);
      Ints sums = splat(0);
      for (int64_t x = start; x < image.width && x < start + kRun; x += kBytes) {
        const Ints keep = x + kBytes < image.width ? splat(-1) : in_last;
        const auto plane = [&](int c) { return bit_and(load_ints(row + c * plane_step + x), keep); };
        for (const Ints& part : lumas(plane(0), plane(1), plane(2)).part) sums = add(sums, part);
      }
      int32_t lanes[kLanes], sum = 0;
      store(lanes, sums);
      for (int32_t lane : lanes) sum += lane;
      total += sum;
    }
  return total;
}

Extremes extremes(const Planes& image, int channel) {
  const Ints in_last = first_bytes((image.width - 1) % kBytes + 1), first = splat_byte(*row_of(image, channel, 0));
  Ints least = first, most = first;
  for (int64_t y = 0; y < image.height; ++y)
    for (int64_t x = 0; x < image.width; x += kBytes) {
      Ints bytes = load_ints(row_of(image, channel, y) + x);
      if (x + kBytes >= image.width) bytes = select_bytes(in_last, bytes, first);
      least = min_bytes(least, bytes), most = max_bytes(most, bytes);
    }
  uint8_t both[2 * kBytes];
  store(both, least), store(both + kBytes, most);
  return scalar::kKernels.extremes({both, 1, 2 * kBytes, 1, 0, 0}, 0);
}

}  // namespace

const Kernels kKernels = {apply_table, grayscale, saturate, shift_hue, sharpen, sum_grey, extremes};

}  // namespace pixfeed::colour::PIXFEED_ISA
