// Devices, and all that they make.
#include "metal/stand_in/objects.hpp"

namespace samebit::test::metal {

namespace {

constexpr std::intptr_t kFamilyMetal4 = 5002;
constexpr std::intptr_t kFamilyApple10 = 1010;
constexpr std::size_t kMostBindings = 31;

template <class T>
T* child_of(Device& device) {
  require(mac().macos26 && device.model.metal4, "Metal 4 is used where there is none");
  auto* child = make<T>();
  child->device = strong(&device);
  return child;
}

template <class T, class Descriptor>
T* described_child_of(Device& device, Descriptor& /*descriptor*/, Error** /*error*/) {
  return child_of<T>(device);
}

ArgumentTable* new_table(Device& device, TableDescriptor& descriptor, Error** /*error*/) {
  require(descriptor.buffers <= kMostBindings, "an argument table has over 31 buffers");
  auto* table = child_of<ArgumentTable>(device);
  table->addresses.resize(descriptor.buffers);
  return table;
}

Methods device_methods() {
  return {
      on("name", [](Device& self) { return string_of(self.model.name); }),
      on("registryID", [](Device& self) { return self.model.registry_id; }),
      on("supportsFamily:",
         [](Device& self, std::intptr_t family) {
           if (family == kFamilyApple10) return self.model.m5;
           return family == kFamilyMetal4 && mac().macos26 && self.model.metal4;
         }),
      on("maxBufferLength", [](Device&) { return mac().largest_buffer; }),
      on("recommendedMaxWorkingSetSize", [](Device&) { return mac().working_set; }),
      on("newBufferWithLength:options:", new_buffer),
      on("newSharedEvent", [](Device&) { return make<SharedEvent>(); }),
      on("newResidencySetWithDescriptor:error:",
         described_child_of<ResidencySet, ResidencySetDescriptor>),
      on("newCompilerWithDescriptor:error:", described_child_of<Compiler, CompilerDescriptor>),
      on("newArgumentTableWithDescriptor:error:", new_table),
      on("newCommandAllocator",
         [](Device& self) { return ++counts().allocators, child_of<Allocator>(self); }),
      on("newCommandBuffer",
         [](Device& self) { return ++counts().command_buffers, child_of<CommandBuffer>(self); }),
      on("newMTL4CommandQueue",
         [](Device& self) {
           static int queues = 0;
           auto* queue = child_of<Queue>(self);
           queue->id = ++queues;
           return queue;
         }),
  };
}

Device* new_device(const GpuModel& model) {
  auto* device = make<Device>();
  device->model = model;
  return device;
}

Methods no_methods() { return {}; }

}  // namespace

constinit const Kind Device::kKind{"MTLDevice", device_methods};
constinit const Kind CompilerDescriptor::kKind{"MTL4CompilerDescriptor", no_methods,
                                               alloc<CompilerDescriptor>};
constinit const Kind QueueDescriptor::kKind{"MTL4CommandQueueDescriptor", no_methods,
                                            alloc<QueueDescriptor>};
constinit const Kind ResidencySetDescriptor::kKind{"MTLResidencySetDescriptor", no_methods,
                                                   alloc<ResidencySetDescriptor>};

Methods::value_type device_getter() {
  return on("device", [](Child& self) { return self.device.get(); });
}

void require_same_device(const Child& one, const Child& other) {
  if (one.device->model.registry_id == other.device->model.registry_id) return;
  misuse(std::string("an ") + one.kind->name + " is given another device's " + other.kind->name);
}

std::span<const Kind* const> all_kinds() {
  static constexpr const Kind* kKinds[] = {&AutoreleasePool::kKind,
                                           &String::kKind,
                                           &Array::kKind,
                                           &Error::kKind,
                                           &Device::kKind,
                                           &CompilerDescriptor::kKind,
                                           &QueueDescriptor::kKind,
                                           &ResidencySetDescriptor::kKind,
                                           &Buffer::kKind,
                                           &ResidencySet::kKind,
                                           &CompileOptions::kKind,
                                           &LibraryDescriptor::kKind,
                                           &CompiledLibrary::kKind,
                                           &FunctionDescriptor::kKind,
                                           &PipelineDescriptor::kKind,
                                           &Pipeline::kKind,
                                           &Compiler::kKind,
                                           &TableDescriptor::kKind,
                                           &ArgumentTable::kKind,
                                           &Allocator::kKind,
                                           &CommandBuffer::kKind,
                                           &Encoder::kKind,
                                           &SharedEvent::kKind,
                                           &CommitOptions::kKind,
                                           &Feedback::kKind,
                                           &Queue::kKind};
  return kKinds;
}

extern "C" {

Object* MTLCreateSystemDefaultDevice() {
  const std::lock_guard lock(big_lock());
  return mac().gpus.empty() ? nullptr : new_device(mac().gpus.front());
}

Object* MTLCopyAllDevices() {
  const std::lock_guard lock(big_lock());
  auto* devices = make<Array>();
  for (const GpuModel& model : mac().gpus) devices->items.emplace_back(new_device(model), release);
  return devices;
}

// metal-cpp's implementation names these two.
void MTLCopyAllDevicesWithObserver() { report("the stand-in has no device observers"); }
void MTLRemoveDeviceObserver() { report("the stand-in has no device observers"); }
}

}  // namespace samebit::test::metal
