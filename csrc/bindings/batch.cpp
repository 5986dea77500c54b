#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#ifndef _WIN32
#include <unistd.h>
#endif

#include "batch/pool.h"
#include "bindings/gil.h"
#include "bindings/host.h"
#include "bindings/image.h"
#include "bindings/key.h"
#include "bindings/module.h"
#include "bindings/moves.h"
#include "bindings/patches.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using namespace batch;
using Programs = const plan::Program*;
using EntryTuple = std::tuple<SourceReader, std::string, int64_t, bool>;
using ColumnTuple = std::tuple<Programs, size_t, int, std::optional<std::pair<Programs, Programs>>>;
// Buffers, and for each row the (buffer, offset, size) of its file in them. A row of size 0 has none.
using Spans = std::pair<nb::typed<nb::list, nb::any>, nb::ndarray<const int64_t, nb::shape<-1, 3>, nb::device::cpu>>;
using Indices = nb::ndarray<const int64_t, nb::ndim<1>, nb::device::cpu>;
using Places = std::vector<std::pair<Programs, nb::object>>;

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

  void work() const {
    Pool& pool = get();
    const WithoutGil released;
    pool.work();
  }

  void close() const {
    if (is_inherited()) return;
    const WithoutGil released;
    pool_->close();
  }

 private:
  std::unique_ptr<Pool> pool_ = std::make_unique<Pool>();
  const long process_ = process_id();
};

// The handler keeps the programs and any destinations alive, and must call `close` to be freed itself.
class BoundBatch {
 public:
  BoundBatch(BoundPool& pool, nb::object handler, const std::vector<EntryTuple>& entry_tuples,
             const std::vector<ColumnTuple>& column_tuples, const nb::typed<nb::list, nb::any>& sources, bool bare, const KeyTuple& key,
             const Indices& indices, Batch::Layout layout, bool finish, bool moves, const std::optional<Spans>& spans)
      : pool_(pool) {
    Objects& objects = *objects_;
    objects.handler = handler, objects.fetch = handler.attr("fetch"), objects.sources = sources, objects.takes_bare_sources = bare;
    objects.kept.push_back(handler.attr("engine"));
    std::vector<Entry> entries;
    for (const auto& [reader, name, scale, states_orient] : entry_tuples)
      objects.readers.push_back(reader), entries.push_back({reader.reading(), name, scale, states_orient});
    std::vector<Column> columns;
    for (const auto& [program, entry, view, split] : column_tuples)
      columns.push_back({program, entry, view, split ? split->first : nullptr, split ? split->second : nullptr});

    std::vector<Row> rows;
    rows.reserve(indices.size());
    objects.borrowed.resize(indices.size());
    for (size_t row = 0; row < indices.size(); ++row) {
      PyObject* const source = nb::object(sources[row]).ptr();  // the list keeps it alive
      rows.push_back({indices(row), bare && source != Py_None ? objects.readers[0].convert(source, objects.kept) : Foreign{}, source});
    }
    if (bare && spans) add_spans(rows, *spans);
    batch_ = std::make_shared<Batch>(std::move(rows), key_of(key), std::move(entries), std::move(columns),
                                     Batch::Options{layout, finish, moves});
    batch_->host = make_host(objects_);
  }

  ~BoundBatch() {
    if (pool_.is_inherited()) new std::shared_ptr<Batch>(batch_);  // a sample may be half changed, so it is leaked
    else pool_.get().cancel(*batch_);
  }

  // In place of the batch's columns. It must come before `start`.
  void set_outputs(int64_t row, const nb::typed<nb::list, nb::any>& pairs) {
    Sample& sample = at(row);
    objects_->kept.push_back(pairs);
    for (const auto& [program, array] : nb::cast<Places>(pairs)) {
      set_destination(sample.outputs.emplace_back(Column{program}, sample.outputs.size(), 0, sample.key), array);
    }
  }

  // With a right guess at the forms, no thread has to stop and ask for the arrays.
  void start(const std::vector<FormTuple>& guess) {
    std::vector<Form> forms;
    for (const auto& [size, channels, dtype, frames] : guess) forms.push_back({{size.first, size.second}, channels, dtype, frames});
    if (!forms.empty()) reporting([&] { batch_->set_arrays(batch_->host->allocate(batch_->size(), forms), true); });
    pool_.get().submit(batch_);
  }

  bool wait(bool work) {
    Pool& pool = pool_.get();
    if (!pool.wait(*batch_, {})) {  // giving up the GIL beside a busy thread costs milliseconds
      const WithoutGil released;
      if (work) pool.work(batch_.get(), kPatience);
      else pool.wait(*batch_, kPatience);
    }
    raise_error();
    if (batch_->cancelled) throw std::runtime_error("this iterator's threads were stopped because the interpreter is exiting");
    return pool.wait(*batch_, {});
  }

  void assemble(const std::vector<int64_t>& rows) {
    reporting([&] {
      const WithoutGil released;
      batch_->assemble(rows);
    });
  }

  void close() {
    if (!pool_.is_inherited()) pool_.get().cancel(*batch_);
    objects_->fetch.reset(), objects_->error.reset(), objects_->handler.reset();
  }

  Batch& get() { return *batch_; }

  Output& output(int64_t row, size_t column, int64_t frame = 0) {
    std::vector<Output>& outputs = at(row).outputs;
    return outputs.at(
        size_t(std::find_if(outputs.begin(), outputs.end(), [&](auto& each) { return each.number == column; }) - outputs.begin() + frame));
  }

  std::pair<Pair, int> source(int64_t row, size_t column) {
    const Input& input = at(row).inputs[output(row, column).input];
    return {{input.size.height, input.size.width}, input.orientation};
  }

  MoveList pictures(int64_t row) {
    const plan::Cursor& cursor = output(row, 0).cursor;
    nb::list list;
    for (const Input& input : at(row).inputs)
      list.append(nb::make_tuple(as_tuple(input.size), input.orientation, as_list(cursor.pictures.at(size_t(input.frame)).path)));
    return list;
  }

  auto moved_boxes(int64_t row, size_t column) { return bindings::moved_boxes(at(row), output(row, column)); }

 private:
  Sample& at(int64_t row) { return batch_->sample(row); }

  void add_spans(std::vector<Row>& rows, const Spans& given) {
    const auto& [buffers, spans] = given;
    std::optional<int64_t> held;
    codec::Bytes whole{};
    for (size_t row = 0; row < spans.shape(0); ++row) {
      const int64_t buffer = spans(row, 0), offset = spans(row, 1), size = spans(row, 2);
      if (size == 0) continue;
      if (held != buffer) whole = std::get<codec::Bytes>(objects_->readers[0].convert(buffers[size_t(buffer)], objects_->kept));
      held = buffer;
      if (offset < 0 || size < 0 || size > int64_t(whole.size) - offset)
        throw std::invalid_argument("the Arrow column is damaged: row " + std::to_string(row) + " lies outside its buffer");
      rows.at(row).source = codec::Bytes{whole.data + offset, size_t(size)};
    }
  }

  void raise_error() {
    const nb::object error = std::move(objects_->error);
    if (!error) return;
    PyErr_SetObject(error.type().ptr(), error.ptr());
    throw nb::python_error();
  }

  template <class Work> void reporting(Work work) {
    try {
      work();
    } catch (const Cancelled&) {
      raise_error();
      throw std::runtime_error("the batch was closed");
    }
  }

  BoundPool& pool_;
  const std::shared_ptr<Objects> objects_ = std::make_shared<Objects>();
  std::shared_ptr<Batch> batch_;
};

// One picture on the caller's thread, without the cost of a pool and a batch, which would be most of a small one's time.
// Each program makes one result of it. False where it needs Python; then the bytes of any file that was read come too.
std::pair<bool, std::optional<nb::bytes>> run_alone(const SourceReader& reader, const nb::typed<nb::list, plan::Program>& programs,
                                                    nb::handle source, const KeyTuple& key,
                                                    const nb::typed<nb::callable, nb::any(FormTuple)>& allocate,
                                                    std::optional<MoveList> moves) {
  std::vector<nb::object> held;
  Sample sample;
  Input& input = sample.inputs.emplace_back();
  for (const nb::handle each : programs) sample.outputs.emplace_back(Column{&nb::cast<const plan::Program&>(each)}, 0, 0, key_of(key));
  input.source = reader.convert(source, held);
  const Reading reading = reader.reading();
  const auto plan = [&] {
    const WithoutGil released;
    if (std::holds_alternative<FileRange>(input.source)) input.open.read_file(input.source);
    if (std::holds_alternative<Foreign>(input.source) || !input.open.open(input.source, reading)) return false;
    for (Output& output : sample.outputs) sample.plan(output);
    return true;
  };
  try {
    if (plan()) {
      for (Output& output : sample.outputs) {
        set_destination(output, held.emplace_back(safe_at_exit([&] { return allocate(form_tuple(output.form)); })));
        if (moves) moves->extend(as_list(output.moves));
      }
      const WithoutGil released;
      for (Output& output : sample.outputs) sample.execute(output, true);
      return {true, std::nullopt};
    }
  } catch (const DeclinedInput&) {
  }
  const auto* bytes = std::get_if<codec::Bytes>(&input.source);
  return {false, bytes && input.open.has_read_file() ? std::optional(nb::bytes(bytes->data, bytes->size)) : std::nullopt};
}

}  // namespace

void register_batch(nb::module_& module) {
  register_sources(module);
  nb::enum_<Batch::Layout>(module, "Layout")
      .value("stacked", Batch::Layout::stacked)
      .value("padded", Batch::Layout::padded)
      .value("separate", Batch::Layout::separate);
  nb::enum_<Verdict>(module, "Verdict").value("fail", Verdict::fail).value("skip", Verdict::skip).value("retry", Verdict::retry);
  nb::class_<BoundPool>(module, "Pool")
      .def(nb::init<>())
      .def("work", &BoundPool::work, "Lends this thread until the pool is closed.")
      .def("close", &BoundPool::close);
  nb::class_<BoundBatch>(module, "Batch")
      .def(nb::init<BoundPool&, nb::object, const std::vector<EntryTuple>&, const std::vector<ColumnTuple>&,
                    const nb::typed<nb::list, nb::any>&, bool, const KeyTuple&, const Indices&, Batch::Layout, bool, bool,
                    const std::optional<Spans>&>(),
           "pool"_a, "handler"_a, "entries"_a, "columns"_a, "sources"_a, "bare"_a, "key"_a, "indices"_a, "layout"_a, "finish"_a, "moves"_a,
           "spans"_a.none(), nb::keep_alive<1, 2>())
      .def("set_outputs", &BoundBatch::set_outputs, "row"_a, "pairs"_a, "Pairs of a program and its destination.")
      .def("start", &BoundBatch::start, "guess"_a)
      .def("wait", &BoundBatch::wait, "work"_a, "Whether it was done within a moment. With `work`, this thread takes its share.")
      .def_prop_ro("last_row", [](BoundBatch& self) { return self.get().last_row(); })
      .def_prop_ro("is_whole", [](BoundBatch& self) { return self.get().is_whole(); })
      .def(
          "first_unlike", [](BoundBatch& self, const std::vector<int64_t>& rows) { return self.get().first_unlike(rows); }, "rows"_a)
      .def("assemble", &BoundBatch::assemble, "rows"_a)
      .def("source", &BoundBatch::source, "row"_a, "column"_a, "The picture's upright size and its EXIF orientation.")
      .def(
          "form", [](BoundBatch& self, int64_t row, size_t column) { return form_tuple(self.output(row, column).form); }, "row"_a,
          "column"_a)
      .def(
          "moves",
          [](BoundBatch& self, int64_t row, size_t column, int64_t frame) { return as_list(self.output(row, column, frame).moves); },
          "row"_a, "column"_a, "frame"_a = 0)
      .def("pictures", &BoundBatch::pictures, "row"_a, "Of a mosaic or blend: each one's size, orientation and moves on to the canvas.")
      .def("moved_boxes", &BoundBatch::moved_boxes, "row"_a, "column"_a)
      .def("close", &BoundBatch::close);
  module.def("run_alone", &run_alone, "reader"_a, "programs"_a, "source"_a.none(), "key"_a, "allocate"_a, "moves"_a.none());
}

}  // namespace pixfeed::bindings
