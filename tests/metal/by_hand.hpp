// Metal 4 driven by hand, so that a test can commit one fault and leave the rest right.
#pragma once

#include <bit>
#include <cstring>

#include "gpu/plan.hpp"
#include "metal/fixture.hpp"

namespace samebit::test::metal {

class ByHand : public MetalTest {
 protected:
  static constexpr std::size_t kCount = 8;
  static constexpr std::size_t kBytes = kCount * sizeof(float);
  static constexpr MTL::Stages kBlit = MTL::StageBlit;
  static constexpr MTL::Stages kDispatch = MTL::StageDispatch;
  static constexpr MTL4::VisibilityOptions kFlush = MTL4::VisibilityOptionDevice;

  ByHand() {
    for (MTL::Buffer* buffer : {a, b, c, arguments}) set->addAllocation(buffer);
    set->commit();
  }
  ~ByHand() override {
    pool->drain();
    EXPECT_THAT(misuses.found, testing::IsEmpty());
  }

  template <class T>
  T* create() {
    return keep(T::alloc()->init());
  }

  void begin() {
    commands->beginCommandBuffer(allocator);
    commands->useResidencySet(set);
    pass = commands->computeCommandEncoder();
  }

  void end() {
    pass->endEncoding();
    commands->endCommandBuffer();
  }

  void submit(MTL4::CommandQueue* to = nullptr) {
    end();
    (to ? to : queue)->commit(&commands, 1);
  }

  void finish(MTL4::CommandQueue* which = nullptr) {
    (which ? which : queue)->signalEvent(event, ++value);
    EXPECT_TRUE(event->waitUntilSignaledValue(value, 1000));
  }

  void copy(MTL::Buffer* from, MTL::Buffer* to) { pass->copyFromBuffer(from, 0, to, 0, kBytes); }

  MTL::Library* compile(samebit::metal::Library which, MTL::MathMode mode = MTL::MathModeSafe) {
    auto* options = create<MTL::CompileOptions>();
    options->setLanguageVersion(MTL::LanguageVersion4_0);
    options->setMathMode(mode);
    options->setMathFloatingPointFunctions(MTL::MathFloatingPointFunctionsPrecise);
    auto* descriptor = create<MTL4::LibraryDescriptor>();
    descriptor->setSource(NS::String::string(source_of(which), NS::UTF8StringEncoding));
    descriptor->setOptions(options);
    return keep(compiler->newLibrary(descriptor, &error));
  }

  MTL::ComputePipelineState* build(samebit::metal::Library which, const char* kernel,
                                   std::size_t threads) {
    auto* function = create<MTL4::LibraryFunctionDescriptor>();
    function->setLibrary(compile(which));
    function->setName(NS::String::string(kernel, NS::UTF8StringEncoding));
    auto* descriptor = create<MTL4::ComputePipelineDescriptor>();
    descriptor->setComputeFunctionDescriptor(function);
    descriptor->setMaxTotalThreadsPerThreadgroup(threads);
    return keep(compiler->newComputePipelineState(descriptor, nullptr, &error));
  }

  /// Sets up the library's cast kernel as a copy, with its arguments at `slot`.
  gpu::Launch bind(MTL::Buffer* from, MTL::Buffer* to, std::size_t slot = 0) {
    const auto address = [](MTL::Buffer* of) { return std::bit_cast<void*>(of->gpuAddress()); };
    gpu::Launch launch = gpu::plan(cast_between(address(from), address(to), kCount)).at(0);
    const std::size_t offset = slot * gpu::kMostArgumentBytes;
    std::memcpy(static_cast<std::byte*>(arguments->contents()) + offset, launch.arguments.data(),
                launch.arguments.size());
    auto* descriptor = create<MTL4::ArgumentTableDescriptor>();
    descriptor->setMaxBufferBindCount(1);
    table = keep(device->newArgumentTable(descriptor, nullptr));
    table->setAddress(arguments->gpuAddress() + offset, 0);
    pass->setArgumentTable(table);
    pass->setComputePipelineState(
        build(samebit::metal::library_of(launch.kernel), launch.kernel, launch.threads));
    return launch;
  }

  void dispatch(const gpu::Launch& launch) {
    pass->dispatchThreadgroups({launch.groups[0], launch.groups[1], launch.groups[2]},
                               {launch.threads, 1, 1});
  }

  /// Exactly one misuse has been found since the last call, and its message has `words`.
  void expect_misuse(const std::string& words) {
    EXPECT_THAT(std::exchange(misuses.found, {}), testing::ElementsAre(testing::HasSubstr(words)));
  }

  Misuses misuses;
  NS::AutoreleasePool* pool = NS::AutoreleasePool::alloc()->init();
  MTL::Device* device = gpu();
  MTL::Buffer* a = ramp(kCount, 100);
  MTL::Buffer* b = ramp(kCount, 200);
  MTL::Buffer* c = ramp(kCount, 300);
  MTL::Buffer* arguments = ramp(gpu::kMostArgumentBytes);
  MTL::ResidencySet* set =
      keep(device->newResidencySet(create<MTL::ResidencySetDescriptor>(), nullptr));
  MTL4::Compiler* compiler = keep(device->newCompiler(create<MTL4::CompilerDescriptor>(), nullptr));
  MTL4::CommandQueue* queue = keep(device->newMTL4CommandQueue());
  MTL4::CommandAllocator* allocator = keep(device->newCommandAllocator());
  MTL4::CommandBuffer* commands = keep(device->newCommandBuffer());
  MTL::SharedEvent* event = keep(device->newSharedEvent());
  MTL4::ComputeCommandEncoder* pass = nullptr;
  MTL4::ArgumentTable* table = nullptr;
  NS::Error* error = nullptr;
  std::uint64_t value = 0;
};

}  // namespace samebit::test::metal
