// What Array needs from each array library. Only NumPy is ever imported.
#pragma once

#include <dlpack/dlpack.h>

#include <optional>

#include "arrays/array.hpp"

namespace samebit::python {

// Each reader describes `array.owner` in `array`, or returns false if it is not that reader's kind.
bool read_numpy(Array& array, Use use);
bool read_buffer(Array& array, Use use);
bool read_torch(Array& array, Use use);
bool read_dlpack(Array& array, Use use);

/// A type's table of C functions, or null if it has none. It is a shortcut past __dlpack__, which
/// takes PyTorch microseconds, but it cannot tell whether an array is read-only.
const DLPackExchangeAPI* exchange_of(nb::handle type);
/// Reads an array through `exchange`, or through __dlpack__ if that is null.
void read_through(const DLPackExchangeAPI* exchange, Array& array, Use use);
/// Gives `array`, which has its shape and item, new memory and an owner of `exchange`'s type.
void allocate_through(const DLPackExchangeAPI& exchange, Array& array);

void import_numpy();
nb::object new_numpy(const Dims& shape, Item item);
/// The float type that a NumPy dtype or scalar type stands for, if any.
std::optional<Item> numpy_item(nb::handle dtype);

/// Whether `like`'s library has the array API's from_dlpack, which export_to needs.
bool has_importer(const Array& like);
/// An object whose __dlpack__ lends the array as it is, and takes no notice of streams.
nb::object producer_of(const Array& array, int device_type, int device_id);
/// `result`'s memory as an array of `like`'s library.
nb::object export_to(const Array& like, const Array& result);

Array new_tensor(const Array& like, const Dims& shape, Item item);

/// What a call needs of PyTorch, looked up once and never freed.
struct Torch {
  nb::handle module;
  nb::handle tensor;
  nb::handle parameter;
  nb::handle is_grad_enabled;
  nb::handle get_num_threads;
  nb::handle increment_version;
  const DLPackExchangeAPI* exchange;
};

/// Null until the program has imported PyTorch.
const Torch* loaded_torch();

}  // namespace samebit::python
