#include "worker.hpp"

namespace samebit::bench {

std::string contender_version() { return std::string(version()); }

Loaded load_contender(const Setup& setup, const Work& work, const Buffer& b) {
  return load(setup.runtime, work, b);
}

LayerContender load_layer(const Setup& setup, const LayerWork& work, const LayerOperands& in) {
  return {layer_call(setup.runtime, work, in)};
}

}  // namespace samebit::bench
