#include "bindings/host.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/image/samples.h"
#include "bindings/gil.h"
#include "bindings/image.h"

namespace nb = nanobind;

namespace pixfeed::bindings {
namespace {

using namespace batch;

constexpr int64_t kSmallArray = 3 << 15;  // copying so few values costs less than handing over the GIL

// Python's exception waits in its thread's state, as it would for a C function that returns null.
struct Raised {};

template <class... Arguments> nb::object call(nb::object function, Arguments&&... arguments) {
  const nb::object objects[] = {nb::none(), nb::cast(std::forward<Arguments>(arguments))...};
  PyObject* pointers[std::size(objects)];
  std::transform(std::begin(objects), std::end(objects), pointers, [](const nb::object& each) { return each.ptr(); });
  PyObject* result = safe_at_exit([&] { return PyObject_Vectorcall(function.ptr(), pointers + 1, sizeof...(arguments), nullptr); });
  if (!result) throw Raised{};
  return nb::steal(result);
}

nb::object as_python(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Raised&) {
  } catch (...) {
    // Only a bound function translates C++ exceptions.
    PyObject_CallNoArgs(nb::cpp_function([&] { std::rethrow_exception(error); }).ptr());
  }
  return nb::borrow(nb::python_error().value());
}

// From (rows, frames, height, width, channels).
Array array_of(nb::handle array, const Form& wanted, int64_t rows) {
  const auto shape = nb::cast<std::array<int64_t, 5>>(array.attr("shape")), steps = nb::cast<std::array<int64_t, 5>>(array.attr("strides"));
  const View first = image_view(nb::object(array[nb::make_tuple(0, 0)]), PyBUF_WRITABLE);
  if (shape[0] != rows || shape[1] != std::max<int64_t>(wanted.frames, 1)) throw std::logic_error("the array does not fit the batch");
  return {{first.size(), first.channels, first.dtype, wanted.frames}, first, ptrdiff_t(steps[0]), ptrdiff_t(steps[1])};
}

// From (boxes, mask).
Annotations annotations_of(nb::handle given, std::vector<nb::object>& held) {
  Annotations result;
  for (const auto& [x1, y1, x2, y2] : nb::cast<std::vector<std::array<double, 4>>>(given[0])) result.boxes.push_back({x1, y1, x2, y2});
  if (!given[1].is_none()) result.mask = image_view(held.emplace_back(given[1]));
  return result;
}

class PythonHost final : public Host {
 public:
  explicit PythonHost(std::weak_ptr<Objects> objects) : objects_(std::move(objects)) {}

  void in_one_turn(const std::function<void()>& calls) override {
    const WithGil locked;
    calls();
  }

  void read_batch() override {
    for_batch([&](Objects& objects) { call(method(objects, "read_batch")); });
  }

  void fetch(int64_t row, Sample& sample) override {
    with_objects([&](Objects& objects) {
      std::vector<nb::object>& borrowed = objects.borrowed[size_t(row)];
      const nb::object fetched = call(objects.fetch, row);
      const auto add = [&](size_t entry, nb::handle source) {  // false if only Python can read it
        const SourceReader& reader = objects.readers[entry];
        std::vector<nb::object>& held = reader.is_stable(source) ? objects.kept : borrowed;
        Input& input = sample.inputs.emplace_back();
        input.entry = entry, input.handle = source.ptr();
        input.source = reader.convert(held.emplace_back(nb::borrow(source)), held);
        return !std::holds_alternative<Foreign>(input.source);
      };
      if (objects.takes_bare_sources && add(0, fetched)) {
        if (borrowed.empty()) objects.sources[size_t(row)] = fetched;  // for its name
      } else {
        sample.inputs.clear(), borrowed.clear();
        const nb::object prepared = call(method(objects, "prepare"), row, fetched), entries = prepared[0];
        for (nb::handle role : prepared[2]) sample.roles.push_back({nb::cast<int>(role[0]), nb::cast<size_t>(role[1])});
        for (size_t entry = 0; entry < nb::len(entries); ++entry) {
          const nb::object given = entries[entry];
          const int64_t frames = PyList_Check(given.ptr()) ? int64_t(nb::len(given)) : 0;
          for (int64_t frame = 0; frame < std::max<int64_t>(frames, 1); ++frame) {
            const bool is_native = add(entry, frames ? nb::object(given[size_t(frame)]) : given);
            sample.inputs.back().frame = frame, sample.inputs.back().frames = sample.roles.empty() ? frames : 0;
            if (!is_native) load(row, sample, sample.inputs.back());
          }
        }
        if (!prepared[1].is_none()) sample.target = annotations_of(prepared[1], objects.kept);
      }
      sample.is_borrowed = !borrowed.empty() && !copy_small_arrays(sample, objects);
      if (!sample.is_borrowed) borrowed.clear();
    });
  }

  void load(int64_t row, Sample& sample, Input& input) override {
    with_objects([&](Objects& objects) {
      const auto* bytes = std::get_if<codec::Bytes>(&input.source);
      const nb::handle source(static_cast<PyObject*>(input.handle));  // None for a span of a shared buffer
      const bool python_lacks_bytes = bytes && (input.open.has_read_file() || source.is_none());
      const nb::object read = python_lacks_bytes ? nb::object(nb::bytes(bytes->data, bytes->size)) : nb::none();
      const nb::object loaded = call(method(objects, "load"), row, input.entry, input.frame, source, read, bytes != nullptr);
      std::vector<nb::object>& borrowed = objects.borrowed[size_t(row)];
      input.source = objects.readers[input.entry].convert(borrowed.emplace_back(loaded), borrowed);
      input.handle = loaded.ptr(), input.open = {};
      sample.is_borrowed = true;
    });
  }

  void run_step(int64_t row, Sample& sample, Output& output) override {
    with_objects([&](Objects& objects) {
      const View view = std::exchange(output.own, {}).value();
      const nb::capsule owner(new Buffer(std::move(output.memory)), [](void* memory) noexcept { delete static_cast<Buffer*>(memory); });
      const nb::ndarray<nb::numpy, uint8_t> pixels(view.data, {size_t(view.height * view.row_step)}, owner);
      const auto [number, seed] = *output.cursor.python_step;
      const nb::object result = call(method(objects, "run_step"), row, output.number, sample.inputs[output.input].frame, number, seed,
                                     pixels, form_tuple(output.form));
      std::vector<nb::object>& borrowed = objects.borrowed[size_t(row)];
      output.resumed = image_view(borrowed.emplace_back(result[0]));
      if (!result[1].is_none()) output.annotate(output.resumed->size(), annotations_of(result[1], borrowed));
      sample.is_borrowed = true;
    });
  }

  void release(int64_t row) override {
    with_objects([&](Objects& objects) { safe_at_exit([&] { return objects.borrowed[size_t(row)].clear(), true; }); });
  }

  void move_target(int64_t row) override {
    with_objects([&](Objects& objects) { call(method(objects, "move_target"), row); });
  }

  Verdict judge(int64_t row, std::exception_ptr error) override {
    Verdict answer = Verdict::fail;
    for_batch([&](Objects& objects) {
      const nb::object exception = as_python(error);
      answer = nb::cast<Verdict>(call(method(objects, "judge"), row, exception));
      release(row);
    });
    return answer;
  }

  std::vector<Array> allocate(int64_t rows, const std::vector<Form>& forms) override {
    std::vector<Array> arrays;
    for_batch([&](Objects& objects) {
      std::vector<FormTuple> tuples(forms.size());
      std::transform(forms.begin(), forms.end(), tuples.begin(), form_tuple);
      const nb::object made = call(method(objects, "allocate"), rows, tuples);
      for (size_t k = 0; k < forms.size(); ++k) arrays.push_back(array_of(objects.kept.emplace_back(made[k]), forms[k], rows));
    });
    return arrays;
  }

  void finish() override {
    for_batch([&](Objects& objects) { call(method(objects, "finish")); });
  }

 private:
  static nb::object method(const Objects& objects, const char* name) {
    if (!objects.handler) throw Cancelled{};
    return objects.handler.attr(name);
  }

  // False if the sample has another kind of source too, whose memory cannot be given back yet.
  static bool copy_small_arrays(Sample& sample, const Objects& objects) {
    for (const Input& input : sample.inputs) {
      const Pixels* pixels = std::get_if<Pixels>(&input.source);
      if (pixels ? pixels->view.height * pixels->view.width * pixels->view.channels > kSmallArray
                 : !std::holds_alternative<FileRange>(input.source) ||
                       !objects.readers[input.entry].is_stable(static_cast<PyObject*>(input.handle)))
        return false;
    }
    for (Input& input : sample.inputs)
      if (Pixels* pixels = std::get_if<Pixels>(&input.source)) pixels->view = copied(pixels->view, input.copy);
    return true;
  }

  static View copied(const View& view, Buffer& memory) {
    const View copy = memory.interleaved(view.size(), view.channels, view.dtype);
    if (view.row_step == copy.row_step && view.pixel_step == copy.pixel_step &&
        (view.channels == 1 || view.channel_step == copy.channel_step))
      std::memcpy(copy.data, view.data, size_t(copy.height * copy.row_step));
    else copy_samples(view, copy);
    return copy;
  }

  template <class Work> void with_objects(Work work) {
    const WithGil locked;
    const std::shared_ptr<Objects> objects = objects_.lock();
    if (!objects || !objects->handler) PyErr_Clear(), throw Cancelled{};
    try {
      work(*objects);
    } catch (nb::python_error& error) {
      error.restore();
      throw Raised{};
    }
  }

  // An error here ends the batch.
  template <class Work> void for_batch(Work work) {
    with_objects([&](Objects& objects) {
      try {
        return work(objects);
      } catch (const Cancelled&) {
      } catch (...) {
        objects.error = as_python(std::current_exception());
      }
      throw Cancelled{};
    });
  }

  const std::weak_ptr<Objects> objects_;
};

}  // namespace

std::unique_ptr<Host> make_host(std::weak_ptr<Objects> objects) { return std::make_unique<PythonHost>(std::move(objects)); }

}  // namespace pixfeed::bindings
