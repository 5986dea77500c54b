// Reuses the memory of large arrays, through NumPy's allocation handlers. The arrays own their data like any other,
// and NumPy hands it back when the last view or tensor of one has gone.
#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <vector>

#include "bindings/module.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

constexpr const char* kCapsuleName = "mem_handler";

// Every array made with it keeps it alive. NumPy holds the GIL whenever it allocates or frees an array's data.
struct Handler {
  struct Block {
    void* memory;
    size_t size;
  };

  PyDataMem_Handler numpy{"pixfeed_recycler", 1, {this, allocate, allocate_zeros, reallocate, release}};
  PyDataMemAllocator usual;
  std::vector<Block> spare;  // oldest first
  size_t most_spare;

  explicit Handler(size_t count)
      : usual(static_cast<PyDataMem_Handler*>(PyCapsule_GetPointer(PyDataMem_DefaultHandler, kCapsuleName))->allocator),
        most_spare(count) {
    spare.reserve(count + 1);
  }

  void trim() {
    for (; spare.size() > most_spare; spare.erase(spare.begin())) usual.free(usual.ctx, spare[0].memory, spare[0].size);
  }

  static Handler& of(void* context) { return *static_cast<Handler*>(context); }

  static void* allocate(void* context, size_t size) {
    Handler& self = of(context);
    const auto found = std::find_if(self.spare.rbegin(), self.spare.rend(), [&](const Block& each) { return each.size == size; });
    if (found == self.spare.rend()) return self.usual.malloc(self.usual.ctx, size);
    void* memory = found->memory;
    self.spare.erase(found.base() - 1);
    return memory;
  }

  static void* allocate_zeros(void* context, size_t count, size_t size) {
    return of(context).usual.calloc(of(context).usual.ctx, count, size);
  }

  static void* reallocate(void* context, void* memory, size_t size) {
    return of(context).usual.realloc(of(context).usual.ctx, memory, size);
  }

  static void release(void* context, void* memory, size_t size) {
    of(context).spare.push_back({memory, size});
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
