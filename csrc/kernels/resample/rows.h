// A stage runs as a chain of Rows. Each link pulls what it needs from the one before and keeps only a few rows, so
// the work stays in the cache and no intermediate image is built.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/resample/kernels.h"
#include "kernels/resample/row_reader.h"
#include "kernels/resample/stage.h"

namespace pixfeed::resample {

struct RowShape {
  int64_t count, width;
  RowFormat format;
};

class Rows {
 public:
  explicit Rows(const RowShape& row_shape) : shape(row_shape) {}
  virtual ~Rows() = default;

  // Called once, before any row: how many consecutive rows the next link uses at a time.
  virtual void keep(int64_t rows, int64_t most_pixels) = 0;

  // Row k. The pointer stays good while the furthest row asked for is less than `rows` beyond it.
  virtual const uint8_t* row(int64_t k) = 0;

  // The usual distance between rows that lie in an image, and so may not be in the cache. Otherwise 0.
  virtual ptrdiff_t stride_in_memory() const { return 0; }

  const RowShape shape;
};

using RowsPtr = std::unique_ptr<Rows>;

// The shape of rows held as padded planes, which the kernels may read and write a little past.
RowShape planar_shape(int64_t count, int64_t width, int channels, int sample_size);

// Rows that are computed in order, `band` at a time, into a ring.
class ComputedRows : public Rows {
 public:
  void keep(int64_t rows, int64_t most_pixels) final;
  const uint8_t* row(int64_t k) final;

 protected:
  // `input` may be null; `input_rows` is how many of its rows one band uses.
  ComputedRows(const RowShape& row_shape, RowsPtr&& input, int64_t input_rows, int band = 1)
      : Rows(row_shape), input_(std::move(input)), input_rows_(input_rows), band_(band) {}

  // Writes rows first .. first + band - 1; those past the last are never read.
  virtual void compute(int64_t first, uint8_t* const* out) = 0;

  const RowsPtr input_;

 private:
  const int64_t input_rows_;
  const int band_;
  int64_t capacity_ = 0, pitch_ = 0, computed_ = 0;
  int64_t next_slot_ = 0;  // `computed_` modulo the capacity, which a division would be slow to give
  std::vector<uint8_t> ring_;
  uint8_t* start_ = nullptr;
};

// Row k is columns [left, left + width) of source row ys[k]. The ys ascend.
RowsPtr memory_rows(const View& image, std::vector<int32_t> ys, int64_t left, int64_t width);
RowsPtr decoded_rows(RowReader& reader, int channels, std::vector<int32_t> ys, int64_t left, int64_t width);

// Pillow's treatment of alpha around a filter.
RowsPtr premultiplied(RowsPtr input);
RowsPtr unpremultiplied(RowsPtr input);

}  // namespace pixfeed::resample
