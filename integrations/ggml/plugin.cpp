// What ggml finds when it loads this file: an accelerator, which llama.cpp gives the weights to.
#include <exception>
#include <string>
#include <string_view>

#include "backend.hpp"
#include "buffer.hpp"
#include "coverage.hpp"
#include "ggml-backend-impl.h"
#include "ggml-impl.h"
#include "ggml-version.h"
#include "team.hpp"

#ifdef _WIN32
#include <windows.h>
#endif

namespace samebit::ggml {
namespace {

class Plugin {
 public:
  static Plugin& instance() {
    static auto* const plugin = new Plugin;  // ggml may use it while the program exits.
    return *plugin;
  }

  ggml_backend_reg registry = {GGML_BACKEND_API_VERSION, registry_hooks(), nullptr};

 private:
  Plugin() {
    // The work is done by the CPU's back end. The accelerator's own belongs to a twin, which knows
    // only the host's memory. It takes the rare node that cannot read packed weights, so that
    // ggml's scheduler unpacks them for it.
    twin_.iface.get_buffer_type = [](ggml_backend_dev_t) { return ggml_backend_cpu_buffer_type(); };
    twin_.iface.supports_buft = [](ggml_backend_dev_t, ggml_backend_buffer_type_t type) {
      return type != buffer_type() && ggml_backend_buft_is_host(type);
    };
    twin_.iface.supports_op = [](ggml_backend_dev_t, const ggml_tensor* node) {
      return needs_unpacking(*node) && cpu_supports(*node);
    };
    buffer_type()->device = &device_;
  }

  static ggml_backend_reg_i registry_hooks() {
    ggml_backend_reg_i hooks = {};
    hooks.get_name = [](ggml_backend_reg_t) { return "samebit"; };
    hooks.get_device_count = [](ggml_backend_reg_t) { return std::size_t{1}; };
    hooks.get_device = [](ggml_backend_reg_t, std::size_t) { return &instance().device_; };
    hooks.get_proc_address = [](ggml_backend_reg_t, const char* name) {
      return name == std::string_view(kSetThreads) ? cpu_function(name) : nullptr;
    };
    return hooks;
  }

  static ggml_backend_device_i device_hooks() {
    ggml_backend_device_i hooks = {};
    hooks.get_name = [](ggml_backend_dev_t) { return "samebit"; };
    hooks.get_description = [](ggml_backend_dev_t) { return instance().description_.c_str(); };
    hooks.get_memory = [](ggml_backend_dev_t, std::size_t* free, std::size_t* total) {
      *free = *total = 0;  // It has none besides the host's.
    };
    hooks.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_ACCEL; };
    hooks.get_props = [](ggml_backend_dev_t device, ggml_backend_dev_props* properties) {
      *properties = {};
      properties->name = ggml_backend_dev_name(device);
      properties->description = ggml_backend_dev_description(device);
      properties->type = ggml_backend_dev_type(device);
      properties->caps.mmap_support = true;
    };
    hooks.init_backend = [](ggml_backend_dev_t, const char*) {
      return make_backend(&instance().twin_);
    };
    hooks.get_buffer_type = [](ggml_backend_dev_t) { return buffer_type(); };
    hooks.supports_op = [](ggml_backend_dev_t, const ggml_tensor* node) {
      return ggml_op_is_empty(node->op) || takes_packed(*node);
    };
    hooks.supports_buft = [](ggml_backend_dev_t, ggml_backend_buffer_type_t type) {
      return type == buffer_type() || ggml_backend_buft_is_host(type);
    };
    return hooks;
  }

  std::string description_ =
      "samebit " + std::string(version()) + ", " + std::string(runtime().lane());
  ggml_backend_device device_ = {device_hooks(), &registry, nullptr};
  ggml_backend_device twin_ = device_;
};

}  // namespace
}  // namespace samebit::ggml

extern "C" [[gnu::visibility("default")]] ggml_backend_reg_t ggml_backend_init() try {
  // ggml checks only an API version, which it does not raise each time that its tables change.
  if (ggml_version() != std::string_view(GGML_VERSION) ||
      ggml_commit() != std::string_view(GGML_COMMIT)) {
    GGML_LOG_ERROR(
        "samebit is not used: its plug-in was built for ggml %s (commit %s), but this program has "
        "ggml %s (commit %s). Build it again with SAMEBIT_GGML_BUILD set to this program's build "
        "folder, or with SAMEBIT_GGML_SOURCE and SAMEBIT_GGML_LIBRARIES set to its source and its "
        "installed libraries.\n",
        GGML_VERSION, GGML_COMMIT, ggml_version(), ggml_commit());
    return nullptr;
  }
  ggml_backend_reg& registry = samebit::ggml::Plugin::instance().registry;
  samebit::ggml::take_over_cpu();
#ifdef _WIN32
  // The CPU's device keeps our hooks, so their code must stay. Elsewhere the linker sees to that.
  HMODULE self = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&ggml_backend_init), &self);
#endif
  return &registry;
} catch (const std::exception& error) {
  GGML_LOG_ERROR("samebit is not used: %s\n", error.what());
  return nullptr;
}
