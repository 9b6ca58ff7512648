// ggml's products. Modes: "plain" and "repacked".
#include "ggml.hpp"

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml.h>
#include <strings.h>

#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#include "worker.hpp"

namespace samebit::bench {
namespace {

ggml_backend_buffer_type_t repacking_buffer_type(ggml_backend_t backend) {
  const auto extra_types =
      reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(ggml_backend_reg_get_proc_address(
          ggml_backend_cpu_reg(), "ggml_backend_dev_get_extra_bufts"));
  for (auto* type = extra_types(ggml_backend_get_device(backend)); *type != nullptr; ++type) {
    if (std::strcmp(ggml_backend_buft_name(*type), "CPU_REPACK") == 0) return *type;
  }
  throw std::runtime_error("this ggml was built without repacking");
}

// Room for `count` small graphs, without their data.
std::shared_ptr<ggml_context> new_context(std::size_t count) {
  const std::size_t each = 2 * ggml_tensor_overhead() + ggml_graph_overhead_custom(8, false);
  return {ggml_init({count * each, nullptr, true}), ggml_free};
}

}  // namespace

ggml_backend_t start_backend(int threads) {
  const auto log = [](ggml_log_level level, const char* text, void*) {
    if (level != GGML_LOG_LEVEL_DEBUG) std::fputs(text, stderr);
  };
  ggml_log_set(log, nullptr);
  ggml_backend_t backend = ggml_backend_cpu_init();
  ggml_threadpool_params parameters = ggml_threadpool_params_default(threads);
  ggml_backend_cpu_set_n_threads(backend, threads);
  ggml_backend_cpu_set_threadpool(backend, ggml_threadpool_new(&parameters));
  return backend;
}

ggml_type type_of(Format format) {
  for (int id = 0; id < GGML_TYPE_COUNT; ++id) {
    const auto type = static_cast<ggml_type>(id);
    const char* type_name = ggml_type_name(type);
    if (type_name != nullptr && strcasecmp(type_name, name(format).data()) == 0) return type;
  }
  return GGML_TYPE_COUNT;
}

std::string contender_version() { return ggml_version(); }

Loaded load_contender(const Setup& setup, const Work& work, const Buffer& b) {
  static ggml_backend* const backend = start_backend(setup.threads);
  const ggml_type type = type_of(work.format);
  if (type == GGML_TYPE_COUNT || work.operation != Operation::linear) return {};

  const auto context = new_context(work.copies());
  std::vector<ggml_tensor*> copies(work.copies());
  for (auto& copy : copies) copy = ggml_new_tensor_2d(context.get(), type, work.k, work.n);
  const bool repacked = setup.mode == "repacked";
  const std::shared_ptr<ggml_backend_buffer> memory(
      ggml_backend_alloc_ctx_tensors_from_buft(context.get(), repacked
                                                                  ? repacking_buffer_type(backend)
                                                                  : ggml_backend_cpu_buffer_type()),
      ggml_backend_buffer_free);
  // It has repacked kernels for only some formats.
  if (repacked && copies[0]->extra == nullptr) return {};
  ggml_backend_tensor_set(copies[0], b.data(), 0, b.size());
  for (std::size_t i = 1; i < copies.size(); ++i) {
    std::memcpy(copies[i]->data, copies[0]->data, b.size());
  }

  return [work, context, memory, copies](const Operands& in) -> Call {
    const auto graph_context = new_context(copies.size());
    ggml_tensor* x = ggml_new_tensor_2d(graph_context.get(),
                                        type_of(parse_format(name(work.a_type))), work.k, in.m);
    x->data = in.a.data();
    std::vector<ggml_cgraph*> graphs;
    for (ggml_tensor* weights : copies) {
      ggml_tensor* y = ggml_mul_mat(graph_context.get(), weights, x);
      y->data = in.d.data();
      graphs.push_back(ggml_new_graph_custom(graph_context.get(), 8, false));
      ggml_build_forward_expand(graphs.back(), y);
    }
    return [graph_context, graphs](std::size_t copy) {
      ggml_backend_graph_compute(backend, graphs[copy]);
    };
  };
}

}  // namespace samebit::bench
