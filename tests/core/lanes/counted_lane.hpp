#pragma once

#include <deque>
#include <string>
#include <vector>

#include "cpu/lane.hpp"
#include "samebit/runtime.hpp"

namespace samebit::test {

/// While it lives, a runtime of one thread uses a copy of its lane's table that notes which kernels
/// run. Only one may live at a time.
class CountedLane {
 public:
  explicit CountedLane(const Runtime& runtime);
  CountedLane(const CountedLane&) = delete;
  CountedLane& operator=(const CountedLane&) = delete;
  ~CountedLane();

  /// The names of the table's entries that have not run.
  [[nodiscard]] static std::vector<std::string> unreached();

 private:
  const cpu::Family* counted(const cpu::Family* family, const std::string& label);

  const cpu::Lane*& slot_;
  const cpu::Lane* original_;
  cpu::Lane lane_;
  cpu::Tiles tiles_ = {};
  cpu::PairKernels pairs_ = {};
  std::deque<cpu::Family> families_;
};

}  // namespace samebit::test
