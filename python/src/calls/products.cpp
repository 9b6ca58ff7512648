#include "calls/products.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace samebit::python {
namespace {

/// NumPy's rule: the stacks broadcast, and a vector's missing axis is left out.
Dims product_shape(const Array& a, const Array& b) {
  const std::int64_t k = b.shape.last(b.shape.size() > 1 ? 1 : 0);
  if (a.shape.last() != k) {
    refuse(PyExc_ValueError, "a has shape ", a.shape, " and b has shape ", b.shape, ", but a's ",
           a.shape.last(), " columns must match b's ", k, " rows");
  }
  Dims shape;
  for (int back = std::max(a.shape.size(), b.shape.size()) - 1; back >= 2; --back) {
    const std::int64_t of_a = back < a.shape.size() ? a.shape.last(back) : 1;
    const std::int64_t of_b = back < b.shape.size() ? b.shape.last(back) : 1;
    if (of_a != of_b && of_a != 1 && of_b != 1) {
      refuse(PyExc_ValueError, "a has shape ", a.shape, " and b has shape ", b.shape,
             ", but stacks of ", of_a, " and ", of_b, " do not broadcast");
    }
    shape.push_back(of_a == 1 ? of_b : of_a);
  }
  if (a.shape.size() > 1) shape.push_back(a.shape.last(1));
  if (b.shape.size() > 1) shape.push_back(b.shape.last());
  return shape;
}

/// The weights that `keywords.gate` is, if it is no array.
const Packed* gate_weights(const Weights& up, const Keywords& keywords) {
  if (keywords.gate.is_none() || !nb::isinstance<Packed>(keywords.gate)) return nullptr;
  const auto& gate = nb::cast<const Packed&>(keywords.gate);
  if (gate.weights.n() != up.n() || gate.weights.k() != up.k()) {
    refuse(PyExc_ValueError, "gate has shape ", Dims{gate.weights.n(), gate.weights.k()},
           " and weights has shape ", Dims{up.n(), up.k()}, ", but they must match");
  }
  if (keywords.alpha != 1 || keywords.beta || !keywords.bias.is_none() || !keywords.c.is_none()) {
    refuse(PyExc_ValueError,
           "gate is a Weights, so alpha, beta, bias and c could be meant for "
           "either product; call linear for each, and pass one's result as the other's gate");
  }
  return &gate;
}

/// An empty result is still one call, so that the library checks the keywords.
constexpr Extent kNone = {0, {}};

}  // namespace

nb::object matmul(nb::handle left, nb::handle right, const Keywords& keywords,
                  const Engine* given) {
  Array a = with_rows("a", left);
  Array b = with_rows("b", right);
  const Dims shape = product_shape(a, b);
  Call call(a, b, shape, keywords, given);

  const int has_rows = a.shape.size() > 1;
  const int has_cols = b.shape.size() > 1;
  const Stack stack = call.plan(has_rows + has_cols, 2, 3);
  Extent m = call.empty() ? kNone : has_rows ? call.extent(has_cols) : kUnit;
  Extent n = call.empty() ? kNone : has_cols ? call.extent(0) : kUnit;
  Extent k = {a.shape.last(), {}};
  m.steps[kA] = step_of(a, 1);
  k.steps[kA] = step_of(a, 0);
  k.steps[kB] = step_of(b, has_cols);
  n.steps[kB] = has_cols ? step_of(b, 0) : 0;
  const auto product = [&](const Steps& at) {
    return Product{call.view(kA, at, m, k, &stack), call.view(kB, at, k, n, &stack),
                   call.view(kOut, at, m, n, &stack), call.epilogue(at, m, n, &stack)};
  };

  Team team(call.engine(), a);
  const Runtime& runtime = team.runtime();
  return call.run(team, [&] {
    if (stack.positions() == 1) {
      const Product one = product({});
      return runtime.matmul(one.a, one.b, one.d, one.epilogue, team.options());
    }
    constexpr std::size_t kGroup = 256;
    std::vector<Product> group;
    for (std::int64_t position = 0; position < stack.positions();) {
      group.push_back(product(stack.offsets(position++)));
      if (group.size() < kGroup && position < stack.positions()) continue;
      runtime.matmul(group, team.options());
      group.clear();
    }
  });
}

nb::object linear(nb::handle rows, const Packed& packed, const Keywords& keywords,
                  const Engine* given) {
  const Weights& weights = packed.weights;
  Array x = with_rows("x", rows);
  if (x.shape.last() != weights.k()) {
    refuse(PyExc_ValueError, "x has shape ", x.shape, " and weights has shape ",
           Dims{weights.n(), weights.k()}, ", but their last axes must match");
  }
  Dims shape = x.shape;
  shape[shape.size() - 1] = weights.n();
  Array none("weights");
  const Engine& engine = given ? *given : engine_for(packed, x);
  const Packed* gate = gate_weights(weights, keywords);
  Keywords arrays = keywords;
  if (gate) arrays.gate = Py_None;
  Call call(x, none, shape, arrays, &engine);

  const Stack stack =
      call.plan(1, 1, 1, {packed.borrowed.get(), gate ? gate->borrowed.get() : nullptr});
  const Extent& m = call.empty() ? kNone : stack.inner(0);
  const Extent n = call.extent(0);
  const Extent k = {weights.k(), {step_of(x, 0)}};

  Team team(engine, x);
  return call.run(team, [&] {
    for (std::int64_t position = 0; position < stack.positions(); ++position) {
      const Steps at = stack.offsets(position);
      const View from = call.view(kA, at, m, k);
      const View y = call.view(kOut, at, m, n);
      Epilogue epilogue = call.epilogue(at, m, n);
      if (gate) {
        epilogue.gate = y;
        team.runtime().linear(from, {{weights, y}, {gate->weights, y, epilogue}}, team.options());
      } else {
        team.runtime().linear(from, weights, y, epilogue, team.options());
      }
    }
  });
}

nb::object grouped_linear(nb::handle rows, const std::vector<const Packed*>& experts,
                          const std::vector<std::int64_t>& ends) {
  Array x = input("x", rows);
  if (x.shape.size() != 2 || experts.empty() || ends.size() != experts.size() || ends.front() < 0 ||
      ends.back() > x.shape[0] || !std::ranges::is_sorted(ends)) {
    refuse(PyExc_ValueError, "x has shape ", x.shape, " and there are ", ends.size(),
           " offsets, but x must be a matrix, with an offset into its rows for each of the ",
           experts.size(), " experts, in rising order");
  }
  const std::int64_t n = experts.front()->weights.n();
  const Engine& engine = engine_for(*experts.front(), x);
  Turn turn(engine);
  turn.admit(x);
  Array y = new_array(x, {x.shape[0], n}, x.item, engine);
  turn.admit(y);

  std::vector<std::int64_t> numbers(ends.back());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<Projection> projections;
  for (std::size_t expert = 0; expert < experts.size(); ++expert) {
    const std::int64_t first = expert == 0 ? 0 : ends[expert - 1];
    const std::int64_t count = ends[expert] - first;
    if (count == 0) continue;
    projections.push_back({.weights = experts[expert]->weights,
                           .y = y.view(first * n, count, n, n, 1),
                           .x_rows = RowList(numbers).subspan(first, count)});
  }
  Team team(engine, x);
  const View all = x.view(0, x.shape[0], x.shape[1], step_of(x, 1), step_of(x, 0));
  if (!projections.empty()) {
    turn.run([&] { team.runtime().linear(all, projections, team.options()); });
  }
  return deliver(y, x);
}

}  // namespace samebit::python
