// The parts of samebit._core that have files of their own.
#pragma once

#include <nanobind/nanobind.h>

namespace samebit::python {

void bind_attention(nanobind::module_& module);
/// The operations over an array's last axis.
void bind_rows(nanobind::module_& module);
void bind_tensor(nanobind::module_& module);
/// With Event, Counters, lanes and devices.
void bind_runtime(nanobind::module_& module);

}  // namespace samebit::python
