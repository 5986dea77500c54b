// What a picture starts from, and how its pixels reach a plan.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <variant>

#include "codecs/codec.h"
#include "base/image/buffer.h"
#include "plan/program.h"

namespace pixfeed::batch {

struct Foreign {};  // an object that only Python can read

struct FileRange {
  std::string path;                                                     // in the file system's encoding; UTF-8 on Windows
  int64_t offset = 0, size = -1;                                        // a size of -1 is the whole file
  std::optional<std::tuple<uint64_t, int64_t, int64_t>> identity = {};  // the inode, size and time that the file must have
};

// Upright, and in the pipeline's colours. A reduced decode is smaller than `size`.
struct Pixels {
  View view;
  Size size;
  int shrinkable = 0;        // as in plan::Input
  int exif_orientation = 1;  // of the file that it came from
};

using Source = std::variant<Foreign, FileRange, codec::Bytes, Pixels>;

// The pipeline's options for reading. A file that they rule out is left to Python, which says why.
struct Reading {
  int channels;  // 1 for grey, 3 for RGB
  bool orient;
  bool composites;       // alpha goes over a background
  bool applies_profile;  // an embedded colour profile is converted
  bool jpeg, png;        // whether the native decoders may be used
  int64_t max_pixels;
};

class OpenSource {
 public:
  // Reads a FileRange, which becomes Bytes. False for what only Python should try: a pipe, a very large file, or
  // one that fails. It touches no memory of Python's, so it may block for as long as it likes.
  bool read_file(Source& source);

  // Reads the header of Bytes. False where the file is left to Python.
  bool open(const Source& source, const Reading& reading);
  bool has_read_file() const { return bytes_ != nullptr; }
  const plan::Input& input() const { return input_; }
  int exif_orientation() const { return exif_orientation_; }  // whether or not it is applied
  const View& pixels() const { return pixels_; }              // without data, unless the whole image is in memory

  // `shared` says that other plans want the same pixels, so the image is decoded once and kept. Throws Declined.
  void execute(const plan::Plan& plan, const View& canvas, bool shared);

 private:
  std::unique_ptr<RowReader> reader(int reduce) const;

  std::unique_ptr<uint8_t[]> bytes_;
  std::unique_ptr<codec::File> file_;
  int orientation_ = 1, exif_orientation_ = 1;
  plan::Input input_{};
  Buffer decoded_;
  View pixels_{};
};

}  // namespace pixfeed::batch
