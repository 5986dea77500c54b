// RandomResizedCrop, a flip and normalising, from a path to a row of the batch in one call without the GIL.
// It repeats what pipeline/random_steps.py and ops/plan.py do for those steps; tests/data/test_shortcut.py holds the
// two equal. Whatever is out of the ordinary it declines, and Python then does the sample or names the fault.

#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <memory>

#include "bindings/module.h"
#include "jpeg/decoder.h"
#include "resample/stage.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using namespace resample;

constexpr uintmax_t kLargestFile = 1 << 24;

jpeg::Bytes bytes_of(const nb::bytes& bytes) {
  return {bytes.size() ? static_cast<const uint8_t*>(bytes.data()) : nullptr, bytes.size()};
}

// The first block of a sample's random stream: little-endian words, used from the last to the first.
struct Draws {
  jpeg::Bytes block;

  uint64_t word() {
    if (block.size < 8) throw Declined{};
    uint64_t value = 0;
    for (int i = 0; i < 8; ++i) value = value << 8 | block.data[--block.size];
    return value;
  }
  double uniform(double low = 0, double high = 1) { return low + (high - low) * double(word() >> 11) * 0x1p-53; }
  // word * count >> 64, for a count under 2**32.
  int64_t below(int64_t count) {
    const uint64_t value = word(), factor = uint64_t(count);
    return int64_t(((value >> 32) * factor + ((value & UINT32_MAX) * factor >> 32)) >> 32);
  }
};

struct Buffer : Py_buffer {
  Buffer(nb::handle array, int flags) {
    if (PyObject_GetBuffer(array.ptr(), this, PyBUF_C_CONTIGUOUS | flags) != 0) throw nb::python_error();
    if (ndim != 3) {
      PyBuffer_Release(this);
      throw nb::value_error("expected an array of three dimensions");
    }
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(this); }

  View view(bool planar = false, bool backwards = false) const {
    const int y = planar ? 1 : 0, x = y + 1, c = planar ? 0 : 2;
    uint8_t* first = static_cast<uint8_t*>(buf) + (backwards ? (shape[c] - 1) * strides[c] : 0);
    const ptrdiff_t channel_step = backwards ? -strides[c] : strides[c];
    return {first, shape[y], shape[x], int(shape[c]), int(itemsize), strides[y], strides[x], channel_step};
  }
};

struct TrainingCrop {
  using Bounds = std::tuple<double, double>;
  Bounds scale, ratio;
  double flip;
  Method method;
  bool tall_goes_vertical_first;  // Pillow 13's rule
  nb::bytes table, formulas;
  bool planar, backwards, orient;
  int64_t most_pixels;

  Stage plan(int64_t height, int64_t width, Draws draws, const View& canvas) const {
    const size_t channels = size_t(canvas.channels);
    if (height * width > most_pixels || std::max(height, width) > INT32_MAX) throw Declined{};
    if (table.size() && table.size() != 256 * channels * size_t(canvas.sample_size)) throw Declined{};
    if (formulas.size() && formulas.size() != channels * sizeof(Formula)) throw Declined{};
    double tall, wide;
    do {  // the draws run out before the ten attempts do
      const double area = double(height * width) * draws.uniform(std::get<0>(scale), std::get<1>(scale));
      const double shape = std::get<0>(ratio) * std::pow(std::get<1>(ratio) / std::get<0>(ratio), draws.uniform());
      tall = std::nearbyint(std::sqrt(area / shape));
      wide = std::nearbyint(std::sqrt(area * shape));
    } while (!(0 < tall && tall <= double(height) && 0 < wide && wide <= double(width)));
    const int64_t rows = int64_t(tall), columns = int64_t(wide);
    if (rows == canvas.height && columns == canvas.width) throw Declined{};  // a copy, not a resize

    Stage stage;
    stage.source_top = draws.below(height - rows + 1);
    stage.source_left = draws.below(width - columns + 1);
    stage.mirror = flip > 0 && draws.uniform() < flip;
    stage.vertical = {rows, 0, tall, canvas.height, 0, canvas.height};
    stage.horizontal = {columns, 0, wide, canvas.width, 0, canvas.width};
    stage.method = method;
    stage.method.vertical_first =
        tall_goes_vertical_first && rows - canvas.height > std::max<int64_t>(0, 2 * (columns - canvas.width));
    stage.table = bytes_of(table).data;
    stage.formulas = reinterpret_cast<const Formula*>(bytes_of(formulas).data);
    stage.most_pixels = most_pixels;
    return stage;
  }

  void decode(jpeg::Bytes file, Draws draws, const View& canvas) const {
    const auto header = jpeg::available() ? jpeg::parse_header(file) : std::nullopt;
    if (!header || !header->orientation || header->channels > canvas.channels) throw Declined{};
    const int orientation = orient ? header->orientation : 1, height = header->height, width = header->width;
    const Stage stage = orientation > 4 ? plan(width, height, draws, canvas) : plan(height, width, draws, canvas);
    const auto reader = jpeg::make_reader(*header, 1);
    run(stage, {*reader, height, width, header->channels, orientation}, canvas);
  }

  template <class Body>
  bool attempt(const nb::bytes& draws, nb::handle row, Body body) const {
    const Buffer out(row, PyBUF_WRITABLE);
    nb::gil_scoped_release unlocked;
    try {
      body(Draws{bytes_of(draws)}, out.view(planar, backwards));
      return true;
    } catch (const Declined&) {
    } catch (const std::exception&) {
    }
    return false;
  }

  bool from_path(nb::handle source, const nb::bytes& draws, nb::handle row) const {
    PyObject* encoded = nullptr;
    if (!PyUnicode_FSConverter(source.ptr(), &encoded)) {
      PyErr_Clear();
      return false;
    }
    const auto name = nb::steal<nb::bytes>(encoded);
    return attempt(draws, row, [&](Draws own, const View& canvas) {
      const auto path = std::filesystem::u8path(name.c_str());
      const uintmax_t size = std::filesystem::file_size(path);  // throws for a pipe, which must not be read twice
      if (size > kLargestFile) throw Declined{};
      const std::unique_ptr<char[]> data(new char[size + 1]);
      std::ifstream file(path, std::ios::binary);
      if (uintmax_t(file.read(data.get(), std::streamsize(size + 1)).gcount()) != size) throw Declined{};
      decode({reinterpret_cast<const uint8_t*>(data.get()), size_t(size)}, own, canvas);
    });
  }

  bool from_bytes(const nb::bytes& file, const nb::bytes& draws, nb::handle row) const {
    return attempt(draws, row, [&](Draws own, const View& canvas) { decode(bytes_of(file), own, canvas); });
  }

  bool from_pixels(nb::handle pixels, const nb::bytes& draws, nb::handle row) const {
    const Buffer in(pixels, 0);
    const View source = in.view();
    return source.sample_size == 1 && attempt(draws, row, [&](Draws own, const View& canvas) {
      run(plan(source.height, source.width, own, canvas), source, canvas);
    });
  }
};

}  // namespace

void register_training_crop(nb::module_& module) {
  using Bounds = TrainingCrop::Bounds;
  nb::class_<TrainingCrop>(module, "TrainingCrop", "Each method returns False where it leaves the sample to Python.")
      .def(nb::init<Bounds, Bounds, double, Method, bool, nb::bytes, nb::bytes, bool, bool, bool, int64_t>(), "scale"_a,
           "ratio"_a, "flip"_a, "method"_a, "tall_goes_vertical_first"_a, "table"_a, "formulas"_a, "planar"_a,
           "backwards"_a, "orient"_a, "most_pixels"_a)
      .def("from_path", &TrainingCrop::from_path, "path"_a, "draws"_a, "row"_a)
      .def("from_bytes", &TrainingCrop::from_bytes, "data"_a, "draws"_a, "row"_a)
      .def("from_pixels", &TrainingCrop::from_pixels, "pixels"_a, "draws"_a, "row"_a);
}

}  // namespace pixfeed::bindings
