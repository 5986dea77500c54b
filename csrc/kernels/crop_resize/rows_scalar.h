// The plain row kernels, and the choice between them and their vector twins. float64 has only these.
#pragma once

#include <type_traits>

#include "kernels/crop_resize/kernels.h"

namespace pixfeed::crop_resize {
namespace scalar {

// Calls `body` with the channel count, as a constant for the common ones so that their loops unroll.
template <typename Body> void with_channels(ptrdiff_t channels, Body body) {
  if (channels == 1) return body(std::integral_constant<ptrdiff_t, 1>{});
  if (channels == 3) return body(std::integral_constant<ptrdiff_t, 3>{});
  body(channels);
}

template <typename Real> Real mix(Real from, Real to, Real fraction) { return from + (to - from) * fraction; }

// Calls visit(position in the crop's row, top left, top right, bottom left, bottom right, fraction across).
template <typename Pixel, typename Real, typename Visit>
void for_each_value(const RowPair<Pixel, Real>& rows, const Columns<Real>& columns, Visit visit) {
  with_channels(columns.channels, [=](auto channels) {
    for (ptrdiff_t i = 0; i < columns.count; ++i) {
      const ptrdiff_t left = columns.left[i], right = columns.right[i];
      const Real fraction = columns.fraction[i];
      for (ptrdiff_t c = 0; c < channels; ++c)
        visit(i * channels + c, Real(rows.top[left + c]), Real(rows.top[right + c]), Real(rows.bottom[left + c]),
              Real(rows.bottom[right + c]), fraction);
    }
  });
}

template <typename Pixel, typename Real> void blend(const RowPair<Pixel, Real>& rows, const Columns<Real>& columns, Real* out) {
  for_each_value(rows, columns, [out, v = rows.fraction](ptrdiff_t at, Real a, Real b, Real c, Real d, Real u) {
    out[at] = mix(mix(a, b, u), mix(c, d, u), v);
  });
}

template <typename Pixel, typename Real>
void slopes(const RowPair<Pixel, Real>& rows, const Columns<Real>& columns, Real* across, Real* down) {
  for_each_value(rows, columns, [=, v = rows.fraction](ptrdiff_t at, Real a, Real b, Real c, Real d, Real u) {
    across[at] = mix(b - a, d - c, v);
    down[at] = mix(c - a, d - b, u);
  });
}

// Nearest sampling. It copies, because a blend with weight zero would turn infinities into NaN.
template <typename Pixel, typename Real> void pick(const Pixel* row, const Columns<Real>& columns, Real* out) {
  with_channels(columns.channels, [=](auto channels) {
    for (ptrdiff_t i = 0; i < columns.count; ++i) {
      const Pixel* pixel = row + columns.left[i];
      for (ptrdiff_t c = 0; c < channels; ++c) out[i * channels + c] = Real(pixel[c]);
    }
  });
}

template <typename Real> void add_scaled(const Real* __restrict from, Real weight, ptrdiff_t count, Real* __restrict to) {
  for (ptrdiff_t i = 0; i < count; ++i) to[i] += from[i] * weight;
}

template <typename Real> void scatter(const Real* grad, Real weight, const Columns<Real>& columns, Real* row) {
  with_channels(columns.channels, [=](auto channels) {
    for (ptrdiff_t i = 0; i < columns.count; ++i) {
      const Real u = columns.fraction[i];
      add_scaled(grad + i * channels, weight * (1 - u), channels, row + columns.left[i]);
      if (columns.apart[i]) add_scaled(grad + i * channels, weight * u, channels, row + columns.right[i]);
    }
  });
}

template <typename Real>
void add_slopes(const Real* __restrict grad, const Real* __restrict across, const Real* __restrict down, Real share, ptrdiff_t count,
                const SlopeSums<Real>& sums) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    const Real downward = grad[i] * down[i];
    sums.across[i] += grad[i] * across[i];
    sums.down_start[i] += downward * (1 - share);
    sums.down_end[i] += downward * share;
  }
}

template <typename T> void transpose(const T* from, ptrdiff_t rows, ptrdiff_t columns, T* to) {
  for (ptrdiff_t column = 0; column < columns; ++column)
    for (ptrdiff_t row = 0; row < rows; ++row) to[column * rows + row] = from[row * columns + column];
}

}  // namespace scalar

// Picks the kernels for each pair of image rows: the vector ones, unless they could read past the last image.
template <typename Pixel, typename Real> class SourceReader {
 public:
  SourceReader(const Pixel* images_end, ptrdiff_t row_values)
      : end_(images_end), reach_(row_values + kOverread / ptrdiff_t(sizeof(Pixel))) {
    if constexpr (std::is_same_v<Pixel, uint8_t>) vector_ = active_kernels().bytes;
    if constexpr (std::is_same_v<Pixel, float>) vector_ = active_kernels().floats;
  }

  const SourceKernels<Pixel, Real>& kernels_for(const RowPair<Pixel, Real>& rows) const {
    return end_ - rows.bottom >= reach_ ? vector_ : plain_;
  }

 private:
  const Pixel* end_;
  ptrdiff_t reach_;
  SourceKernels<Pixel, Real> plain_{scalar::blend, scalar::blend, scalar::slopes}, vector_ = plain_;
};

template <typename Real> GradientKernels<Real> gradient_kernels() {
  if constexpr (std::is_same_v<Real, float>) {
    return active_kernels().gradients;
  } else {
    return {scalar::scatter, scalar::add_slopes};
  }
}

}  // namespace pixfeed::crop_resize
