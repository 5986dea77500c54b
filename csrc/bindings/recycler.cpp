// Reuses the memory of large arrays, through NumPy's allocation handlers. The arrays own their data like any other,
// and NumPy hands it back when the last view or tensor of one has gone.
#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <unordered_map>
#include <vector>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include "bindings/gil.h"
#include "bindings/module.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

constexpr const char* kCapsuleName = "mem_handler";

constexpr size_t kLarge = 4 << 20;

// Like NumPy, it asks for huge pages unless told not to. They cost far fewer faults.
void* new_block(size_t size) {
  void* const memory = std::malloc(size);
#if defined(MADV_HUGEPAGE)
  static const char* const setting = std::getenv("NUMPY_MADVISE_HUGEPAGE");
  static const bool wanted = !setting || std::strcmp(setting, "0") != 0;
  const uintptr_t start = reinterpret_cast<uintptr_t>(memory), page = start / 4096 * 4096;
  if (wanted && memory && size >= kLarge) madvise(reinterpret_cast<void*>(page), start + size - page, MADV_HUGEPAGE);
#endif
  return memory;
}

// Handing a batch's pages back to the system takes milliseconds.
void free_block(void* memory, size_t size) {
  if (size < kLarge) return std::free(memory);
  const WithoutGil released;
  std::free(memory);
}

// Every array made with it keeps it alive. NumPy holds the GIL whenever it allocates or frees an array's data.
struct Handler {
  struct Block {
    void* memory;
    size_t size;
  };

  PyDataMem_Handler numpy{"pixfeed_recycler", 1, {this, allocate, allocate_zeros, reallocate, release}};
  std::vector<Block> spare;                     // oldest first
  std::unordered_map<void*, size_t> oversized;  // the true sizes of blocks that were lent to smaller arrays
  size_t most_spare;

  explicit Handler(size_t count) : most_spare(count) { spare.reserve(count + 1); }

  // Other threads may use the handler while a block is freed.
  void trim() {
    while (spare.size() > most_spare) {
      const Block oldest = spare.front();
      spare.erase(spare.begin());
      free_block(oldest.memory, oldest.size);
    }
  }

  static Handler& of(void* context) { return *static_cast<Handler*>(context); }

  // Padded batches differ in size, so the smallest block that is less than twice too large will do.
  static void* allocate(void* context, size_t size) {
    Handler& self = of(context);
    auto best = self.spare.end();
    for (auto each = self.spare.begin(); each != self.spare.end(); ++each)
      if (each->size >= size && each->size / 2 < size && (best == self.spare.end() || each->size <= best->size)) best = each;
    if (best == self.spare.end()) return new_block(size);
    const Block block = *best;
    try {
      if (block.size > size) self.oversized[block.memory] = block.size;
    } catch (const std::bad_alloc&) {
      return nullptr;  // the caller is C
    }
    self.spare.erase(best);
    return block.memory;
  }

  static void* allocate_zeros(void*, size_t count, size_t size) { return std::calloc(count, size); }

  static void* reallocate(void* context, void* memory, size_t size) {
    of(context).oversized.erase(memory);
    return std::realloc(memory, size);
  }

  static void release(void* context, void* memory, size_t size) {
    const auto lent = of(context).oversized.extract(memory);
    of(context).spare.push_back({memory, lent ? lent.mapped() : size});
    of(context).trim();
  }
};

class Recycler {
 public:
  explicit Recycler(size_t most_spare) : empty_(nb::module_::import_("numpy").attr("empty")) {
    if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
    handler_ = new Handler(most_spare);
    capsule_ = nb::capsule(&handler_->numpy, kCapsuleName, [](void* numpy) noexcept {
      delete static_cast<Handler*>(static_cast<PyDataMem_Handler*>(numpy)->allocator.ctx);
    });
  }

  ~Recycler() {
    handler_->most_spare = 0;
    handler_->trim();
  }

  nb::object empty(nb::handle shape, nb::handle dtype) const {
    const nb::object before = nb::steal(PyDataMem_SetHandler(capsule_.ptr()));
    if (!before.is_valid()) throw nb::python_error();
    PyObject* array = PyObject_CallFunctionObjArgs(empty_.ptr(), shape.ptr(), dtype.ptr(), nullptr);
    {
      const nb::error_scope kept;
      Py_XDECREF(PyDataMem_SetHandler(before.ptr()));
    }
    if (!array) throw nb::python_error();
    return nb::steal(array);
  }

 private:
  nb::object empty_, capsule_;
  Handler* handler_;
};

}  // namespace

void register_recycler(nb::module_& module) {
  nb::class_<Recycler>(module, "Recycler", "Like numpy.empty. While it lives, it keeps the memory of a few freed arrays.")
      .def(nb::init<size_t>(), "most_spare"_a)
      .def("__call__", &Recycler::empty, "shape"_a, "dtype"_a,
           nb::sig("def __call__(self, shape: tuple[int, ...], dtype: typing.Any, /) -> typing.Any"));
}

}  // namespace pixfeed::bindings
