// Usage: peer_NAME THREADS MODE. Answers each line of its input with one line:
//
//   about          the lane, its threads, the ceilings' instruction set, the contender's version
//   fma, read      one sample of that ceiling, in FLOP/s or bytes a second
//   sizes WORK     samebit's bytes of b as stored, of b as packed, and of scratch
//   prepare WORK   the FLOPs and the bytes of b for one call, or "unsupported"
//   time           one sample, in seconds for a call
//   check          the relative error of the last call's output
//
// WORK is: operation format m k n from_memory b_transposed a_transposed batch a_type.
// To prepare a LayerWork it is: "layer" call format m width keys from_memory heads group.
#include "worker.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>

#include "measure/ceilings.hpp"
#include "measure/timing.hpp"

namespace samebit::bench {
namespace {

struct Request {
  Work work;
  std::int64_t m = 0;
};

std::string read_word() {
  std::string word;
  std::cin >> word;
  return word;
}

Request read_request(const std::string& operation) {
  static const std::map<std::string, Operation> operations = {{"linear", Operation::linear},
                                                              {"borrowed", Operation::borrowed},
                                                              {"matmul", Operation::matmul},
                                                              {"pack", Operation::pack}};
  Request request;
  Work& work = request.work;
  work.operation = operations.at(operation);
  work.format = parse_format(read_word());
  std::cin >> request.m >> work.k >> work.n >> work.from_memory >> work.b_transposed >>
      work.a_transposed >> work.batch;
  work.a_type = parse_dtype(read_word());
  return request;
}

LayerWork read_layer() {
  LayerWork work(read_word());
  work.format = parse_format(read_word());
  std::cin >> work.m >> work.width >> work.keys >> work.from_memory >> work.heads >> work.group;
  return work;
}

// No operand is touched, so shapes can be larger than memory.
void print_sizes(const Runtime& runtime, const Request& request) {
  const auto& [work, m] = request;
  const ConstView a(nullptr, DType::f32, m, work.k, work.k);
  const View d(nullptr, DType::f32, m, work.n, work.n);
  std::size_t held = work.bytes();
  std::size_t scratch = 0;
  if (work.operation == Operation::matmul) {
    const ConstView b(nullptr, parse_dtype(name(work.format)), work.n, work.k, work.k);
    scratch = runtime.scratch_size(a, b.t(), d);
  } else {
    const bool borrowed = work.operation == Operation::borrowed;
    const Buffer memory(borrowed ? held : runtime.packed_size(work.format, work.n, work.k));
    const Weights weights =
        borrowed ? runtime.borrow(Blocks{memory.bytes(), work.format, work.n, work.k})
                 : runtime.borrow(PackedMemory{memory.bytes(), work.format, work.n, work.k});
    held = weights.nbytes();
    scratch = runtime.scratch_size(a, weights, d);
  }
  std::cout << work.bytes() << ' ' << held << ' ' << scratch;
}

class Worker {
 public:
  explicit Worker(const Setup& setup) : setup_(setup), ceilings_(setup.runtime.lane()) {}

  void answer(const std::string& command) {
    if (command == "about") {
      std::cout << setup_.runtime.lane() << ' ' << setup_.threads << ' ' << ceilings_.instructions()
                << ' ' << contender_version();
    } else if (command == "fma") {
      std::cout << ceilings_.fma_peak(setup_.threads);
    } else if (command == "read") {
      std::cout << ceilings_.read_bandwidth(setup_.threads);
    } else if (command == "sizes") {
      print_sizes(setup_.runtime, read_request(read_word()));
    } else if (command == "prepare") {
      timer_ = {};
      check_ = {};
      const std::string operation = read_word();
      operation == "layer" ? prepare(read_layer()) : prepare(read_request(operation));
    } else if (command == "time") {
      std::cout << timer_();
    } else if (command == "check") {
      std::cout << check_();
    } else {
      throw std::invalid_argument("there is no command '" + command + "'");
    }
  }

 private:
  void prepare(const Request& request) {
    // Loading is the slow part, and one load serves every m.
    if (request.work != work_) {
      loaded_ = {};
      work_ = request.work;
      b_ = random_b(setup_.runtime, work_);
      loaded_ = load_contender(setup_, work_, b_);
    }
    if (!loaded_) {
      std::cout << "unsupported";
      return;
    }
    operands_ = random_operands(setup_.runtime, work_, request.m);
    timer_ = timer_of(rotate(work_, loaded_(operands_)));
    check_ = [this] { return relative_error(setup_.runtime, work_, b_, operands_); };
    std::cout << work_.flops(request.m) << ' ' << work_.bytes();
  }

  void prepare(const LayerWork& work) {
    const auto in = std::make_shared<LayerOperands>(random_operands(setup_.runtime, work));
    const LayerContender contender = load_layer(setup_, work, *in);
    if (!contender.call) {
      std::cout << "unsupported";
      return;
    }
    timer_ = [timer = timer_of(rotate(work.cache(), contender.call)), repeats = contender.repeats] {
      return timer() / repeats;
    };
    check_ = [this, work, in, fetch = contender.fetch] {
      fetch();
      return relative_error(setup_.runtime, work, *in);
    };
    std::cout << work.flops() << ' ' << work.bytes();
  }

  Setup setup_;
  Ceilings ceilings_;
  Work work_;
  Buffer b_;
  Loaded loaded_;
  Operands operands_{};
  Timer timer_;
  std::function<double()> check_;
};

}  // namespace

// For the contenders that have only one kind of work.
[[gnu::weak]] Loaded load_contender(const Setup& /*setup*/, const Work& /*work*/,
                                    const Buffer& /*b*/) {
  return {};
}
[[gnu::weak]] LayerContender load_layer(const Setup& /*setup*/, const LayerWork& /*work*/,
                                        const LayerOperands& /*in*/) {
  return {};
}

}  // namespace samebit::bench

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: THREADS MODE; bench/peers/run starts this");
  // A stopped worker would never notice that its input has closed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const samebit::Runtime runtime({.threads = std::stoi(argv[1])});
  samebit::bench::Worker worker({runtime, runtime.threads(), argv[2]});
  std::cout.precision(12);
  for (std::string command; std::cin >> command;) {
    worker.answer(command);
    std::cout << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
