#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#ifndef _WIN32
#include <unistd.h>
#endif

#include <utility>

#include "batch/pool.h"
#include "bindings/gil.h"
#include "bindings/image.h"
#include "bindings/module.h"
#include "bindings/moves.h"
#include "bindings/patches.h"
#include "bindings/sources.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using namespace batch;
using Pair = std::pair<int64_t, int64_t>;
using FormTuple = std::tuple<Pair, int, Dtype>;
using Programs = std::vector<nb::typed<nb::object, plan::Program>>;
using Arrays = std::vector<nb::object>;

// Long enough to cost nothing, and short enough for Ctrl-C.
constexpr std::chrono::milliseconds kPatience{200};

long process_id() {
#ifdef _WIN32
  return 0;
#else
  return getpid();
#endif
}

// After a fork, the pool's lock may be held by a thread that no longer exists. The child never touches it again.
class BoundPool {
 public:
  ~BoundPool() {
    if (is_inherited()) static_cast<void>(pool_.release());
  }

  bool is_inherited() const { return process_id() != process_; }

  Pool& get() const {
    if (is_inherited()) throw std::runtime_error("this iterator was started before a fork and its threads are gone; start a new one");
    return *pool_;
  }

 private:
  std::unique_ptr<Pool> pool_ = std::make_unique<Pool>();
  const long process_ = process_id();
};

FormTuple form_tuple(const Form& form) { return {{form.size.height, form.size.width}, form.channels, form.dtype}; }

std::optional<nb::bytes> bytes_read(const Job& job) {
  const auto* bytes = std::get_if<codec::Bytes>(&job.source);
  return bytes && job.open.has_read_file() ? std::optional(nb::bytes(bytes->data, bytes->size)) : std::nullopt;
}

// Holds the Python objects that the batch points into. A method with a row is for the thread that has that row's task.
class BoundBatch {
 public:
  // Row r's key is `key` followed by `numbers[r]`.
  BoundBatch(BoundPool& pool, const SourceReader& reader, const Programs& programs, const nb::list& sources, const std::string& key,
             const std::optional<std::vector<int64_t>>& numbers, Batch::Layout layout, bool finish)
      : pool_(pool), reader_(reader) {
    std::vector<Job> jobs(sources.size());
    const std::vector<const plan::Program*> compiled = hold(programs);
    for (size_t row = 0; row < jobs.size(); ++row) {
      jobs[row].source = reader.convert(sources[row], held_);
      assign(jobs[row], compiled, numbers ? key + std::to_string(numbers->at(row)) : key);
    }
    batch_ = std::make_shared<Batch>(std::move(jobs), reader.reading(), layout, finish);
  }

  ~BoundBatch() {
    if (pool_.is_inherited()) new std::shared_ptr<Batch>(batch_);  // a job may be half changed, so it is leaked
    else pool_.get().cancel(*batch_);
  }

  void start(int64_t id) {
    batch_->id = id;
    pool_.get().submit(batch_);
  }

  const Batch& get() const { return *batch_; }

  bool wait() {
    Pool& pool = pool_.get();
    if (is_done()) return true;  // giving up the GIL beside a busy thread costs milliseconds
    const WithoutGil released;
    return pool.wait(*batch_, kPatience);
  }

  bool is_done() {
    return pool_.get().locked([&] { return batch_->is_done() || batch_->cancelled; });
  }

  std::pair<int64_t, bool> outcome() {
    return pool_.get().locked([&] { return std::pair{batch_->last_row(), batch_->is_whole()}; });
  }

  void set_programs(int64_t row, const Programs& programs, const std::optional<Arrays>& destinations) {
    Job& job = at(row);
    if (programs.empty() || programs.size() != (destinations ? destinations->size() : job.results.size()))
      throw std::logic_error("each program needs a destination");
    assign(job, hold(programs), std::string(job.results.front().cursor.shared_draws.key()));
    for (size_t k = 0; destinations && k < destinations->size(); ++k) {
      held_.push_back((*destinations)[k]);
      Result& result = job.results[k];
      result.patches = patch_layout(held_.back());
      result.destination = result.patches ? result.patches->picture() : image_view(held_.back(), PyBUF_WRITABLE);
    }
  }

  void set_outputs(const Arrays& arrays, bool guess) {
    std::vector<Output> outputs;
    for (const nb::object& array : arrays) {
      const std::optional<ArrayView> found = array_view(array, PyBUF_WRITABLE);
      if (!found || found->rank != 4 || size_t(found->count) != batch_->jobs.size())
        throw std::logic_error("an output must be (rows, height, width, channels)");
      outputs.push_back({found->view, found->step});
      held_.push_back(array);
    }
    update([&] { batch_->set_outputs(std::move(outputs), guess); });
  }

  std::vector<FormTuple> wanted_forms() {
    std::vector<FormTuple> forms;
    for (const Form& form : pool_.get().locked([&] { return batch_->wanted_forms(); })) forms.push_back(form_tuple(form));
    return forms;
  }

  std::optional<int64_t> take_another(Need need) {
    return pool_.get().locked([&] { return batch_->cancelled ? std::nullopt : batch_->take_another(need); });
  }

  void set_target(int64_t row, const std::vector<std::array<double, 4>>& boxes) {
    Job& job = at(row);
    job.has_target = true;
    job.boxes.clear();
    for (const auto& [x1, y1, x2, y2] : boxes) job.boxes.push_back({x1, y1, x2, y2});
  }

  void set_followed(int64_t row) {
    update([&] { batch_->put(row, Need::nothing); });
  }

  bool give(int64_t row, nb::handle source, bool now) {
    Job& job = at(row);
    std::vector<nb::object> borrowed;
    job.source = reader_.convert(source, now ? borrowed : held_);
    if (first_need(job.source) != Need::engine) return false;
    job.open = {};
    if (now) return run(row);
    update([&] { batch_->put(row, Need::engine); });
    return true;
  }

  std::optional<nb::bytes> file_bytes(int64_t row) { return bytes_read(at(row)); }

  // For each result: None, or the number of the Apply that it has reached and the seed for its generator.
  std::vector<std::optional<std::pair<int, uint64_t>>> applies(int64_t row) {
    std::vector<std::optional<std::pair<int, uint64_t>>> found;
    for (const Result& result : at(row).results) {
      const plan::Cursor& cursor = result.cursor;
      found.push_back(cursor.at_apply ? std::optional(std::pair{cursor.apply_number, cursor.apply_seed}) : std::nullopt);
    }
    return found;
  }

  void resume(int64_t row, const std::vector<std::optional<nb::object>>& applied) {
    for (size_t k = 0; k < applied.size(); ++k) {
      Result& result = at(row).results.at(k);
      if (result.cursor.at_apply) result.applied = image_view(applied[k].value()), result.is_planned = false;
    }
    run(row);
  }

  nb::ndarray<nb::numpy, uint8_t> take_pixels(int64_t row, size_t k) {
    Result& result = at(row).results.at(k);
    const View view = std::exchange(result.own, {}).value();
    const nb::capsule owner(new Buffer(std::move(result.memory)), [](void* memory) noexcept { delete static_cast<Buffer*>(memory); });
    return nb::ndarray<nb::numpy, uint8_t>(view.data, {size_t(view.height * view.row_step)}, owner);
  }

  bool has_pixels(int64_t row, size_t k) { return at(row).results.at(k).own.has_value(); }
  FormTuple form(int64_t row, size_t k) { return form_tuple(at(row).results.at(k).form); }
  Pair source_size(int64_t row) { return {at(row).source_size.height, at(row).source_size.width}; }
  MoveList moves(int64_t row, size_t k) { return as_list(at(row).results.at(k).moves); }
  void raise_error(int64_t row) { std::rethrow_exception(std::exchange(at(row).error, {})); }

  void fail(int64_t row, bool fatal) {
    // Ctrl-C is fatal, and may come just after the row was handed to another thread.
    if (!fatal) at(row).open = {};
    update([&] { batch_->fail(row, fatal); });
  }

  void set_finished() {
    update([&] { batch_->set_finished(); });
  }

  void cancel() {
    Pool& pool = pool_.get();
    const WithoutGil released;
    pool.cancel(*batch_);
  }

 private:
  Job& at(int64_t row) { return batch_->jobs.at(size_t(row)); }

  template <class Change> void update(Change change) { pool_.get().update(*batch_, change); }

  bool run(int64_t row) {
    Pool& pool = pool_.get();
    const WithoutGil released;
    return pool.run_now(*batch_, row);
  }

  std::vector<const plan::Program*> hold(const Programs& programs) {
    std::vector<const plan::Program*> compiled;
    for (const nb::object& program : programs) {
      compiled.push_back(nb::cast<const plan::Program*>(program));
      held_.push_back(program);
    }
    return compiled;
  }

  static void assign(Job& job, const std::vector<const plan::Program*>& programs, const std::string& key) {
    job.results.clear();
    job.results.reserve(programs.size());
    for (size_t k = 0; k < programs.size(); ++k) job.results.emplace_back(programs[k], k ? key + ",view " + std::to_string(k) : key);
  }

  BoundPool& pool_;
  const SourceReader reader_;
  std::vector<nb::object> held_;
  std::shared_ptr<Batch> batch_;
};

std::optional<std::tuple<int64_t, Need, int64_t>> work(const BoundPool& bound, const BoundBatch* until) {
  Pool& pool = bound.get();
  const WithoutGil released;
  const std::optional<Pool::Handover> next = pool.work(until ? &until->get() : nullptr, kPatience);
  return next ? std::optional(std::tuple{next->batch_id, next->task.need, next->task.row}) : std::nullopt;
}

// One job on the caller's thread, without the cost of a pool and a batch, which would be most of a small image's time.
// False where the job needs Python; then the bytes of any file that was read come too.
std::pair<bool, std::optional<nb::bytes>> run_alone(const SourceReader& reader, const plan::Program& program, nb::handle source,
                                                    std::string key, const nb::typed<nb::callable, nb::any(Pair, int, Dtype)>& allocate) {
  std::vector<nb::object> held;
  Job job;
  job.source = reader.convert(source, held);
  Result& result = job.results.emplace_back(&program, std::move(key));
  const Reading reading = reader.reading();
  const auto advance = [&] {
    const WithoutGil released;
    if (std::holds_alternative<FileRange>(job.source) && !job.open.read_file(job.source)) return Need::load;
    return job.advance(reading, false, false, [&] { return result.destination.has_value(); });
  };
  Need need = first_need(job.source) == Need::engine ? advance() : Need::load;
  if (need == Need::output) {
    const Form& form = result.form;
    held.push_back(safe_at_exit([&] { return allocate(Pair{form.size.height, form.size.width}, form.channels, form.dtype); }));
    result.destination = image_view(held.back(), PyBUF_WRITABLE);
    if (!Job::fits(form, *result.destination, false)) throw std::logic_error("the array does not fit the result");
    need = advance();
  }
  if (need == Need::report) std::rethrow_exception(job.error);
  return {need == Need::nothing, bytes_read(job)};
}

void close(const BoundPool& bound) {
  if (bound.is_inherited()) return;
  const WithoutGil released;
  bound.get().close();
}

}  // namespace

void register_batch(nb::module_& module) {
  register_sources(module);
#define NEED(name) .value(#name, Need::name)
  nb::enum_<Need>(module, "Need") NEED(fetch) NEED(load) NEED(decode) NEED(apply) NEED(report) NEED(follow) NEED(output) NEED(finish);
  nb::enum_<Batch::Layout>(module, "Layout")
      .value("stacked", Batch::Layout::stacked)
      .value("padded", Batch::Layout::padded)
      .value("separate", Batch::Layout::separate);
  nb::class_<BoundPool> pool(module, "Pool");
  nb::class_<BoundBatch>(module, "Batch")
      .def(nb::init<BoundPool&, const SourceReader&, const Programs&, const nb::typed<nb::list, nb::any>&, const std::string&,
                    const std::optional<std::vector<int64_t>>&, Batch::Layout, bool>(),
           "pool"_a, "reader"_a, "programs"_a, "sources"_a, "key"_a, "numbers"_a.none(), "layout"_a, "finish"_a, nb::keep_alive<1, 2>())
      .def("start", &BoundBatch::start, "id"_a)
      .def("wait", &BoundBatch::wait, "Whether it was done or cancelled within a moment.")
      .def("is_done", &BoundBatch::is_done)
      .def("outcome", &BoundBatch::outcome, "The last row that matters, and whether every row lies in the outputs.")
      .def("set_programs", &BoundBatch::set_programs, "row"_a, "programs"_a, "destinations"_a = nb::none())
      .def("set_outputs", &BoundBatch::set_outputs, "arrays"_a, "guess"_a)
      .def("wanted_forms", &BoundBatch::wanted_forms)
      .def("take_another", &BoundBatch::take_another, "need"_a)
      .def("set_target", &BoundBatch::set_target, "row"_a, "boxes"_a, "The row will end with a follow task.")
      .def("set_followed", &BoundBatch::set_followed, "row"_a)
      .def("give", &BoundBatch::give, "row"_a, "source"_a.none(), "now"_a,
           "False if the engine cannot read the source. With `now` it runs at once, and the source is not kept.")
      .def("file_bytes", &BoundBatch::file_bytes, "row"_a, "What the engine read for this row, if it read a file.")
      .def("applies", &BoundBatch::applies, "row"_a)
      .def("resume", &BoundBatch::resume, "row"_a, "applied"_a)
      .def("take_pixels", &BoundBatch::take_pixels, "row"_a, "result"_a, "The bytes of a result that is not in the outputs.")
      .def("has_pixels", &BoundBatch::has_pixels, "row"_a, "result"_a)
      .def("form", &BoundBatch::form, "row"_a, "result"_a)
      .def("source_size", &BoundBatch::source_size, "row"_a)
      .def("moves", &BoundBatch::moves, "row"_a, "result"_a)
      .def("raise_error", &BoundBatch::raise_error, "row"_a)
      .def("fail", &BoundBatch::fail, "row"_a, "fatal"_a)
      .def("set_finished", &BoundBatch::set_finished)
      .def("cancel", &BoundBatch::cancel);
  pool.def(nb::init<>())
      .def("work", &work, "until"_a = nb::none(), "Runs jobs until one needs Python: (batch id, need, row).")
      .def("close", &close);
  module.def("run_alone", &run_alone, "reader"_a, "program"_a, "source"_a.none(), "key"_a, "allocate"_a);
}

}  // namespace pixfeed::bindings
