// Runs batches through the pool from several threads, standing in for Python, and holds them equal to one thread's.
// Some are cancelled half way and their memory freed at once, so that a sanitizer sees any late use.
#include <algorithm>
#include <cstdio>
#include <map>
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

// One batch and the memory that Python would own. Every third row has to be fetched, and one of those fails.
struct Owned {
  std::vector<uint8_t> source = std::vector<uint8_t>(kSide * kSide * 3);
  std::vector<float> output, wrong_guess;
  std::shared_ptr<Batch> batch;

  Owned(const plan::Program& program, int round) {
    for (size_t i = 0; i < source.size(); ++i) source[i] = uint8_t(i * i / 7);
    std::vector<Job> jobs(kRows);
    for (int row = 0; row < kRows; ++row) {
      if (row % 3 != 1) jobs[size_t(row)].source = pixels();
      jobs[size_t(row)].results.emplace_back(&program, std::to_string(round) + ",0," + std::to_string(row));
    }
    const auto layout = round % 2 ? Batch::Layout::padded : Batch::Layout::stacked;
    batch = std::make_shared<Batch>(std::move(jobs), Reading{3, true, false, false, true, true, 1000000}, layout, round % 3 == 0);
    batch->id = round;
    if (round % 8 == 0) batch->set_outputs(allocate(output, {kResultSide, kResultSide}), true);
    if (round % 8 == 2) batch->set_outputs(allocate(wrong_guess, {1, 1}), true);
  }

  static std::vector<Output> allocate(std::vector<float>& memory, Size size) {
    const ptrdiff_t plane = size.height * size.width * 4;
    memory.resize(size_t(kRows * 3 * plane / 4));
    const View first{reinterpret_cast<uint8_t*>(memory.data()), size.height, size.width, 3, Dtype::float32, size.width * 4, 4, plane};
    return {{first, 3 * plane}};
  }

  Pixels pixels() { return {{source.data(), kSide, kSide, 3, Dtype::uint8, kSide * 3, 3, 1}, {kSide, kSide}}; }

  void perform(Pool& pool, Task task) {
    if (task.need == Need::output) {
      const auto outputs = allocate(output, pool.locked([&] { return batch->wanted_forms(); }).front().size);
      pool.update(*batch, [&] { batch->set_outputs(outputs, false); });
    } else if (task.need == Need::finish) {
      pool.update(*batch, [&] { batch->set_finished(); });
    } else if (task.row == kBadRow) {
      pool.update(*batch, [&] { batch->fail(task.row, false); });
    } else {
      batch->jobs[size_t(task.row)].source = pixels();
      if (task.row % 2) pool.run_now(*batch, task.row);
      else pool.update(*batch, [&] { batch->put(task.row, Need::engine); });
    }
  }
};

std::vector<std::vector<float>> run_all(const plan::Program& program, int thread_count) {
  Pool pool;
  std::mutex mutex;
  std::map<int64_t, std::shared_ptr<Owned>> live;
  const auto find = [&](int64_t id) {
    const std::lock_guard lock(mutex);
    return live.count(id) ? live[id] : nullptr;
  };
  const auto work = [&](const Batch* until) {
    while (const auto next = pool.work(until, std::chrono::minutes(1)))
      if (const auto owned = find(next->batch_id)) owned->perform(pool, next->task);
  };
  std::vector<std::thread> threads;
  for (int t = 0; t < thread_count; ++t) threads.emplace_back(work, nullptr);

  std::vector<std::vector<float>> results;
  for (int round = 0; round < kRounds + 2; ++round) {
    const auto added = std::make_shared<Owned>(program, round);
    {
      const std::lock_guard lock(mutex);
      live[round] = added;
    }
    pool.submit(added->batch);
    if (const auto oldest = find(round - 2)) {
      if (round % 5) {
        if (round % 5 == 1) work(oldest->batch.get());
        while (!pool.wait(*oldest->batch, std::chrono::milliseconds(100))) {
        }
        results.push_back(oldest->output);
      }
      pool.cancel(*oldest->batch);
      const std::lock_guard lock(mutex);
      live.erase(round - 2);
    }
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
