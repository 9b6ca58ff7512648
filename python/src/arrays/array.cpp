#include "arrays/array.hpp"

#include <algorithm>
#include <cfenv>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "arrays/frameworks.hpp"
#include "calls/tensor.hpp"

namespace samebit::python {
namespace {

struct Place {
  std::byte* data;
  const Dims& strides;
};

void copy_items(const Array& array, Place from, Place to, bool swap, int axis = 0) {
  if (axis == array.shape.size()) {
    const std::int64_t size = size_of(array.item);
    swap ? std::reverse_copy(from.data, from.data + size, to.data)
         : std::copy(from.data, from.data + size, to.data);
    return;
  }
  const std::int64_t count = to.strides[axis] == 0 ? 1 : array.shape[axis];
  for (std::int64_t i = 0; i < count; ++i) {
    copy_items(array, {from.data + i * from.strides[axis], from.strides},
               {to.data + i * to.strides[axis], to.strides}, swap, axis + 1);
  }
}

std::pair<std::uintptr_t, std::uintptr_t> bounds_of(const Array& array) {
  auto low = reinterpret_cast<std::uintptr_t>(array.data);
  auto high = low + size_of(array.item);
  for (int axis = 0; axis < array.shape.size(); ++axis) {
    (array.strides[axis] < 0 ? low : high) += array.strides[axis] * (array.shape[axis] - 1);
  }
  return {low, high};
}

}  // namespace

bool operator==(const Dims& left, const Dims& right) { return std::ranges::equal(left, right); }

std::ostream& operator<<(std::ostream& stream, const Dims& dims) {
  stream << '(';
  for (int axis = 0; axis < dims.size(); ++axis) stream << (axis > 0 ? ", " : "") << dims[axis];
  return stream << (dims.size() == 1 ? ",)" : ")");
}

const char* name(Item item) {
  return std::array{
      "float32", "float16", "bfloat16", "uint8", "bool", "int64"}[static_cast<int>(item)];
}

void refuse_dtype(const Array& array, Use use, const std::string& found) {
  if (use == Use::blocks) {
    refuse(PyExc_TypeError, array.label, " has dtype ", found,
           ", but stored weights are uint8 of shape (n, bytes per row)");
  }
  if (array.also == Item::byte) {
    refuse(PyExc_TypeError, array.label, " has dtype ", found, ", but blocks are uint8");
  }
  if (array.also == Item::boolean) {
    refuse(
        PyExc_TypeError, array.label, " has dtype ", found,
        ", but must be bool, to say what is visible, or float32, float16 or bfloat16, to be added");
  }
  refuse(PyExc_TypeError, array.label, " has dtype ", found,
         ", but samebit works on float32, float16 and bfloat16; convert it first, as with ",
         array.label, array.kind == Kind::torch ? ".float()" : ".astype(numpy.float32)");
}

Array::Array(const char* argument, nb::handle object, Use use, Item extra)
    : label(argument), also(use == Use::blocks ? Item::byte : extra), owner(nb::borrow(object)) {
  if (!read_numpy(*this, use) && !read_torch(*this, use) && !read_resident(*this) &&
      !read_dlpack(*this, use) && !read_buffer(*this, use)) {
    refuse(PyExc_TypeError, label, " is of type ", nb::inst_name(object).c_str(),
           ", but must be a NumPy array, a PyTorch tensor or an array with DLPack; convert it "
           "first, as with numpy.asarray(",
           label,
           also == Item::byte      ? ", numpy.uint8)"
           : also == Item::boolean ? ", bool)"
                                   : ", numpy.float32)");
  }
  if (!is_float(item) && item != also) refuse_dtype(*this, use, name(item));
  if (!on_gpu) return;
  if (use == Use::blocks) {
    refuse(PyExc_ValueError, label,
           " is on a GPU, but stored weights must be in the host's memory");
  }
  if (!plain()) refuse(PyExc_ValueError, label, " is on a GPU, and misaligned for ", name(item));
}

DeviceMemory Array::memory() const {
  const DeviceKind place = on_gpu ? DeviceKind::cuda : DeviceKind::cpu;
  if (empty()) return {place};
  const auto [low, high] = bounds_of(*this);
  return {place, data - (reinterpret_cast<std::uintptr_t>(data) - low), high - low};
}

bool Array::plain() const {
  auto bits = reinterpret_cast<std::uintptr_t>(data);
  for (int axis = 0; axis < shape.size(); ++axis) bits |= shape[axis] > 1 ? strides[axis] : 0;
  return (!swapped && (bits & (size_of(item) - 1)) == 0) || empty();
}

bool Array::contiguous() const {
  std::int64_t step = size_of(item);
  for (int axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != step) return empty();
  }
  return true;
}

bool Array::overlaps_itself() const {
  if (contiguous()) return false;
  std::vector<Axis> axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back({shape[axis], std::abs(strides[axis])});
  }
  std::ranges::sort(axes, {}, &Axis::stride);
  // An axis that steps past all the finer ones adds no overlap, and slices have no other kind.
  std::size_t tangled = 0;
  std::int64_t span = size_of(item);
  std::int64_t room = 1;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const bool steps_past = axes[axis].stride >= span;
    span += axes[axis].stride * (axes[axis].count - 1);
    if (steps_past) continue;
    tangled = axis + 1;
    room = span / size_of(item);
  }
  std::vector<std::int64_t> offsets = {0};
  for (const Axis& axis : std::span(axes).first(tangled)) {
    const std::int64_t finer = std::ssize(offsets);
    if (axis.count > room / finer) return true;
    for (std::int64_t i = finer; i < finer * axis.count; ++i) {
      offsets.push_back(offsets[i - finer] + axis.stride);
    }
  }
  std::ranges::sort(offsets);
  const auto meet = [&](std::int64_t low, std::int64_t high) { return high - low < size_of(item); };
  return std::ranges::adjacent_find(offsets, meet) != offsets.end();
}

bool Array::near(const Array& other) const {
  if (!*this || !other || empty() || other.empty()) return false;
  const auto [low, high] = bounds_of(*this);
  const auto [other_low, other_high] = bounds_of(other);
  return low < other_high && other_low < high;
}

std::int64_t Array::lay_out(bool keep_repeats) {
  std::int64_t bytes = size_of(item);
  for (int axis = shape.size(); axis-- > 0;) {
    if (keep_repeats && strides[axis] == 0) continue;
    strides[axis] = bytes;
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(shape[axis], 1), &bytes)) {
      throw std::bad_alloc();
    }
  }
  return empty() ? 0 : bytes;
}

void Array::reallocate(bool keep_repeats) {
  from_ = std::make_unique<Moved>(Moved{nullptr, data, strides, swapped});
  from_->memory.reset(new std::byte[lay_out(keep_repeats)]);
  data = from_->memory.get();
  swapped = false;
  tensor.reset();
}

void Array::relocate(bool keep_repeats) {
  reallocate(keep_repeats);
  const Unlocked unlocked;
  copy_items(*this, {from_->data, from_->strides}, {data, strides}, from_->swapped);
}

void Array::write_back() const {
  if (!from_) return;
  const Unlocked unlocked;
  copy_items(*this, {data, strides}, {from_->data, from_->strides}, from_->swapped);
}

Array input(const char* argument, nb::handle object, Use use, Item also) {
  Array array(argument, object, use, also);
  if (!array.plain()) array.relocate(true);
  return array;
}

Array indices(const char* argument, nb::handle object) {
  // Those on a GPU stay there, so that a graph can be replayed with new ones.
  if (nb::getattr(object, "is_cuda", nb::none()).is(nb::bool_(true))) {
    const std::string dtype = text_of(object.attr("dtype"));
    if (dtype.find("int") == std::string::npos)
      refuse(PyExc_TypeError, argument, " has dtype ", dtype, ", but must hold integers");
    return input(argument, dtype.ends_with("int64") ? nb::borrow(object) : object.attr("long")(),
                 Use::operand, Item::index);
  }
  const nb::module_ numpy = nb::module_::import_("numpy");
  const bool lent = nb::hasattr(object, "__dlpack__") && !nb::hasattr(object, "__array__");
  const nb::object given = numpy.attr(lent ? "from_dlpack" : "asanyarray")(object);
  const std::string dtype = text_of(given.attr("dtype").attr("kind"));
  if (dtype != "i" && dtype != "u") {
    refuse(PyExc_TypeError, argument, " has dtype ", text_of(given.attr("dtype")),
           ", but must hold integers");
  }
  const nb::object wide = given.attr("astype")("int64", nb::arg("copy") = false);
  if (dtype == "u" && nb::bool_(numpy.attr("less")(wide, 0).attr("any")())) {
    refuse(PyExc_ValueError, argument, " has a value that int64 cannot hold");
  }
  return input(argument, wide, Use::operand, Item::index);
}

Array new_array(const Array& like, const Dims& shape, Item item, const Engine& engine) {
  if (like.kind == Kind::torch) return new_tensor(like, shape, item);
  if (is_float(item) && (like.kind == Kind::samebit || like.on_gpu))
    return new_resident(engine, shape, item);
  // Only NumPy's own bfloat16 needs ml_dtypes. Other libraries just need the memory.
  const bool lent = like.kind == Kind::other && has_importer(like);
  Array result("out", new_numpy(shape, lent && item == Item::bf16 ? Item::f16 : item), Use::output,
               item);
  result.item = item;
  return result;
}

nb::object deliver(const Array& result, const Array& like) {
  if (like.kind == Kind::torch) return result.owner;
  if (like.kind == Kind::other && has_importer(like)) return export_to(like, result);
  const bool scalar = result.kind == Kind::numpy && result.shape.size() == 0;
  return scalar ? result.owner[nb::tuple()] : result.owner;
}

float to_float(const char* argument, nb::handle number) {
  if (PyFloat_CheckExact(number.ptr()) && PyFloat_AsDouble(number.ptr()) == 1) return 1;
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  // Being volatile keeps the conversion between the two changes of mode.
  const volatile auto value = static_cast<float>(PyFloat_AsDouble(number.ptr()));
  std::fesetenv(&callers);
  if (PyErr_Occurred()) {
    PyErr_Clear();
    refuse(PyExc_TypeError, argument, " is ", nb::repr(number).c_str(), ", but must be a float");
  }
  return value;
}

std::optional<float> to_optional_float(const char* argument, nb::handle number) {
  return number.is_none() ? std::nullopt : std::optional(to_float(argument, number));
}

Item parse_item(const char* argument, nb::handle dtype) {
  if (const auto item = numpy_item(dtype)) return *item;
  const std::string text = text_of(dtype);
  for (const Item item : {Item::f32, Item::f16, Item::bf16}) {
    if (text == name(item) || text == std::string("torch.") + name(item) ||
        text == samebit::name(static_cast<DType>(item))) {
      return item;
    }
  }
  refuse(PyExc_TypeError, argument, " is ", nb::repr(dtype).c_str(),
         ", but must be float32, float16 or bfloat16");
}

}  // namespace samebit::python
