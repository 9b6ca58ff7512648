// NumPy's arrays, through its C API: DLPack cannot describe its bfloat16, unaligned or
// byte-swapped ones.
#include "arrays/frameworks.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <string_view>

namespace samebit::python {
namespace {

static_assert(sizeof(npy_intp) == sizeof(std::int64_t) && sizeof(long) == sizeof(std::int64_t));

nb::object checked(void* object) {
  if (!object) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(object));
}

std::optional<Item> item_of(const PyArray_Descr* dtype) {
  if (dtype->type_num == NPY_FLOAT32) return Item::f32;
  if (dtype->type_num == NPY_FLOAT16) return Item::f16;
  if (dtype->type_num == NPY_UINT8) return Item::byte;
  if (dtype->type_num == NPY_BOOL) return Item::boolean;
  if (dtype->type_num == NPY_LONG || dtype->type_num == NPY_LONGLONG) return Item::index;
  if (dtype->typeobj &&
      std::string_view(nb::type_name(reinterpret_cast<PyObject*>(dtype->typeobj)).c_str())
          .ends_with("bfloat16")) {
    return Item::bf16;
  }
  return std::nullopt;
}

bool is_masked(nb::handle array) {
  if (PyArray_CheckExact(array.ptr())) return false;
  return nb::isinstance(array, nb::module_::import_("numpy.ma").attr("MaskedArray"));
}

/// Returns a new reference.
PyArray_Descr* dtype_for(Item item) {
  if (item != Item::bf16) {
    return PyArray_DescrFromType(item == Item::f32   ? NPY_FLOAT32
                                 : item == Item::f16 ? NPY_FLOAT16
                                                     : NPY_UINT8);
  }
  static PyArray_Descr* bfloat16 = nullptr;
  if (!bfloat16) {
    const nb::object module = nb::steal(PyImport_ImportModule("ml_dtypes"));
    if (!module.is_valid()) {
      refuse(PyExc_TypeError,
             "NumPy holds bfloat16 only with the ml_dtypes package; install it, or pass "
             "out_dtype='float32'");
    }
    const nb::object type = module.attr("bfloat16");
    if (!PyArray_DescrConverter(type.ptr(), &bfloat16)) throw nb::python_error();
  }
  Py_INCREF(bfloat16);
  return bfloat16;
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

bool read_numpy(Array& array, Use use) {
  if (!PyArray_Check(array.owner.ptr())) return false;
  if (is_masked(array.owner)) {
    refuse(PyExc_TypeError, array.label, " is a masked array, but samebit has no masks; pass ",
           array.label, use == Use::output ? ".data" : ".filled(0)", " if that is what you mean");
  }
  auto* source = reinterpret_cast<PyArrayObject*>(array.owner.ptr());
  const auto item = item_of(PyArray_DESCR(source));
  if (!item) refuse_dtype(array, use, text_of(array.owner.attr("dtype")));
  if (use == Use::output && !PyArray_ISWRITEABLE(source)) {
    refuse(PyExc_ValueError, array.label, " is read-only");
  }
  array.item = *item;
  array.swapped = PyArray_ISBYTESWAPPED(source);
  array.data = static_cast<std::byte*>(PyArray_DATA(source));
  array.shape.assign(PyArray_DIMS(source), PyArray_NDIM(source));
  array.strides.assign(PyArray_STRIDES(source), PyArray_NDIM(source));
  return true;
}

bool read_buffer(Array& array, Use use) {
  constexpr int kGetBuffer = 1;  // Py_bf_getbuffer, which the limited API of 3.10 does not name.
  if (!PyType_GetSlot(Py_TYPE(array.owner.ptr()), kGetBuffer)) return false;
  // NumPy's scalars are buffers too, though a bfloat16 one cannot describe itself as such.
  const bool scalar = use != Use::output && PyArray_IsScalar(array.owner.ptr(), Generic);
  const nb::object view =
      scalar ? array.owner : checked(PyMemoryView_FromObject(array.owner.ptr()));
  array.owner = checked(PyArray_FromAny(view.ptr(), nullptr, 0, 0, 0, nullptr));
  return read_numpy(array, use);
}

nb::object new_numpy(const Dims& shape, Item item) {
  std::array<npy_intp, kMostAxes> counts;
  std::copy(shape.begin(), shape.end(), counts.begin());
  return checked(PyArray_Empty(shape.size(), counts.data(), dtype_for(item), 0));
}

std::optional<Item> numpy_item(nb::handle dtype) {
  // To NumPy, the string "f16" means a float of 16 bytes.
  if (!PyArray_DescrCheck(dtype.ptr()) && !PyType_Check(dtype.ptr())) return std::nullopt;
  PyArray_Descr* found = nullptr;
  if (!PyArray_DescrConverter(dtype.ptr(), &found)) throw nb::python_error();
  const nb::object keep = checked(found);
  const auto item = item_of(found);
  return item && is_float(*item) ? item : std::nullopt;
}

}  // namespace samebit::python
