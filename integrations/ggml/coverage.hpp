// What may be left to ggml, and what to say about the rest.
#pragma once

#include <string>

#include "ggml.h"

namespace samebit::ggml {

/// Whether `node` needs no work: it is data, a view, empty or on a branch that was not chosen.
bool is_idle(const ggml_tensor& node);

/// Whether `node` multiplies by weights in our buffers, or looks rows up in them, as we can.
bool takes_packed(const ggml_tensor& node);
/// Whether it reads our buffers in any other way.
bool needs_unpacking(const ggml_tensor& node);

/// Whether ggml's kernels give the same bits for `node` everywhere: each element is a copy, a
/// choice, or one IEEE operation.
bool is_exact_in_ggml(const ggml_tensor& node);

/// Whether `node` is in a layer for which llama.cpp builds other arithmetic for another batch. No
/// operation shows that, so such nodes are known by llama.cpp's names for them.
bool depends_on_batch(const ggml_tensor& node);

/// Says, once for each operation, that the bits of `node` may vary. With SAMEBIT_STRICT it throws.
/// `detail` follows the operation's name.
void report(const ggml_tensor& node, const std::string& detail);
/// The same for a node that ggml computes, which its types may explain.
void report(const ggml_tensor& node);

/// Reports the nodes that other devices compute, in the graph that this is a part of.
void report_other_devices(const ggml_cgraph& part);

}  // namespace samebit::ggml
