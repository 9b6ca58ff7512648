// The one list of weight formats. Every other table is made from it.
#pragma once

#include "formats/f8_e4m3.hpp"
#include "formats/floats.hpp"
#include "formats/i8.hpp"
#include "formats/iq1_m.hpp"
#include "formats/iq1_s.hpp"
#include "formats/iq2_s.hpp"
#include "formats/iq2_xs.hpp"
#include "formats/iq2_xxs.hpp"
#include "formats/iq3_s.hpp"
#include "formats/iq3_xxs.hpp"
#include "formats/iq4_nl.hpp"
#include "formats/iq4_xs.hpp"
#include "formats/mxfp4.hpp"
#include "formats/nvfp4.hpp"
#include "formats/q1_0.hpp"
#include "formats/q2_0.hpp"
#include "formats/q2_k.hpp"
#include "formats/q3_k.hpp"
#include "formats/q4_0.hpp"
#include "formats/q4_1.hpp"
#include "formats/q4_k.hpp"
#include "formats/q5_0.hpp"
#include "formats/q5_1.hpp"
#include "formats/q5_k.hpp"
#include "formats/q6_k.hpp"
#include "formats/q8_0.hpp"
#include "formats/tq1_0.hpp"
#include "formats/tq2_0.hpp"

namespace samebit {

/// An enumerator, and the struct that describes it.
template <Format Name, class F>
struct Row {};

// An enumerator that has no row is an error, whatever the build's warnings.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"

/// Calls `visit` with the Row of `format`, unless that is no enumerator.
template <class Visit>
SAMEBIT_FN constexpr void visit_format(Format format, const SAMEBIT_THREAD Visit& visit) {
  // clang-format off
  switch (format) {
    case Format::f32: return visit(Row<Format::f32, F32>{});
    case Format::f16: return visit(Row<Format::f16, F16>{});
    case Format::bf16: return visit(Row<Format::bf16, Bf16>{});
    case Format::i8: return visit(Row<Format::i8, I8>{});
    case Format::q8_0: return visit(Row<Format::q8_0, Q8_0>{});
    case Format::q4_0: return visit(Row<Format::q4_0, Q4_0>{});
    case Format::q4_1: return visit(Row<Format::q4_1, Q4_1>{});
    case Format::q5_0: return visit(Row<Format::q5_0, Q5_0>{});
    case Format::q5_1: return visit(Row<Format::q5_1, Q5_1>{});
    case Format::q4_k: return visit(Row<Format::q4_k, Q4K>{});
    case Format::q5_k: return visit(Row<Format::q5_k, Q5K>{});
    case Format::q6_k: return visit(Row<Format::q6_k, Q6K>{});
    case Format::iq4_nl: return visit(Row<Format::iq4_nl, Iq4Nl>{});
    case Format::iq4_xs: return visit(Row<Format::iq4_xs, Iq4Xs>{});
    case Format::mxfp4: return visit(Row<Format::mxfp4, Mxfp4>{});
    case Format::q3_k: return visit(Row<Format::q3_k, Q3K>{});
    case Format::q2_k: return visit(Row<Format::q2_k, Q2K>{});
    case Format::iq3_s: return visit(Row<Format::iq3_s, Iq3S>{});
    case Format::iq3_xxs: return visit(Row<Format::iq3_xxs, Iq3Xxs>{});
    case Format::iq2_xxs: return visit(Row<Format::iq2_xxs, Iq2Xxs>{});
    case Format::iq2_xs: return visit(Row<Format::iq2_xs, Iq2Xs>{});
    case Format::iq2_s: return visit(Row<Format::iq2_s, Iq2S>{});
    case Format::iq1_s: return visit(Row<Format::iq1_s, Iq1S>{});
    case Format::iq1_m: return visit(Row<Format::iq1_m, Iq1M>{});
    case Format::tq1_0: return visit(Row<Format::tq1_0, Tq1_0>{});
    case Format::tq2_0: return visit(Row<Format::tq2_0, Tq2_0>{});
    case Format::q1_0: return visit(Row<Format::q1_0, Q1_0>{});
    case Format::q2_0: return visit(Row<Format::q2_0, Q2_0>{});
    case Format::nvfp4: return visit(Row<Format::nvfp4, Nvfp4>{});
    case Format::f8_e4m3: return visit(Row<Format::f8_e4m3, F8E4m3>{});
  }
  // clang-format on
}

#pragma GCC diagnostic pop

}  // namespace samebit
