#include "progress.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

#include "platform/destination.hpp"
#include "text.hpp"

namespace samebit::cli {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

Progress::Progress() : next_(Clock::now() + 1s), terminal_(platform::is_terminal(stderr)) {}

void Progress::update(std::string_view activity, std::int64_t done, std::int64_t total) {
  if (Clock::now() < next_) return;
  next_ = Clock::now() + (terminal_ ? 100ms : 5000ms);

  const auto percent = static_cast<int>(100.0 * done / std::max<std::int64_t>(total, 1));
  const std::string line = std::to_string(percent) + "% " + std::string(activity);
  if (!terminal_) return note(line);
  // Wrapping is off while it is drawn, since a line that wrapped could not be erased.
  std::fprintf(stderr, "\r\033[K\033[?7l%s\033[?7h", printable(line).c_str());
  drawn_ = true;
}

void Progress::clear() {
  if (drawn_) std::fputs("\r\033[K", stderr);
  drawn_ = false;
}

}  // namespace samebit::cli
