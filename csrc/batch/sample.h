// One sample: its pictures, and what is made of them. Only one thread has a sample at a time.
//
// Views are several outputs of one input. Aligned pictures and a clip's frames are one output for each of several inputs.
// A mosaic or a blend is one output of all the inputs.
#pragma once

#include <optional>

#include "batch/source.h"
#include "run/patches.h"

namespace pixfeed::batch {

// One of the named pictures, or clips, that each sample of a batch has. Most batches have a single entry.
struct Entry {
  Reading reading;
  std::string name = {};
  int64_t scale = 0;  // if not 0, its sides must be this many times those of the first entry
  bool states_orient = false;
};

// How each sample fills its row of one of the batch's arrays.
struct Column {
  const plan::Program* program;
  size_t entry = 0;
  int view = 0;  // of the key
  // Where `program` leaves normalising to a device: the whole program, for deep sources, and the part left out.
  const plan::Program *whole = nullptr, *rest = nullptr;
};

struct Form {
  Size size;
  int channels;
  Dtype dtype;
  int64_t frames = 0;  // 0 for a picture that is no clip

  bool operator==(const Form& o) const { return size == o.size && channels == o.channels && dtype == o.dtype && frames == o.frames; }
  // Whether it can be written to a place of that form. With `padded`, a smaller size can.
  bool fits(const Form& place, bool padded) const;
};

struct Input {
  Source source;
  size_t entry = 0;
  int64_t frame = 0, frames = 0;  // its place in a clip or a mosaic, and the clip's length
  void* handle = nullptr;         // by which the host knows the source
  Buffer copy;                    // of a small array whose owner may reuse it
  OpenSource open;
  bool is_open = false;
  Size size{};  // these two are kept after it is closed
  int orientation = 1;
};

// What steps may draw from, in the coordinates of the picture that they are given.
struct Annotations {
  std::vector<plan::Box> boxes;
  std::optional<View> mask;
};

struct Output {
  Output(const Column& kind, size_t column_number, size_t input_number, plan::Key key)
      : column(kind), number(column_number), input(input_number), cursor(std::move(key)) {}

  Column column;
  size_t number, input;
  plan::Cursor cursor;
  std::optional<plan::Plan> plan;           // from when it is made until it has run
  std::optional<View> resumed;              // what the last Python step gave, which stands in for the input
  Form form{};                              // of the last plan's result
  std::vector<plan::Move> moves;            // of all its plans
  std::optional<View> destination;          // its place in the batch
  std::optional<run::PatchLayout> patches;  // how that place is cut up, if it is
  // The interleaved pixels, where they go to a Python step, do not fit the destination, or come before there is one.
  std::optional<View> own;
  Buffer memory;

  void annotate(Size picture, const Annotations& annotations);
  // Moves the pixels to another place, whose rest is set to zero.
  void move_to(const View& place);
};

// Thrown where a native decoder leaves this input to the host.
struct DeclinedInput {
  size_t input;
};

// What one input is to a mosaic or a blend.
struct Role {
  int layer;         // as in plan::Picture
  size_t box_count;  // the target has each input's boxes in turn
};

struct Sample {
  plan::Key key;
  std::vector<Input> inputs;    // by entry, and then by frame. Empty until the sample is fetched
  std::vector<Output> outputs;  // by column, and then by frame
  std::optional<Annotations> target;
  std::vector<Role> roles;   // one for each input, if they are combined
  bool is_borrowed = false;  // it points into memory that the host wants back soon, so it must not wait for a destination
  bool has_run = false;

  bool has_own_pixels() const;  // in any output
  // Gives it an output for each column and frame.
  void add_outputs(const std::vector<Column>& columns);
  // Once every input is open.
  void check_sizes(const std::vector<Entry>& entries) const;
  // Plans up to the next Python step, or to the end.
  void plan(Output& output);
  // Runs the plan, into the destination if `direct`, and otherwise into the output's own memory.
  void execute(Output& output, bool direct);
  // For an input that has been given another source.
  void restart(size_t input);
  // Frees the decoders and the files' bytes.
  void close();
  // Makes it as it was before it was fetched.
  void clear();

 private:
  std::vector<plan::Picture> pictures() const;
};

}  // namespace pixfeed::batch
