// A worker is one contender in a process of its own. worker.cpp has the main function and the
// protocol, and each contender's file defines its version and one loader or both.
#pragma once

#include <functional>
#include <string>

#include "measure/layer_work.hpp"
#include "measure/work.hpp"

namespace samebit::bench {

/// What is fixed for a worker's life.
struct Setup {
  Runtime runtime;
  int threads;
  /// Which of its ways of doing the work the contender is to use.
  std::string mode;
};

/// The contender's version, as it reports it.
std::string contender_version();

/// Prepares the contender's copies of `b`. Returns nothing if this mode cannot do the work.
Loaded load_contender(const Setup& setup, const Work& work, const Buffer& b);

struct LayerContender {
  Call call = {};   ///< Empty if this mode cannot do the work.
  int repeats = 1;  ///< How many times one call does it.
  /// Copies the last call's output to `y`, if the contender keeps its own.
  std::function<void()> fetch = [] {};
};

/// The operands outlive the result.
LayerContender load_layer(const Setup& setup, const LayerWork& work, const LayerOperands& in);

}  // namespace samebit::bench
