#include "codecs/codec.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

#include "batch/source.h"
#include "bindings/gil.h"
#include "bindings/module.h"
#include "codecs/jpeg/damage.h"
#include "codecs/png/writer/writer.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using codec::Form;
using Pixels = nb::ndarray<nb::ndim<3>, nb::c_contig, nb::device::cpu>;
using BytePixels = nb::ndarray<const uint8_t, nb::ndim<3>, nb::device::cpu>;

codec::Bytes bytes_of(const nb::bytes& data) { return {static_cast<const uint8_t*>(data.data()), data.size()}; }

// It never changes, so threads may share it.
struct CodecFile {
  nb::bytes data;
  std::unique_ptr<codec::File> file;  // points into data
};

std::unique_ptr<CodecFile> open_codec(nb::bytes data) {
  auto file = codec::open(bytes_of(data));
  if (file && !codec::is_enabled(file->header.container)) return nullptr;
  return file ? std::make_unique<CodecFile>(CodecFile{std::move(data), std::move(file)}) : nullptr;
}

std::tuple<size_t, size_t, size_t> shape(const CodecFile& opened, Form form, int reduce) {
  const codec::Header& header = opened.file->header;
  if (reduce != 1 && !(header.reducible && (reduce == 2 || reduce == 4 || reduce == 8)))
    throw nb::value_error("reduce must be 1, or for a reducible file 2, 4 or 8");
  const auto reduced = [reduce](int64_t side) { return size_t((side + reduce - 1) / reduce); };
  return {reduced(header.height), reduced(header.width), codec::pixel_bytes(header, form)};
}

bool decode_into(const CodecFile& opened, Pixels out, Form form, int reduce, const codec::Background& background) {
  if (std::tuple{out.shape(0), out.shape(1), out.shape(2) * out.itemsize()} != shape(opened, form, reduce))
    throw nb::value_error("out must have the shape of the reduced image");
  const WithoutGil unlocked;
  try {
    opened.file->decode(form, reduce, background, static_cast<uint8_t*>(out.data()));
    return true;
  } catch (const Declined&) {
    return false;
  }
}

// Writes the listed channels of each pixel, where -1 is opaque alpha. A background is for RGBA, and is put behind it first.
void arrange(BytePixels source, const std::vector<int>& channels, const codec::Background& background, Pixels out) {
  const size_t height = source.shape(0), width = source.shape(1), step = source.shape(2);
  const bool is_packed = (width == 1 || source.stride(1) == int64_t(step)) && (step == 1 || source.stride(2) == 1);
  const bool are_there = std::all_of(channels.begin(), channels.end(), [step](int channel) { return channel < int(step); });
  if (!is_packed || !are_there || step - 1 >= 4 || channels.size() - 1 >= 4 || (background && step != 4) || out.shape(0) != height ||
      out.shape(1) != width || out.shape(2) != channels.size())
    throw nb::value_error("source must have packed rows of up to four channels, and out must fit it");
  interleaved::Arrangement arrangement{int(step), int(channels.size()), {}};
  for (size_t c = 0; c < channels.size(); ++c) arrangement.picks[c] = channels[c] < 0 ? arrangement.kOpaque : uint8_t(channels[c]);
  const WithoutGil unlocked;
  const interleaved::Kernels& kernels = interleaved::active_kernels();
  std::vector<uint8_t> composited;
  for (size_t y = 0; y < height; ++y) {
    const uint8_t* row = source.data() + int64_t(y) * source.stride(0);
    if (background) {
      composited.assign(row, row + 4 * width);
      kernels.composite(composited.data(), width, background->data());
      row = composited.data();
    }
    kernels.to_pixels(arrangement, row, width, static_cast<uint8_t*>(out.data()) + y * width * channels.size());
  }
}

using Palette = nb::ndarray<const uint8_t, nb::shape<256, 4>, nb::c_contig, nb::device::cpu>;

// Writes each index's entry, or only its colour where `out` has three channels.
void look_up(nb::ndarray<const uint8_t, nb::c_contig, nb::device::cpu> indices, Palette palette, Pixels out) {
  const size_t count = indices.size(), step = out.shape(2);
  if (!count || step < 3 || step > 4 || out.nbytes() != count * step) throw nb::value_error("out must be RGB or RGBA for each index");
  const WithoutGil unlocked;
  const uint8_t *index = indices.data(), *entries = palette.data();
  uint8_t* pixels = static_cast<uint8_t*>(out.data());
  for (size_t i = 0; i + 1 < count; ++i) std::memcpy(pixels + i * step, entries + 4 * index[i], 4);  // may spill into the next pixel
  std::memcpy(pixels + (count - 1) * step, entries + 4 * index[count - 1], step);
}

void make_reading(batch::Reading* self, int channels, bool orient, const codec::Background& background, bool applies_profile,
                  const std::vector<std::string>& containers, int64_t max_pixels) {
  unsigned allowed = 0;
  for (size_t i = 0; i < codec::kContainerNames.size(); ++i)
    if (std::count(containers.begin(), containers.end(), codec::kContainerNames[i])) allowed |= 1u << i;
  new (self) batch::Reading{channels, orient, background, applies_profile, allowed, max_pixels};
}

jpeg::Damage find_jpeg_damage(const std::vector<std::tuple<nb::bytes, nb::bytes, int64_t>>& listed) {
  std::vector<jpeg::StoredScan> scans;
  for (const auto& [lead, coded, units] : listed) scans.push_back({bytes_of(lead), bytes_of(coded), units});
  const WithoutGil unlocked;
  return jpeg::find_damage(scans);
}

using ByteRows = nb::ndarray<const uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

png::RowShape shape_of(const ByteRows& rows, size_t step) {
  if (step - 1 >= 8 || !rows.size()) throw nb::value_error("step must be 1 to 8, and rows not empty");
  return {rows.shape(1), step};
}

void filter_png_rows(ByteRows rows, size_t step, nb::ndarray<uint8_t, nb::c_contig, nb::device::cpu> out) {
  const png::RowShape row = shape_of(rows, step);
  if (out.size() != rows.size() + rows.shape(0)) throw nb::value_error("out must have one more byte for each row");
  const WithoutGil unlocked;
  png::filter_rows(rows.data(), rows.shape(0), row, out.data());
}

nb::bytes png_pixel_chunks(ByteRows rows, size_t step) {
  const auto chunks = [&, row = shape_of(rows, step)] {
    const WithoutGil unlocked;
    return png::pixel_chunks(rows.data(), rows.shape(0), row);
  }();
  return nb::bytes(chunks->data(), chunks->size());
}

template <auto Member> auto field(const CodecFile& opened) { return opened.file->header.*Member; }

}  // namespace

void register_codec(nb::module_& module) {
  using codec::Header;
  nb::enum_<Form>(module, "Form")
      .value("grey", Form::grey)
      .value("rgb", Form::rgb)
      .value("bgr", Form::bgr)
      .value("rgba", Form::rgba)
      .value("samples", Form::samples)
      .value("indices", Form::indices);
  nb::class_<CodecFile>(module, "CodecFile")
      .def_prop_ro("container", [](const CodecFile& opened) { return codec::kContainerNames[int(opened.file->header.container)]; })
      .def_prop_ro("height", &field<&Header::height>)
      .def_prop_ro("width", &field<&Header::width>)
      .def_prop_ro("channels", &field<&Header::channels>)
      .def_prop_ro("orientation", &field<&Header::orientation>)
      .def_prop_ro("reducible", &field<&Header::reducible>)
      .def_prop_ro("transparent", &field<&Header::transparent>)
      .def_prop_ro("deep", &field<&Header::deep>)
      .def_prop_ro("has_profile", &field<&Header::has_profile>)
      .def("shape", &shape, "form"_a, "reduce"_a, "Height, width, and the bytes in a pixel.")
      .def("decode_into", &decode_into, "out"_a.noconvert(), "form"_a, "reduce"_a, "background"_a.none());
  nb::class_<batch::Reading>(module, "Reading", "The options of reading, as far as the native decoders follow them.")
      .def("__init__", &make_reading, nb::kw_only(), "channels"_a, "orient"_a, "background"_a.none(), "applies_profile"_a, "containers"_a,
           "max_pixels"_a);
  module.def("open_codec", &open_codec, "data"_a, nb::sig("def open_codec(data: bytes) -> CodecFile | None"));
  module.def("arrange", &arrange, "source"_a.noconvert(), "channels"_a, "background"_a.none(), "out"_a.noconvert());
  module.def("look_up", &look_up, "indices"_a.noconvert(), "palette"_a.noconvert(), "out"_a.noconvert());
  nb::enum_<jpeg::Damage>(module, "JpegDamage")
      .value("none", jpeg::Damage::none)
      .value("cut_short", jpeg::Damage::cut_short)
      .value("bad_table", jpeg::Damage::bad_table)
      .value("bad_code", jpeg::Damage::bad_code)
      .value("bad_restart", jpeg::Damage::bad_restart)
      .value("zeroed", jpeg::Damage::zeroed)
      .value("left_over", jpeg::Damage::left_over);
  module.def("find_jpeg_damage", &find_jpeg_damage, "scans"_a);
  module.def("filter_png_rows", &filter_png_rows, "rows"_a.noconvert(), "step"_a, "out"_a.noconvert());
  module.def("png_pixel_chunks", &png_pixel_chunks, "rows"_a.noconvert(), "step"_a);
  module.attr("FLAT_LEVELS") = codec::kFlatLevels;
}

}  // namespace pixfeed::bindings
