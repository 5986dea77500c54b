// One source on its way through one or more programs. Only one thread has a job at a time.
#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "batch/source.h"
#include "run/patches.h"

namespace pixfeed::batch {

// What a job, or for the last two its batch, is waiting for.
enum class Need {
  nothing,
  engine,
  // The rest are Python's work.
  fetch,   // ask the dataset for the source
  load,    // turn the source into bytes or pixels
  decode,  // the native decoders have left these bytes
  apply,   // call an Apply step's function
  report,  // turn `error` into an exception
  follow,  // move the target as the image has moved
  output,  // allocate the batch
  finish,  // every row is settled
};

struct Form {
  Size size;
  int channels;
  Dtype dtype;
};

// One program's share of a job.
struct Result {
  Result(const plan::Program* compiled, std::string key) : program(compiled), cursor(std::move(key)) {}

  const plan::Program* program;
  plan::Cursor cursor;
  bool is_planned = false;
  std::optional<plan::Plan> plan;           // from when it is made until it has run
  std::optional<View> applied;              // what the last Apply gave, which stands in for the source
  Form form{};                              // of the last plan's result
  std::vector<plan::Move> moves;            // of all its plans
  std::optional<View> destination;          // its place in the batch
  std::optional<run::PatchLayout> patches;  // how that place is cut up, if it is
  // The interleaved pixels, where they are wanted by an Apply, do not fit the destination, or come before there is one.
  std::optional<View> own;
  Buffer memory;
};

struct Job {
  Source source;
  OpenSource open;
  Size source_size{};
  std::vector<Result> results;
  std::exception_ptr error;
  bool has_target = false;
  std::vector<plan::Box> boxes;  // the target's

  // Whether the result can be written to the destination. With `padded`, a smaller one can.
  static bool fits(const Form& form, const View& destination, bool padded);

  // Goes as far as it can without Python. `find_destinations` is called once every result's form is known, and says
  // whether they are set. With `borrowed`, the memory of the source and of Apply's results is gone after the call.
  Need advance(const Reading& reading, bool padded, bool borrowed, const std::function<bool()>& find_destinations);

 private:
  Need run(bool padded, bool borrowed, const std::function<bool()>& find_destinations);
};

}  // namespace pixfeed::batch
