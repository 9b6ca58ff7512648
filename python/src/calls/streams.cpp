#include "calls/streams.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

namespace samebit::python {
namespace {

std::string device_of(const Array& array) {
  return array.home ? std::string(array.home->runtime.device())
                    : "cuda:" + std::to_string(array.cuda_device);
}

}  // namespace

const Engine& engine_on(std::string_view device, void* stream, Math math) {
  // The GIL guards it. It is never destroyed, since the streams may be gone by then.
  static auto& open = *new std::map<std::tuple<std::string, void*, Math>, Engine>;
  const std::tuple key(std::string(device), stream, math);
  if (const auto found = open.find(key); found != open.end()) return found->second;
  Engine engine = without_gil(
      [&] { return Engine({.device = std::string(device), .math = math, .stream = stream}); });
  engine.implicit = true;
  return open.emplace(key, std::move(engine)).first->second;
}

const Engine& engine_of(const Array& array, Math math) {
  return engine_on(device_of(array), array.cuda_stream, math);
}

const Engine& engine_for(const Engine* given, std::span<Array* const> arrays) {
  if (given) return *given;
  for (const Array* array : arrays) {
    if (array->home) return *array->home;
    if (array->on_gpu) return engine_of(*array, Math::exact);
  }
  return engine_or_default(nullptr);
}

void follow(const Runtime& later, const Event& event) {
  later.wait_for(event);
  later.commit();  // Only then is the wait sure to be on the stream.
}

void Turn::admit_gpu(Array& array) {
  const Runtime& runtime = engine_.runtime;
  if (const std::string device = device_of(array); device != runtime.device()) {
    refuse(PyExc_ValueError, array.label, " is on ", device, ", but the runtime is on ",
           runtime.device());
  }
  // The library would order two runtimes by itself, but only once the second uses the tensor. This
  // way, whoever has waited for a Tensor's own runtime has waited for all the work on it.
  const Engine* other = array.home;
  if (!array.home) {
    array.tensor = runtime.wrap(array.memory());
    ending_ = std::max(ending_, array.kind == Kind::torch ? Ending::commit : Ending::wait);
    other = array.cuda_stream == runtime.stream() ? &engine_ : &engine_of(array, runtime.math());
  }
  if (other->id == engine_.id) return;
  ending_ = std::max(ending_, Ending::commit);
  if (std::ranges::count(others_, other->id, &Engine::id) == 0) others_.push_back(other);
}

void Turn::begin() const {
  for (const Engine* other : others_) engine_.runtime.wait_for(other->runtime.commit());
}

void Turn::end() const {
  if (ending_ == Ending::wait) return engine_.runtime.synchronize();
  const Event done = engine_.runtime.commit();
  for (const Engine* other : others_) follow(other->runtime, done);
}

}  // namespace samebit::python
