// What a picture starts from, and how its pixels reach a plan.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <variant>

#include "codecs/codec.h"
#include "base/image/buffer.h"
#include "kernels/yuv/frame.h"
#include "plan/program.h"

namespace pixfeed::batch {

struct Foreign {};  // an object that only Python can read

struct FileRange {
  std::string path;                                                              // in the file system's encoding; UTF-8 on Windows
  int64_t offset = 0, size = -1;                                                 // a size of -1 is the whole file
  std::optional<std::tuple<uint64_t, int64_t, int64_t, int64_t>> identity = {};  // the inode, size and times that the file must have
};

// Upright, and in the pipeline's colours. A reduced decode is smaller than `size`.
struct Pixels {
  View view;
  Size size;
  int shrinkable = 0;        // as in plan::Input
  int exif_orientation = 1;  // of the file that it came from
};

using Frame = std::shared_ptr<const yuv::Frame>;  // held apart, since it would double the size of every Source

using Source = std::variant<Foreign, FileRange, codec::Bytes, Pixels, Frame>;

// The pipeline's options for reading. A file that they rule out is left to Python, which says why.
struct Reading {
  int channels;  // 1 for grey, 3 for RGB
  bool orient;
  codec::Background background;
  bool applies_profile;  // an embedded colour profile is converted
  unsigned containers;   // a bit for each codec::Container whose native decoder may be used
  int64_t max_pixels;

  bool takes(const codec::Header& header) const;

  // Without the decoders that the environment turns off. Call it with the GIL held.
  Reading as_switched() const;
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
  Frame frame_;  // in place of a file
  int orientation_ = 1, exif_orientation_ = 1;
  codec::Background background_;
  plan::Input input_{};
  Buffer decoded_;
  View pixels_{};
};

}  // namespace pixfeed::batch
