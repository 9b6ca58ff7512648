#include "measure/work.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "measure/random.hpp"

namespace samebit::bench {
namespace {

// `[rows, cols]` matrices, which memory holds as `[cols, rows]` if they are transposed.
View matrices(void* data, DType dtype, std::int64_t rows, std::int64_t cols, bool transposed,
              std::int64_t batch) {
  const View view(data, dtype, rows, cols, transposed ? 1 : cols, transposed ? rows : 1);
  return view.batched({batch, rows * cols});
}

View b_view(const Work& work, std::byte* b, std::int64_t batch) {
  return matrices(b, parse_dtype(name(work.format)), work.k, work.n, work.b_transposed, batch);
}

Blocks blocks_of(const Work& work, const Buffer& copies, std::size_t copy) {
  return {copies.bytes().subspan(copy * work.bytes(), work.bytes()), work.format, work.n, work.k};
}

Loaded load_matmul(const Runtime& runtime, const Work& work, const Buffer& b) {
  return [=, copies = replicate(work, b)](const Operands& in) -> Call {
    const ConstView a =
        matrices(in.a.data(), work.a_type, in.m, work.k, work.a_transposed, work.batch);
    const View d = matrices(in.d.data(), DType::f32, in.m, work.n, false, work.batch);
    return [runtime, a, d, first = copies.data(), bytes = work.bytes(),
            right = ConstView(b_view(work, nullptr, work.batch))](std::size_t copy) mutable {
      right.data = first + copy * bytes;
      runtime.matmul(a, right, d);
    };
  };
}

Loaded load_linear(const Runtime& runtime, const Work& work, const Buffer& b) {
  const bool borrowed = work.operation == Operation::borrowed;
  const auto source = std::make_shared<Buffer>(borrowed ? replicate(work, b) : b);
  std::vector<Weights> copies(work.copies());
  for (std::size_t i = 0; i < copies.size(); ++i) {
    copies[i] = borrowed ? runtime.borrow(blocks_of(work, *source, i), source)
                         : runtime.pack(blocks_of(work, *source, 0));
  }
  return [=](const Operands& in) -> Call {
    const ConstView x(in.a.data(), work.a_type, in.m, work.k, work.k);
    const View y(in.d.as<float>(), in.m, work.n);
    return [runtime, copies, x, y](std::size_t copy) { runtime.linear(x, copies[copy], y); };
  };
}

Loaded load_pack(const Runtime& runtime, const Work& work, const Buffer& b) {
  return [=, copies = replicate(work, b)](const Operands& in) -> Call {
    // One product, so that there is an output to check.
    runtime.linear({in.a.as<const float>(), in.m, work.k}, runtime.pack(blocks_of(work, copies, 0)),
                   {in.d.as<float>(), in.m, work.n});
    return [=](std::size_t copy) { (void)runtime.pack(blocks_of(work, copies, copy)); };
  };
}

// Column j of b in one matrix of the batch.
std::vector<float> column_of(const Runtime& runtime, const Work& work, const Buffer& b,
                             std::int64_t matrix, std::int64_t j) {
  std::vector<float> column(work.k);
  if (work.b_transposed) {
    const std::size_t bytes = row_bytes(work.format, work.k);
    const Blocks row{b.bytes().subspan((matrix * work.n + j) * bytes, bytes), work.format, 1,
                     work.k};
    runtime.dequantize(runtime.borrow(row), {column.data(), 1, work.k});
  } else {
    const std::size_t offset = row_bytes(work.format, matrix * work.k * work.n + j);
    View from = b_view(work, b.data() + offset, 1);
    from.cols = 1;
    runtime.cast(from, {column.data(), work.k, 1});
  }
  return column;
}

}  // namespace

double Work::flops(std::int64_t m) const { return 2.0 * batch * m * k * n; }

std::size_t Work::bytes() const { return batch * n * row_bytes(format, k); }

std::size_t Work::copies() const {
  return from_memory ? (rotation_bytes + bytes() - 1) / bytes() : 1;
}

Buffer random_b(const Runtime& runtime, const Work& work) {
  return random_rows(runtime, work.format, work.batch * work.n, work.k, 2);
}

Buffer replicate(const Work& work, const Buffer& b) {
  if (work.copies() == 1) return b;
  Buffer copies(work.copies() * b.size());
  for (std::size_t offset = 0; offset < copies.size(); offset += b.size()) {
    std::memcpy(copies.data() + offset, b.data(), b.size());
  }
  return copies;
}

Operands random_operands(const Runtime& runtime, const Work& work, std::int64_t m) {
  const std::int64_t outputs = work.batch * m * work.n;
  const Buffer d(outputs * sizeof(float));
  std::fill_n(d.as<float>(), outputs, std::numeric_limits<float>::quiet_NaN());
  return {m, random_rows(runtime, parse_format(name(work.a_type)), work.batch * m, work.k, 1), d};
}

Loaded load(const Runtime& runtime, const Work& work, const Buffer& b) {
  if (work.operation == Operation::matmul) return load_matmul(runtime, work, b);
  if (work.operation == Operation::pack) return load_pack(runtime, work, b);
  return load_linear(runtime, work, b);
}

std::function<void()> rotate(const Work& work, Call call) {
  return [call = std::move(call), copies = work.copies(), next = std::size_t{0}]() mutable {
    call(next);
    if (++next == copies) next = 0;
  };
}

double relative_error(const Runtime& runtime, const Work& work, const Buffer& b,
                      const Operands& operands) {
  const std::int64_t m = operands.m;
  const auto* d = operands.d.as<const float>();
  if (!std::all_of(d, d + work.batch * m * work.n, [](float v) { return std::isfinite(v); })) {
    return std::numeric_limits<double>::infinity();
  }
  const std::int64_t count = work.batch * m * work.k;
  std::vector<float> inputs(count);
  runtime.cast({operands.a.data(), work.a_type, 1, count, count}, {inputs.data(), 1, count});
  std::mt19937_64 random;
  double error = 0;
  double size = 0;
  for (int sample = 0; sample < 128; ++sample) {
    const auto output = static_cast<std::int64_t>(random() % (work.batch * m * work.n));
    const std::int64_t matrix = output / work.n / m;
    const std::int64_t i = output / work.n % m;
    const std::vector<float> column = column_of(runtime, work, b, matrix, output % work.n);
    const float* a = inputs.data() + matrix * m * work.k;
    double exact = 0;
    for (std::int64_t p = 0; p < work.k; ++p) {
      const double term = double{a[work.a_transposed ? p * m + i : i * work.k + p]} * column[p];
      exact += term;
      size += term * term;
    }
    error += (d[output] - exact) * (d[output] - exact);
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

}  // namespace samebit::bench
