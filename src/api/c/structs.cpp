#include "core/c_structs.hpp"

using namespace samebit::c;

void samebit_view_init(samebit_view* view, size_t size) { init(kView, view, size); }

void samebit_epilogue_init(samebit_epilogue* epilogue, size_t size) {
  init(kEpilogue, epilogue, size);
}

void samebit_product_init(samebit_product* product, size_t size) { init(kProduct, product, size); }

void samebit_projection_init(samebit_projection* projection, size_t size) {
  init(kProjection, projection, size);
}

void samebit_executor_init(samebit_executor* executor, size_t size) {
  init(kExecutor, executor, size);
}

void samebit_runtime_options_init(samebit_runtime_options* options, size_t size) {
  init(kRuntimeOptions, options, size);
}

void samebit_call_options_init(samebit_call_options* options, size_t size) {
  init(kCallOptions, options, size);
}

void samebit_blocks_init(samebit_blocks* blocks, size_t size) { init(kBlocks, blocks, size); }

void samebit_packed_memory_init(samebit_packed_memory* memory, size_t size) {
  init(kPackedMemory, memory, size);
}

void samebit_device_memory_init(samebit_device_memory* memory, size_t size) {
  init(kDeviceMemory, memory, size);
}

void samebit_event_init(samebit_event* event, size_t size) { init(kEvent, event, size); }

void samebit_counters_init(samebit_counters* counters, size_t size) {
  init(kCounters, counters, size);
}

void samebit_lane_info_init(samebit_lane_info* info, size_t size) { init(kLaneInfo, info, size); }

void samebit_device_info_init(samebit_device_info* info, size_t size) {
  init(kDeviceInfo, info, size);
}

void samebit_bool_view_init(samebit_bool_view* view, size_t size) { init(kBoolView, view, size); }

void samebit_index_view_init(samebit_index_view* view, size_t size) {
  init(kIndexView, view, size);
}

void samebit_block_view_init(samebit_block_view* view, size_t size) {
  init(kBlockView, view, size);
}

void samebit_cache_init(samebit_cache* cache, size_t size) { init(kCache, cache, size); }

void samebit_attention_options_init(samebit_attention_options* options, size_t size) {
  init(kAttentionOptions, options, size);
}

void samebit_norm_options_init(samebit_norm_options* options, size_t size) {
  init(kNormOptions, options, size);
}

void samebit_yarn_init(samebit_yarn* yarn, size_t size) { init(kYarn, yarn, size); }

void samebit_rope_options_init(samebit_rope_options* options, size_t size) {
  init(kRopeOptions, options, size);
}

void samebit_elementwise_options_init(samebit_elementwise_options* options, size_t size) {
  init(kElementwiseOptions, options, size);
}
