// Runs batches through the pool from several threads, standing in for Python, and holds them equal to one thread's.
// Some are cancelled half way and their memory freed at once, so that a sanitizer sees any late use.
#include <algorithm>
#include <cstdio>
#include <thread>

#include "batch/pool.h"

using namespace pixfeed;
using namespace pixfeed::batch;

namespace {

constexpr int kRows = 24, kRounds = 60, kSide = 40, kResultSide = 16, kBadRow = 7;

plan::Program make_program() {
  plan::Settings crop, flip, pad, all;
  crop.add({"kind", {}, {"RandomResizedCrop"}, {}}), crop.add({"like", {}, {"pillow"}, {}});
  crop.add({"interpolation", {}, {"bilinear"}, {}}), crop.add({"size", {12}, {}, {}});
  crop.add({"scale", {0.1, 1}, {}, {}}), crop.add({"ratio", {0.75, 1.3}, {}, {}});
  flip.add({"kind", {}, {"RandomFlip"}, {}}), flip.add({"p", {0.5}, {}, {}}), flip.add({"direction", {}, {"vertical"}, {}});
  pad.add({"kind", {}, {"Pad"}, {}}), pad.add({"mode", {}, {"reflect"}, {}});
  for (const char* name : {"left", "top", "right", "bottom", "fill"}) pad.add({name, {2}, {}, {}});
  all.add({"steps", {}, {}, {crop, flip, pad}}), all.add({"max_pixels", {1e6}, {}, {}}), all.add({"dtype", {}, {"float32"}, {}});
  return plan::Program(all);
}

// What Python would own. A host has it only for the length of a call, as it has the GIL.
struct Memory {
  std::vector<uint8_t> source = std::vector<uint8_t>(kSide * kSide * 3);
  std::deque<std::vector<float>> arrays;

  Memory() {
    for (size_t i = 0; i < source.size(); ++i) source[i] = uint8_t(i * i / 7);
  }
};

Pixels pixels_of(Memory& memory) { return {{memory.source.data(), kSide, kSide, 3, Dtype::uint8, kSide * 3, 3, 1}, {kSide, kSide}}; }

// Every third row has to be fetched. One of those fails, some are borrowed, and some have a target.
class TestHost final : public Host {
 public:
  explicit TestHost(std::weak_ptr<Memory> memory) : memory_(std::move(memory)) {}

  void in_one_turn(const std::function<void()>& calls) override { calls(); }
  void read_batch() override { std::this_thread::yield(); }
  void fetch(int64_t row, Sample& sample) override {
    if (row == kBadRow) throw std::runtime_error("a bad file");
    sample.inputs.emplace_back().source = pixels_of(*memory());
    sample.is_borrowed = row % 2;
    if (row % 4 == 0) sample.target.emplace();
  }
  void load(int64_t, Sample&, Input&) override { throw std::logic_error("pixels need no loading"); }
  void run_step(int64_t, Sample&, Output&) override { throw std::logic_error("there is no Python step"); }
  void release(int64_t) override {}
  void move_target(int64_t) override {}
  Verdict judge(int64_t row, std::exception_ptr) override { return row == kBadRow ? Verdict::skip : Verdict::fail; }
  void finish() override {}

  std::vector<Array> allocate(int64_t rows, const std::vector<Form>& forms) override {
    const Size size = forms[0].size;
    const ptrdiff_t plane = size.height * size.width * 4;
    auto* data = reinterpret_cast<uint8_t*>(memory()->arrays.emplace_back(size_t(rows * 3 * plane / 4)).data());
    return {{forms[0], {data, size.height, size.width, 3, Dtype::float32, size.width * 4, 4, plane}, 3 * plane, 0}};
  }

 private:
  std::shared_ptr<Memory> memory() const {
    if (auto alive = memory_.lock()) return alive;
    throw Cancelled{};
  }

  const std::weak_ptr<Memory> memory_;
};

struct Owned {
  std::shared_ptr<Memory> memory = std::make_shared<Memory>();
  std::shared_ptr<Batch> batch;

  Owned(const plan::Program& program, int round) {
    std::vector<Row> rows;
    for (int row = 0; row < kRows; ++row) rows.push_back({row, row % 3 == 1 ? Source{} : pixels_of(*memory)});
    const auto layout = round % 2 ? Batch::Layout::padded : Batch::Layout::stacked;
    Reading reading{};
    reading.channels = 3;
    batch = std::make_shared<Batch>(std::move(rows), plan::Key{std::to_string(round)}, std::vector<Entry>{{reading}},
                                    std::vector<Column>{{&program}}, Batch::Options{layout, round % 3 == 0, round % 7 == 0});
    batch->host = std::make_unique<TestHost>(memory);
    const int64_t guess = round % 8 ? 1 : kResultSide;
    if (round % 8 == 0 || round % 8 == 2) batch->set_arrays(batch->host->allocate(kRows, {{{guess, guess}, 3, Dtype::float32}}), true);
  }
};

std::vector<std::vector<float>> run_all(const plan::Program& program, int thread_count) {
  Pool pool;
  std::deque<Owned> live;
  std::vector<std::thread> threads;
  for (int t = 0; t < thread_count; ++t) threads.emplace_back([&] { pool.work(); });

  std::vector<std::vector<float>> results;
  for (int round = 0; round < kRounds + 2; ++round) {
    pool.submit(live.emplace_back(program, round).batch);
    if (live.size() < 3) continue;
    Batch& oldest = *live.front().batch;
    if (round % 5) {
      if (round % 5 == 1) pool.work(&oldest, std::chrono::minutes(1));
      while (!pool.wait(oldest, std::chrono::milliseconds(100))) {
      }
      std::vector<int64_t> rows;
      for (int64_t row = 0; row < kRows; ++row)
        if (row != kBadRow || round % 2) rows.push_back(row == kBadRow ? -1 : row);
      oldest.assemble(rows);
      results.push_back(live.front().memory->arrays.back());
    }
    pool.cancel(oldest);
    live.pop_front();
  }
  pool.close();
  for (std::thread& thread : threads) thread.join();
  return results;
}

}  // namespace

int main() {
  const plan::Program program = make_program();
  const auto expected = run_all(program, 1);
  if (std::count(expected[0].begin(), expected[0].end(), 0.f) > ptrdiff_t(expected[0].size() / 10)) return std::puts("blank rows"), 1;
  for (const int threads : {2, 3, 8})
    if (run_all(program, threads) != expected) return std::printf("%d threads differ from one\n", threads), 1;
  std::printf("%zu batches equal\n", expected.size());
}
