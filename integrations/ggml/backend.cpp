#include "backend.hpp"

#include <memory>
#include <stdexcept>
#include <string_view>

#include "buffer.hpp"
#include "coverage.hpp"
#include "ggml-backend-impl.h"
#include "ggml-cpp.h"
#include "ggml-impl.h"
#include "plan.hpp"

namespace samebit::ggml {
namespace {

constexpr const char* kUseReference = "ggml_backend_cpu_set_use_ref";

/// The CPU's device, with the hooks that it had.
struct {
  ggml_backend_dev_t device;
  ggml_backend_device_i hooks;
  ggml_backend_reg_i registry_hooks;
} cpu;

ggml_backend_ptr make_plain_backend() {
  ggml_backend_ptr backend(cpu.hooks.init_backend(cpu.device, nullptr));
  if (!backend) throw std::runtime_error("ggml's CPU back end cannot start");
  return backend;
}

/// It shares the context of a plain back end, so ggml's setters of threads and so on work on it.
struct Backend : ggml_backend {
  explicit Backend(ggml_backend_ptr made) : ggml_backend(*made), plain(std::move(made)) {}

  ggml_backend_ptr plain;
  std::unique_ptr<Plan> plan;
  std::uint64_t planned = 0;  ///< The graph's identifier, if it has one.
  Team team;
  Workspace workspace{team};
  bool is_reference = false;  ///< A test wants ggml's own results.
};

ggml_status compute(ggml_backend_t backend, ggml_cgraph* graph) {
  Backend& self = *static_cast<Backend*>(backend);
  if (self.is_reference) return self.plain->iface.graph_compute(self.plain.get(), graph);
  try {
    if (std::exchange(self.planned, 0) != graph->uid || graph->uid == 0) {
      self.plan = std::make_unique<Plan>(*graph, self.team, self.workspace);
      lock_like_host(*graph);
    }
    const ggml_status status = self.plan->compute(self.plain.get(), *graph);
    self.planned = graph->uid;
    return status;
  } catch (const std::exception& error) {
    GGML_LOG_ERROR("samebit cannot compute %s\n", error.what());
    return GGML_STATUS_FAILED;
  }
}

void use_reference(ggml_backend_t backend, bool is_reference) {
  if (backend->iface.graph_compute == compute)
    static_cast<Backend*>(backend)->is_reference = is_reference;
  reinterpret_cast<decltype(&use_reference)>(
      cpu.registry_hooks.get_proc_address(cpu.device->reg, kUseReference))(backend, is_reference);
}

}  // namespace

void take_over_cpu() {
  ggml_backend_dev_t device = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
  if (!device) throw std::runtime_error("ggml's CPU back end must be loaded first");
  if (ggml_backend_reg_get_proc_address(device->reg, kUseReference) ==
      reinterpret_cast<void*>(use_reference))
    return;
  cpu = {device, device->iface, device->reg->iface};
  device->iface.init_backend = [](ggml_backend_dev_t own, const char*) {
    return make_backend(own);
  };
  device->iface.supports_buft = [](ggml_backend_dev_t own, ggml_backend_buffer_type_t type) {
    return type == buffer_type() || cpu.hooks.supports_buft(own, type);
  };
  device->iface.supports_op = [](ggml_backend_dev_t, const ggml_tensor* node) {
    return takes_packed(*node) || (!needs_unpacking(*node) && cpu_supports(*node));
  };
  device->reg->iface.get_proc_address = [](ggml_backend_reg_t, const char* name) {
    return cpu_function(name);
  };
}

ggml_backend_t make_backend(ggml_backend_dev_t device) try {
  auto backend = std::make_unique<Backend>(make_plain_backend());
  backend->device = device;
  backend->iface.get_name = [](ggml_backend_t own) { return ggml_backend_dev_name(own->device); };
  backend->iface.free = [](ggml_backend_t own) { delete static_cast<Backend*>(own); };
  backend->iface.graph_compute = compute;
  return backend.release();
} catch (const std::exception& error) {
  GGML_LOG_ERROR("samebit cannot start: %s\n", error.what());
  return nullptr;
}

bool cpu_supports(const ggml_tensor& node) { return cpu.hooks.supports_op(cpu.device, &node); }

void* cpu_function(const char* name) {
  if (name == std::string_view(kUseReference)) return reinterpret_cast<void*>(use_reference);
  return cpu.registry_hooks.get_proc_address(cpu.device->reg, name);
}

void with_threads(int threads, const std::function<void(Executor&)>& work) {
  if (threads == 1) return work(this_thread());
  const ggml_backend_ptr backend = make_plain_backend();
  reinterpret_cast<ggml_backend_set_n_threads_t>(cpu_function(kSetThreads))(
      backend.get(), std::min(threads, GGML_MAX_N_THREADS));
  const auto team = std::make_unique<Team>();
  std::exception_ptr failure;
  Job job(*team, [&] {
    try {
      work(*team);
    } catch (...) {
      failure = std::current_exception();
    }
  });
  ggml_tensor* node = job.start();
  ggml_cgraph graph = {};
  graph.nodes = &node;
  graph.n_nodes = 1;
  const ggml_status status = ggml_backend_graph_compute(backend.get(), &graph);
  if (failure) std::rethrow_exception(failure);
  if (status != GGML_STATUS_SUCCESS) throw std::runtime_error(ggml_status_to_string(status));
}

}  // namespace samebit::ggml
