// Everything that a batch asks of Python.
#pragma once

#include <exception>
#include <functional>

#include "batch/sample.h"

namespace pixfeed::batch {

// One of a batch's arrays.
struct Array {
  Form form;   // of a row
  View first;  // the first row's first frame
  ptrdiff_t row_step, frame_step;

  View place(int64_t row, int64_t frame) const {
    View view = first;
    view.data += row * row_step + frame * frame_step;
    return view;
  }
};

// Ends a thread's work on a batch that nobody waits for any more.
struct Cancelled {};

// What becomes of a row that had an error. It is tried again where the host has other pictures to combine with its own.
enum class Verdict { fail, skip, retry };

// Any call may block for as long as it likes, or throw. A call with a row is made by the thread that has that row.
class Host {
 public:
  virtual ~Host() = default;

  // Makes several of the calls below for the price of one: beside a busy thread, each wait for the GIL takes 5 ms.
  virtual void in_one_turn(const std::function<void()>& calls) = 0;

  // Comes once, before any `fetch`, for a dataset that reads all its samples together.
  virtual void read_batch() = 0;
  // Gives the sample its inputs, and any target.
  virtual void fetch(int64_t row, Sample& sample) = 0;
  // Replaces a source that the core cannot read: a file by its bytes, and bytes by pixels.
  virtual void load(int64_t row, Sample& sample, Input& input) = 0;
  // Runs the Python step that the output has reached on its own pixels, and sets `resumed`.
  virtual void run_step(int64_t row, Sample& sample, Output& output) = 0;
  // The sample no longer points into what the calls above lent it.
  virtual void release(int64_t row) = 0;
  // Moves the target as the picture has moved.
  virtual void move_target(int64_t row) = 0;
  // Takes note of a row's error, and says how the batch goes on.
  virtual Verdict judge(int64_t row, std::exception_ptr error) = 0;

  // An array for each form. Its size may have been rounded up.
  virtual std::vector<Array> allocate(int64_t rows, const std::vector<Form>& forms) = 0;
  // For a batch that asked for it: every row is settled.
  virtual void finish() = 0;
};

}  // namespace pixfeed::batch
