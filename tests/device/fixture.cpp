#include "device/fixture.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "api/state.hpp"

namespace samebit::test {
namespace {

/// Keeps each device open from test to test, so that it is started and tests itself only once.
class OpenDevices : public testing::Environment {
 public:
  void TearDown() override { runtimes.clear(); }
  static inline std::map<std::string, Runtime> runtimes;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const auto* const kOpenDevices =
    testing::AddGlobalTestEnvironment(new OpenDevices);

bool is_present(const std::string& device) {
  static const std::vector<DeviceInfo> present = devices();
  return std::ranges::count(present, device, &DeviceInfo::name) > 0;
}

}  // namespace

int effort() {
  if (const char* text = std::getenv("SAMEBIT_TEST_EFFORT")) return std::max(1, std::stoi(text));
  if (emulated()) return 1;
  return backend().kind == DeviceKind::cpu ? 2 : kFullEffort;
}

void DeviceTest::SetUp() {
  const Target& target = GetParam();
  try {
    runtime_ = Runtime(options());
  } catch (const Error& error) {
    // A lane that may round in its own way must still run, and be near.
    const bool absent = !is_present(target.device) && !std::getenv("SAMEBIT_NEEDS_GPU");
    const bool inexact = target.promise == Promise::exact_if_it_says &&
                         std::strstr(error.what(), "takes only fast math");
    if ((absent || inexact) && !emulated()) GTEST_SKIP() << error.what();
    FAIL() << error.what();
  }
  if (!OpenDevices::runtimes.contains(target.device)) {
    OpenDevices::runtimes.emplace(target.device, Runtime(options()));
  }
  kernels_ = {gpu::kBestKernel};
}

RuntimeOptions DeviceTest::options() const {
  return {.device = GetParam().device, .lane = GetParam().lane, .threads = 2, .math = math_};
}

void DeviceTest::close_runtimes() {
  runtime_ = Runtime();
  OpenDevices::runtimes.clear();
}

void DeviceTest::pick_kernels(Index m) {
  constexpr Index kFew = 8;
  if (!on_gpu() || m == 1) {
    kernels_ = {gpu::kBestKernel};
  } else if (effort() > 1) {
    kernels_ = {gpu::kBestKernel, gpu::kNoTile, 0, 1};
  } else if (m <= kFew) {
    kernels_ = {gpu::kNoTile};
  } else {
    kernels_ = {0, 1};
  }
}

void DeviceTest::force(int kernel) const { detail::Access::state(runtime_).tile = kernel; }

testing::AssertionResult DeviceTest::agrees_in(std::span<const Place> places, const Calls& calls,
                                               double tolerance) {
  Side reference(portable(), Place::host, 1);
  calls(reference);
  for (const int kernel : kernels_) {
    force(kernel);
    for (const Place place : places) {
      Side device(runtime_, place, random_.next());
      calls(device);
      if (auto result = device.matches(reference, tolerance); !result) {
        return result << "; in place " << static_cast<int>(place) << " with tile " << kernel;
      }
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult DeviceTest::agrees(Place place, const Calls& calls, double tolerance) {
  return agrees_in({&place, 1}, calls, tolerance);
}

testing::AssertionResult DeviceTest::agrees_everywhere(const Calls& calls, double tolerance) {
  return agrees_in(kPlaces, calls, tolerance);
}

testing::AssertionResult DeviceTest::agrees(const Calls& calls, double tolerance) {
  if (effort() > 1) return agrees_everywhere(calls, tolerance);
  return agrees(random_.pick(kPlaces), calls, tolerance);
}

testing::AssertionResult DeviceTest::matmul_agrees(const Array& a, const Array& b, const Array& d,
                                                   const OwnedEpilogue& epilogue,
                                                   double tolerance) {
  pick_kernels(a.rows);
  return agrees([&](Side& on) { on->matmul(on(a), on(b), on(d), on(epilogue)); }, tolerance)
         << "; a is " << describe(a) << ", b is " << describe(b);
}

testing::AssertionResult DeviceTest::linear_agrees(const Array& x, const Stored& weights,
                                                   const Array& y, const OwnedEpilogue& epilogue,
                                                   double tolerance) {
  pick_kernels(x.rows);
  return agrees([&](Side& on) { on->linear(on(x), on(weights), on(y), on(epilogue)); }, tolerance)
         << "; x is " << describe(x) << ", the weights are " << name(weights.format);
}

std::vector<Target> first_target() { return {backend().targets.front()}; }

std::vector<Target> exact_targets() {
  std::vector<Target> targets = backend().targets;
  std::erase_if(targets, [](const Target& target) { return target.promise == Promise::fast; });
  return targets;
}

std::string name_of(const testing::TestParamInfo<Target>& target) {
  std::string text = target.param.device;
  if (!target.param.lane.empty()) text += "_" + target.param.lane;
  std::ranges::replace(text, ':', '_');
  return text;
}

void PrintTo(const Target& target, std::ostream* stream) {
  *stream << target.device << ' ' << target.lane;
}

DType any_dtype(Random& random) { return random.one_in(2) ? DType::f32 : random.pick(kDTypes); }

Layout any_layout(Random& random) {
  return kLayouts[random.between(0, random.one_in(2) ? 1 : std::ssize(kLayouts) - 1)];
}

Array any_input(Random& random, Index rows, Index cols) {
  const DType dtype = any_dtype(random);
  const Layout layout = any_layout(random);
  return random_array(rows, cols, random.next(), dtype, layout);
}

Array any_output(Random& random, Index rows, Index cols) {
  const DType dtype = any_dtype(random);
  return {rows, cols, dtype, any_layout(random)};
}

}  // namespace samebit::test
