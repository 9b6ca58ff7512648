// The C interface: products, and their scratch sizes.
#include <memory>

#include "api/c/handles.hpp"

using namespace samebit;
using namespace samebit::c;

namespace {

Epilogue epilogue_of(const samebit_epilogue* given, const Path& path) {
  Epilogue epilogue;
  if (!given) return epilogue;
  const samebit_epilogue from = load(kEpilogue, given, path);
  epilogue.alpha = from.alpha;
  epilogue.beta = if_set(from.beta);
  epilogue.activation = static_cast<Activation>(from.activation);
  if (from.c) epilogue.c = view_of(from.c, {"c", &path});
  if (from.bias) epilogue.bias = view_of(from.bias, {"bias", &path});
  if (from.gate) epilogue.gate = view_of(from.gate, {"gate", &path});
  return epilogue;
}

Product member_of(const samebit_product& from, const Path* path) {
  return {view_of(from.a, {"a", path}), view_of(from.b, {"b", path}),
          view_of<void>(from.d, {"d", path}), epilogue_of(from.epilogue, {"epilogue", path})};
}

Projection member_of(const samebit_projection& from, const Path* path) {
  return {required(from.weights, {"weights", path})->weights, view_of<void>(from.y, {"y", path}),
          epilogue_of(from.epilogue, {"epilogue", path}),
          list_of(from.x_rows, from.x_row_count, {"x_rows", path}),
          list_of(from.y_rows, from.y_row_count, {"y_rows", path})};
}

/// The caller's array in its C++ form, in memory that the runtime lends.
template <class Member>
class Group {
 public:
  template <class T>
  Group(samebit_runtime& runtime, const c::Kind<T>& kind, const T* first, std::size_t count,
        const char* label)
      : Group() {  // Once this has returned, a refusal runs the destructor.
    if (count == 0) return;
    if (count > PTRDIFF_MAX / sizeof(Member)) refuse("count is ", count, ", which overflows");
    // The array has the caller's stride, which is not sizeof(T) if it was built for another
    // version.
    const std::size_t stride = checked_size(kind, first, {label, nullptr, 0});
    memory_ = runtime.groups.lease(count * sizeof(Member));
    members_ = reinterpret_cast<Member*>(memory_->memory.get());
    for (; count_ < count; ++count_) {
      const Path path = {label, nullptr, count_};
      const T from = load(
          kind, reinterpret_cast<const T*>(reinterpret_cast<const char*>(first) + count_ * stride),
          path);
      if (from.header.size != stride) {
        refuse(path, " was initialized with size ", from.header.size, ", but the first with ",
               stride);
      }
      new (members_ + count_) Member(member_of(from, &path));
    }
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { std::destroy_n(members_, count_); }

  [[nodiscard]] std::span<const Member> members() const { return {members_, count_}; }

 private:
  Group() = default;

  cpu::ScratchStore::Lease memory_;
  Member* members_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace

samebit_status samebit_matmul(samebit_runtime* runtime, const samebit_view* a,
                              const samebit_view* b, const samebit_view* d,
                              const samebit_epilogue* epilogue,
                              const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    const Product one = member_of(samebit_product{{}, a, b, d, epilogue}, nullptr);
    call.runtime.matmul(one.a, one.b, one.d, one.epilogue, call.options);
  });
}

samebit_status samebit_matmul_scratch_size(samebit_runtime* runtime, const samebit_view* a,
                                           const samebit_view* b, const samebit_view* d,
                                           const samebit_epilogue* epilogue,
                                           const samebit_call_options* options, size_t* size) {
  return guard(size, "size", [&] {
    const Call call(runtime, options);
    const Product one = member_of(samebit_product{{}, a, b, d, epilogue}, nullptr);
    return call.runtime.scratch_size(one.a, one.b, one.d, one.epilogue, call.options);
  });
}

samebit_status samebit_matmul_group(samebit_runtime* runtime, const samebit_product* group,
                                    size_t count, const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    const Group<Product> all(*runtime, kProduct, group, count, "group");
    call.runtime.matmul(all.members(), call.options);
  });
}

samebit_status samebit_matmul_group_scratch_size(samebit_runtime* runtime,
                                                 const samebit_product* group, size_t count,
                                                 const samebit_call_options* options,
                                                 size_t* size) {
  return guard(size, "size", [&] {
    const Call call(runtime, options);
    const Group<Product> all(*runtime, kProduct, group, count, "group");
    return call.runtime.scratch_size(all.members(), call.options);
  });
}

samebit_status samebit_linear(samebit_runtime* runtime, const samebit_view* x,
                              const samebit_weights* weights, const samebit_view* y,
                              const samebit_epilogue* epilogue,
                              const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.linear(view_of(x, {"x"}), required(weights, {"weights"})->weights,
                        view_of<void>(y, {"y"}), epilogue_of(epilogue, {"epilogue"}), call.options);
  });
}

samebit_status samebit_linear_scratch_size(samebit_runtime* runtime, const samebit_view* x,
                                           const samebit_weights* weights, const samebit_view* y,
                                           const samebit_epilogue* epilogue,
                                           const samebit_call_options* options, size_t* size) {
  return guard(size, "size", [&] {
    const Call call(runtime, options);
    return call.runtime.scratch_size(view_of(x, {"x"}), required(weights, {"weights"})->weights,
                                     view_of<void>(y, {"y"}), epilogue_of(epilogue, {"epilogue"}),
                                     call.options);
  });
}

samebit_status samebit_linear_group(samebit_runtime* runtime, const samebit_view* x,
                                    const samebit_projection* projections, size_t count,
                                    const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    const Group<Projection> all(*runtime, kProjection, projections, count, "projections");
    call.runtime.linear(view_of(x, {"x"}), all.members(), call.options);
  });
}

samebit_status samebit_linear_group_scratch_size(samebit_runtime* runtime, const samebit_view* x,
                                                 const samebit_projection* projections,
                                                 size_t count, const samebit_call_options* options,
                                                 size_t* size) {
  return guard(size, "size", [&] {
    const Call call(runtime, options);
    const Group<Projection> all(*runtime, kProjection, projections, count, "projections");
    return call.runtime.scratch_size(view_of(x, {"x"}), all.members(), call.options);
  });
}

samebit_status samebit_cast(samebit_runtime* runtime, const samebit_view* from,
                            const samebit_view* to, const samebit_call_options* options) {
  return guard([&] {
    const Call call(runtime, options);
    call.runtime.cast(view_of(from, {"from"}), view_of<void>(to, {"to"}), call.options);
  });
}
