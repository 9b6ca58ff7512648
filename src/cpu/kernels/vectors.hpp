// The ground that all kernels stand on.
//
// A kernel is a template over V, a lane's vector operations. V is private to the lane's file, which
// makes every instance private too. For the same reason kernels call nothing from the standard
// library: see core/matrix.hpp.
//
// V derives from Vectors, which has what the compiler can do for any instruction set, and adds:
//   fma(a, b, c)                 rounded once
//   add_product(sum, a, b)       the same, in place, for inner loops. If a vector is a whole
//                                panel, `a` may also be the address of one float.
//   load_f16(p), load_bf16(p)    kWidth elements, widened
//   load_small_e4m3(p)           the same for 8-bit floats, but 256 times too small
//   load_bytes(p)                kWidth bytes, each in a word
//   load_codes(p)                the same for signed bytes
//   to_int(f)                    rounded to nearest even
//   store_f16(p, f)              rounded to nearest even
//   store_low_halves(p, u)       the low 16 bits of each word, which has no others
//   transpose(p, stride, words)  words[j][i] = the jth of four words at p + i * stride
//   transpose_lines(p, stride, words)  four of those, 16 bytes apart, if a vector is a panel
//   Narrow                       the operations, perhaps of a narrower vector, that have these two:
//     load_apart(p, stride)        16 bytes from p + i * stride in the ith 16 of the vector
//     zip<Bytes>(a, b, high)       elements of that size by turns, from half of each 16 bytes
//   repeat(p)                    16 bytes in each 16 of the vector
//   shuffle(table, indices)      bytes picked from within each 16
//   kShuffleWraps                whether it takes an index under 128 modulo 16, or else gives 0
//   gather(table, p)             the table's words, at the low 16 bits of each word at p
//   where(bytes, bits, value)    `value` in each byte that has its bit of the word `bits`, or 0
//   split_f16(u, low, high)      the two f16 of each word, widened
//   largest(vectors)             element i is the greatest of vector i, for up to eight
//   any_nan(a, b)                a mask that any(mask) tests
//   store_codes(p, floats)       a block, rounded to the nearest even int8
//   Dot                          integer dot products: see quantized_tile.hpp
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/lane.hpp"

#define SAMEBIT_INLINE [[gnu::always_inline]] inline
#define SAMEBIT_INLINE_LAMBDA __attribute__((always_inline))
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define SAMEBIT_UNROLL _Pragma("GCC unroll 32")

#define SAMEBIT_LOOP _Pragma("GCC unroll 1")

// An asm statement's constraint for a vector register.
#ifdef __x86_64__
#define SAMEBIT_VECTOR "v"
#else
#define SAMEBIT_VECTOR "w"
#endif

namespace samebit::cpu {

template <class T, int Bytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(Bytes)));
};

template <class V, int Width>
struct Vectors {
  static constexpr int kWidth = Width;

  using F = typename VectorOf<float, 4 * Width>::Type;
  using I = typename VectorOf<std::int32_t, 4 * Width>::Type;
  using U = typename VectorOf<std::uint32_t, 4 * Width>::Type;
  using I16 = typename VectorOf<std::int16_t, 4 * Width>::Type;
  using U16 = typename VectorOf<std::uint16_t, 4 * Width>::Type;
  using I8 = typename VectorOf<std::int8_t, 4 * Width>::Type;
  using U8 = typename VectorOf<std::uint8_t, 4 * Width>::Type;

  template <class To, class From>
  SAMEBIT_INLINE static To as(From from) {
    return __builtin_bit_cast(To, from);
  }

  template <class T>
  SAMEBIT_INLINE static T load(const void* address) {
    T value;
    __builtin_memcpy(&value, address, sizeof value);
    return value;
  }

  template <class T>
  SAMEBIT_INLINE static void store(void* address, T value) {
    __builtin_memcpy(address, &value, sizeof value);
  }

  SAMEBIT_INLINE static F splat(float value) { return value - F{}; }
  SAMEBIT_INLINE static U splat_word(const void* address) {
    return load<std::uint32_t>(address) + U{};
  }
  SAMEBIT_INLINE static U bits(F value) { return as<U>(value); }
  SAMEBIT_INLINE static F from_bits(U value) { return as<F>(value); }
  SAMEBIT_INLINE static F to_float(I value) { return __builtin_convertvector(value, F); }
  SAMEBIT_INLINE static Index min(Index a, Index b) { return a < b ? a : b; }

  /// Of each element, for vectors without a NaN.
  template <class T>
  SAMEBIT_INLINE static T max(T a, T b) {
    return a > b ? a : b;
  }

  /// That of -128 is 128.
  SAMEBIT_INLINE static U8 magnitudes(I8 codes) {
    const U8 negated = -as<U8>(codes);
    return negated < as<U8>(codes) ? negated : as<U8>(codes);
  }

  /// Makes the compiler have `value` in a register here. g++ would reorder a tile's steps, and
  /// spill.
  template <class T>
  SAMEBIT_INLINE static T in_order(T value) {
    asm volatile("" : "+" SAMEBIT_VECTOR(value));
    return value;
  }

  /// Keeps the compiler from putting off the work that leads to `value`.
  template <class T>
  SAMEBIT_INLINE static void compute_now(T value) {
    asm volatile("" : : SAMEBIT_VECTOR(value));
  }

  /// Keeps the compiler from working out a sequence of such values in advance, each in a register.
  template <class T>
  SAMEBIT_INLINE static T hidden(T value) {
    asm("" : "+r"(value));
    return value;
  }

  /// Asks for a line, at any address. It goes to L1 if it is `Near` to being used, or else to L2.
  template <bool Near>
  SAMEBIT_INLINE static void fetch(std::uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<void*>(address), 0, Near ? 3 : 2);
  }

  /// The number of each word: 0, 1, 2 and so on.
  SAMEBIT_INLINE static U numbers() {
    static constexpr std::uint32_t kNumbers[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
    return load<U>(kNumbers);
  }

  /// Rebuilds each word from its own bytes: byte i of `pattern` says which goes to place i, or is
  /// 0x80 for a zero.
  SAMEBIT_INLINE static U pick_bytes(U words, Index pattern) {
    return V::shuffle(words, (numbers() & 3) * 0x04040404U + static_cast<std::uint32_t>(pattern));
  }

  /// The low nibble of each byte, or if `high` is 1 the high one.
  SAMEBIT_INLINE static U nibbles(U bytes, Index high) { return bytes >> 4 * high & 0x0F0F0F0FU; }

  /// From 8-bit floats that are sign-extended to 16 bits, f16s that are 256 times smaller. The
  /// exponent's top bit must be clear, but in a NaN, whose other bits carry into it.
  template <class Halves>
  SAMEBIT_INLINE static Halves e4m3_as_f16(Halves extended) {
    const Halves shifted = extended << 7;
    return shifted ^ ((shifted + 0x80) & 0x4000);
  }

  /// Whether its tiles for one row prefetch as woven panels need, which costs a few instructions.
  static constexpr bool kWeaves = false;

  template <DType T>
  static constexpr int kSize = T == DType::f32 ? 4
                               : T == kE4m3    ? 1
                                               : 2;

  template <DType T>
  SAMEBIT_INLINE static F load_floats(const std::byte* address) {
    if constexpr (T == DType::f32) return load<F>(address);
    if constexpr (T == DType::f16) return V::load_f16(address);
    if constexpr (T == DType::bf16) return V::load_bf16(address);
    if constexpr (T == kE4m3) return V::load_small_e4m3(address) * 256;
  }

  /// Elements that are `stride` apart.
  template <DType T>
  [[gnu::noinline]] static F gather_floats(const std::byte* address, Index stride) {
    std::byte elements[4 * Width];
    for (Index i = 0; i < Width; ++i) {
      __builtin_memcpy(elements + i * kSize<T>, address + i * stride, kSize<T>);
    }
    return load_floats<T>(elements);
  }

  /// How many elements of T each row gives to one `transpose`.
  template <DType T>
  static constexpr int kTransposed = 16 / kSize<T>;

  /// Element `i` of each row, from the words that `transpose` gave.
  template <DType T>
  SAMEBIT_INLINE static F element(const U (&words)[4], int i) {
    if constexpr (T == DType::f32) {
      return from_bits(words[i]);
    } else if constexpr (T == DType::bf16) {
      return from_bits(i % 2 ? words[i / 2] & 0xFFFF0000U : words[i / 2] << 16);
    } else {
      F halves[2];
      V::split_f16(words[i / 2], halves[0], halves[1]);
      return halves[i % 2];
    }
  }

  SAMEBIT_INLINE static F one_nan(F value) {
    return value != value ? from_bits(0x7FC00000U + U{}) : value;  // NOLINT(misc-redundant-*)
  }

  /// Where column `col` is, if each in a panel takes `size`.
  SAMEBIT_INLINE static Index column(Index col, Index panel_stride, Index size = 1) {
    static_assert(kPanel == 16);
    return (col >> 4) * panel_stride + (col & 15) * size;
  }
};

}  // namespace samebit::cpu
