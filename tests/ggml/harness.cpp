#include "ggml/harness.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/support/random.hpp"

namespace samebit::test {

std::vector<Format> ggml_formats() {
  std::vector<Format> all(formats().begin(), formats().end());
  std::erase(all, Format::i8);
  return all;
}

ggml_type ggml_type_of(Format format) {
  for (int i = 0; i < GGML_TYPE_COUNT; ++i) {
    const char* theirs = ggml_type_name(static_cast<ggml_type>(i));
    if (theirs && strcasecmp(theirs, name(format).data()) == 0) return static_cast<ggml_type>(i);
  }
  throw std::invalid_argument("ggml has no " + std::string(name(format)));
}

Bytes bytes_of(const ggml_tensor* tensor) {
  Bytes bytes(ggml_nbytes(tensor));
  ggml_backend_tensor_get(tensor, bytes.data(), 0, bytes.size());
  return bytes;
}

void log_to(std::string& log) {
  ggml_log_set(
      [](ggml_log_level level, const char* text, void* to) {
        if (level == GGML_LOG_LEVEL_ERROR || level == GGML_LOG_LEVEL_WARN)
          *static_cast<std::string*>(to) += text;
      },
      &log);
}

Ggml::Ggml() {
  log_to(log);
  static ggml_backend_reg* const plugin = [] {
    ggml_backend_load_all_from_path(GGML_FOLDER);
    return ggml_backend_load(PLUGIN);
  }();
  if (!plugin) throw std::runtime_error(log);
  device = ggml_backend_reg_dev_get(plugin, 0);
  ours_.reset(ggml_backend_dev_init(device, nullptr));
  cpu_.reset(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
}

ggml_tensor* Ggml::allocate(ggml_tensor* tensor, ggml_backend_buffer_type_t type) {
  if (!type) type = ggml_backend_dev_buffer_type(device);
  ggml_backend_buffer_t buffer =
      ggml_backend_buft_alloc_buffer(type, ggml_backend_buft_get_alloc_size(type, tensor));
  buffers_.emplace_back(buffer);
  ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
  ggml_backend_tensor_alloc(buffer, tensor, ggml_backend_buffer_get_base(buffer));
  return tensor;
}

ggml_tensor* Ggml::weights(const Blocks& stored, Index matrices, ggml_backend_buffer_type_t type) {
  ggml_tensor* tensor = ggml_new_tensor_3d(context, ggml_type_of(stored.format), stored.k,
                                           stored.n / matrices, matrices);
  ggml_backend_tensor_set(allocate(tensor, type), stored.bytes.data(), 0, stored.bytes.size());
  return tensor;
}

ggml_tensor* Ggml::on_host(ggml_tensor* tensor, const void* values) {
  allocate(tensor, ggml_backend_cpu_buffer_type());
  ggml_backend_buffer_set_usage(tensor->buffer, GGML_BACKEND_BUFFER_USAGE_ANY);
  ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
  return tensor;
}

ggml_tensor* Ggml::input(Index k, Index rows, Index ne2, Index ne3) {
  std::vector<float> values(k * rows * ne2 * ne3);
  Random random(buffers_.size());
  std::ranges::generate(values, [&] { return random.value(); });
  return on_host(ggml_new_tensor_4d(context, GGML_TYPE_F32, k, rows, ne2, ne3), values.data());
}

ggml_tensor* Ggml::indices(const std::vector<std::int32_t>& values, Index rows) {
  return on_host(ggml_new_tensor_2d(context, GGML_TYPE_I32, std::ssize(values) / rows, rows),
                 values.data());
}

ggml_status Ggml::run(std::initializer_list<ggml_tensor*> outputs, int threads) {
  ggml_cgraph* graph = ggml_new_graph_custom(context, 64, false);
  for (ggml_tensor* output : outputs) {
    ggml_set_output(output);
    ggml_build_forward_expand(graph, output);
  }
  std::array backends = {ours_.get(), cpu_.get()};
  for (ggml_backend_t backend : backends) {
    ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(ggml_backend_get_device(backend));
    reinterpret_cast<ggml_backend_set_n_threads_t>(ggml_backend_reg_get_proc_address(
        registry, "ggml_backend_set_n_threads"))(backend, threads);
  }
  scheduler_.reset(ggml_backend_sched_new(backends.data(), nullptr, 2, 64, false, true));
  return ggml_backend_sched_graph_compute(scheduler_.get(), graph);
}

}  // namespace samebit::test
