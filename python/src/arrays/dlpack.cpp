// Arrays of any library, through DLPack.
#include <algorithm>
#include <bit>
#include <string>

#include "arrays/frameworks.hpp"
#include "calls/streams.hpp"

namespace samebit::python {

namespace {

DLDataType dlpack_dtype(Item item) {
  const DLDataTypeCode code = item == Item::bf16      ? kDLBfloat
                              : item == Item::byte    ? kDLUInt
                              : item == Item::boolean ? kDLBool
                              : item == Item::index   ? kDLInt
                                                      : kDLFloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(item)), 1};
}

Item item_of(const Array& array, Use use, DLDataType dtype) {
  for (const Item item :
       {Item::f32, Item::f16, Item::bf16, Item::byte, Item::boolean, array.also}) {
    const DLDataType known = dlpack_dtype(item);
    if (dtype.code == known.code && dtype.bits == known.bits && dtype.lanes == 1) return item;
  }
  if (nb::hasattr(array.owner, "dtype")) {
    refuse_dtype(array, use, text_of(array.owner.attr("dtype")));
  }
  const std::array names = {"int", "uint", "float"};
  refuse_dtype(
      array, use,
      (dtype.code < names.size() ? names[dtype.code] : "other") + std::to_string(dtype.bits));
}

/// CuPy gives the second type for managed memory.
bool is_cuda(int device_type) { return device_type == kDLCUDA || device_type == kDLCUDAManaged; }

void describe(Array& array, Use use, const DLTensor& tensor) {
  const int device = tensor.device.device_type;
  if (is_cuda(device)) {
    array.on_gpu = true;
    array.cuda_device = tensor.device.device_id;
    array.cuda_stream = stream_at(kLegacyStream);  // As source_of() asks.
  } else if (device != kDLCPU && device != kDLCUDAHost) {
    refuse(PyExc_ValueError, array.label, " is on DLPack's device type ", device,
           ", but must be on the CPU or CUDA; copy it there first");
  }
  if (tensor.ndim > kMostAxes) {
    refuse(PyExc_ValueError, array.label, " has ", tensor.ndim, " axes, but the most is ",
           kMostAxes);
  }
  array.item = item_of(array, use, tensor.dtype);
  array.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  array.shape.assign(tensor.shape, tensor.ndim);
  array.strides.assign(tensor.strides, tensor.ndim);
  for (int axis = 0; axis < tensor.ndim; ++axis) array.strides[axis] *= size_of(array.item);
  if (!tensor.data && !array.empty()) {
    refuse(PyExc_TypeError, array.label, " has no memory of its own; pass a dense copy of it");
  }
}

/// What nanobind imports. It names no stream, which should mean CUDA's default one, but which
/// PyTorch takes to mean no wait. It also lets a producer lend a copy, which would swallow an
/// output. So for CUDA and for outputs, this is a capsule that was asked for with more care.
nb::object source_of(const Array& array, Use use) {
  using namespace nb::literals;
  const nb::object locate = nb::getattr(array.owner, "__dlpack_device__", nb::none());
  const bool cuda = !locate.is_none() && is_cuda(nb::cast<int>(locate()[0]));
  // PyTorch's tensors are ordered by their own stream, and are never copied.
  if ((!cuda && use != Use::output) || array.kind == Kind::torch) return array.owner;
  const nb::object lend = array.owner.attr("__dlpack__");
  const nb::dict options;
  if (cuda) options["stream"] = kLegacyStream;
  try {
    return lend("max_version"_a = nb::make_tuple(1, 0),
                "copy"_a = use == Use::output ? nb::object(nb::bool_(false)) : nb::none(),
                **options);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return lend(**options);  // It is older than those two, from when no producer could copy.
}

void lease(Array& array, Use use) {
  const nb::object source = source_of(array, use);
  nb::ndarray<> writable;
  if (use == Use::output && nb::try_cast(source, writable, false)) {
    array.lease = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(source, array.lease, false)) {
    // nanobind drops the producer's own error, so ask again for it.
    array.owner.attr("__dlpack__")();
    refuse(PyExc_TypeError, array.label, ".__dlpack__() did not give a DLPack capsule");
  } else if (use == Use::output) {
    refuse(PyExc_ValueError, array.label, " is read-only");
  }
  const auto& lent = array.lease;
  describe(array, use,
           {lent.data_handle(),
            {static_cast<DLDeviceType>(lent.device_type()), lent.device_id()},
            static_cast<int>(lent.ndim()),
            std::bit_cast<DLDataType>(lent.dtype()),
            const_cast<std::int64_t*>(lent.shape_ptr()),
            const_cast<std::int64_t*>(lent.stride_ptr()),
            lent.byte_offset()});
}

nb::object importer_of(const Array& like) {
  if (!nb::hasattr(like.owner, "__array_namespace__")) return nb::none();
  return nb::getattr(like.owner.attr("__array_namespace__")(), "from_dlpack", nb::none());
}

}  // namespace

const DLPackExchangeAPI* exchange_of(nb::handle type) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), kName)) return nullptr;
  const auto* header =
      static_cast<const DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  while (header && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  const auto* table = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return table && table->dltensor_from_py_object_no_sync ? table : nullptr;
}

void read_through(const DLPackExchangeAPI* exchange, Array& array, Use use) {
  if (!exchange) return lease(array, use);
  DLTensor tensor;
  if (exchange->dltensor_from_py_object_no_sync(array.owner.ptr(), &tensor) != 0) {
    throw nb::python_error();
  }
  describe(array, use, tensor);
}

void allocate_through(const DLPackExchangeAPI& exchange, Array& array) {
  using Managed = DLManagedTensorVersioned;
  // One block holds the description, its shape and strides, and then the elements.
  constexpr std::size_t kAlignment = 64;
  const int axes = array.shape.size();
  const std::size_t head = sizeof(Managed) + sizeof(std::int64_t) * 2 * axes;
  array.strides = array.shape;
  const std::size_t bytes = array.lay_out(false);
  std::size_t room = bytes + kAlignment;
  auto* block = static_cast<std::byte*>(::operator new(head + room));
  void* data = block + head;
  array.data = static_cast<std::byte*>(std::align(kAlignment, bytes, data, room));
  auto* shape = reinterpret_cast<std::int64_t*>(block + sizeof(Managed));
  std::int64_t* strides = std::ranges::copy(array.shape, shape).out;
  for (int axis = 0; axis < axes; ++axis) strides[axis] = array.step(axis);
  auto* managed = new (block)
      Managed{{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
              nullptr,
              [](Managed* self) { ::operator delete(self); },
              0,
              {array.data, {kDLCPU, 0}, axes, dlpack_dtype(array.item), shape, strides, 0}};
  void* object = nullptr;
  if (exchange.managed_tensor_to_py_object_no_sync(managed, &object) != 0) {
    throw nb::python_error();
  }
  array.owner = nb::steal(static_cast<PyObject*>(object));
}

bool read_dlpack(Array& array, Use use) {
  if (!nb::hasattr(array.owner, "__dlpack__")) return false;
  array.kind = Kind::other;
  lease(array, use);
  return true;
}

bool has_importer(const Array& like) { return !importer_of(like).is_none(); }

nb::object producer_of(const Array& array, int device_type, int device_id) {
  std::array<std::size_t, kMostAxes> shape;
  std::ranges::copy(array.shape, shape.begin());
  Dims steps;
  for (int axis = 0; axis < array.shape.size(); ++axis) steps.push_back(array.step(axis));
  return nb::ndarray<nb::array_api>(
             array.data, array.shape.size(), shape.data(), array.owner, steps.begin(),
             std::bit_cast<nb::dlpack::dtype>(dlpack_dtype(array.item)), device_type, device_id)
      .cast();
}

nb::object export_to(const Array& like, const Array& result) {
  return importer_of(like)(
      result.kind == Kind::samebit ? result.owner : producer_of(result, nb::device::cpu::value, 0));
}

}  // namespace samebit::python
