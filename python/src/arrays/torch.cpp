// What PyTorch's tensors need beyond DLPack.
#include <algorithm>

#include "arrays/frameworks.hpp"
#include "calls/streams.hpp"

namespace samebit::python {
namespace {

bool is_true(const nb::object& flag) { return flag.ptr() == Py_True; }

/// Says why DLPack could not describe a tensor, if it is for a common reason.
void explain(const Array& array) {
  if (!is_true(array.owner.attr("is_cpu")) && !is_true(array.owner.attr("is_cuda"))) {
    refuse(PyExc_ValueError, array.label, " is on the device ", text_of(array.owner.attr("device")),
           ", but must be on the CPU or CUDA");
  }
  if (!array.owner.attr("layout").is(loaded_torch()->module.attr("strided")) ||
      is_true(array.owner.attr("is_nested"))) {
    refuse(PyExc_TypeError, array.label, " is sparse or nested; pass a dense tensor");
  }
}

void describe(const Torch& torch, Array& array, Use use) try {
  const nb::handle type = array.owner.type();
  read_through(
      type.is(torch.tensor) || type.is(torch.parameter) ? torch.exchange : exchange_of(type), array,
      use);
  if (!array.on_gpu) return;
  const nb::object stream = torch.module.attr("cuda").attr("current_stream")(array.cuda_device);
  array.cuda_stream = stream_at(nb::cast<std::uintptr_t>(stream.attr("cuda_stream")));
} catch (const nb::python_error&) {
  explain(array);
  throw;
}

}  // namespace

const Torch* loaded_torch() {
  static const Torch* found = nullptr;
  if (found) return found;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  // Another thread may be part of the way through importing it.
  if (!module || !nb::hasattr(module, "autograd") || !nb::hasattr(module, "nn")) return nullptr;
  const auto keep = [](nb::object value) { return value.release(); };
  return found = new Torch{keep(nb::borrow(module)),
                           keep(module.attr("Tensor")),
                           keep(module.attr("nn").attr("Parameter")),
                           keep(module.attr("is_grad_enabled")),
                           keep(module.attr("get_num_threads")),
                           keep(module.attr("autograd").attr("graph").attr("increment_version")),
                           exchange_of(module.attr("Tensor"))};
}

bool read_torch(Array& array, Use use) {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  const Torch* torch = loaded_torch();
  if (!torch || !PyObject_TypeCheck(array.owner.ptr(),
                                    reinterpret_cast<PyTypeObject*>(torch->tensor.ptr()))) {
    return false;
  }
  array.kind = Kind::torch;
  if (is_true(array.owner.attr(requires_grad))) {
    if ((use == Use::operand || use == Use::output) && is_true(torch->is_grad_enabled())) {
      refuse(PyExc_RuntimeError, array.label,
             " requires a gradient, but samebit computes none; call it under "
             "torch.inference_mode() or torch.no_grad(), or pass ",
             array.label, ".detach()");
    }
    // __dlpack__ would refuse it.
    if (!torch->exchange) array.owner = array.owner.attr("detach")();
  }
  describe(*torch, array, use);
  // The imaginary part of a conjugate keeps its sign apart from its memory, where DLPack misses it.
  // Asking is slow, and such a view never has adjacent elements.
  const bool adjacent = std::ranges::count(array.strides, size_of(array.item)) > 0;
  if (!adjacent && is_true(array.owner.attr("is_neg")())) {
    if (use == Use::output) refuse(PyExc_ValueError, array.label, " is a negated view");
    array.owner = array.owner.attr("resolve_neg")();
    describe(*torch, array, use);
  }
  // Autograd must learn of the write, in case it has saved this tensor.
  if (use == Use::output) torch->increment_version(array.owner);
  return true;
}

Array new_tensor(const Array& like, const Dims& shape, Item item) {
  const Torch& torch = *loaded_torch();
  Array result("out");
  result.kind = Kind::torch;
  result.item = item;
  result.shape = shape;
  // Calling new_empty would take longer than all the rest of a small product.
  if (torch.exchange && like.owner.type().is(torch.tensor) && !like.on_gpu) {
    allocate_through(*torch.exchange, result);
    return result;
  }
  nb::list counts;
  for (const std::int64_t count : shape) counts.append(count);
  result.owner =
      like.owner.attr("new_empty")(counts, nb::arg("dtype") = torch.module.attr(name(item)));
  describe(torch, result, Use::output);
  return result;
}

}  // namespace samebit::python
