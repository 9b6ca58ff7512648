// The whole C++ interface of the core library. The file readers are in samebit/io.hpp.
#pragma once

#include "samebit/device.hpp"
#include "samebit/error.hpp"
#include "samebit/executor.hpp"
#include "samebit/formats.hpp"
#include "samebit/layers.hpp"
#include "samebit/operations.hpp"
#include "samebit/runtime.hpp"
#include "samebit/tensor.hpp"
#include "samebit/types.hpp"
#include "samebit/view.hpp"
#include "samebit/weights.hpp"
