// Which part of which problem a group takes.
#pragma once

#include "gpu/kernels/primitives.hpp"

namespace samebit::gpu::kernels {

/// One matrix, with strides in bytes.
struct Plane {
  Address data;
  Index row_stride;
  Index col_stride;
  DType dtype;
};

struct Share {
  int member;
  Index item;    ///< In the batch.
  Index down;    ///< Counted in groups,
  Index across;  ///< and so is this.
};

/// Divides `number` by `divisor`, and returns the remainder. Neither is negative.
SAMEBIT_FN Index split_off(SAMEBIT_THREAD Index& number, Index divisor) {
  Index rest = number;
  number = 0;
  if (rest < divisor) return rest;
  if (rest >> 32 == 0) {
    const uint32_t quotient = static_cast<uint32_t>(rest) / static_cast<uint32_t>(divisor);
    number = quotient;
    return static_cast<uint32_t>(rest) - quotient * static_cast<uint32_t>(divisor);
  }
  // GPUs divide in 64 bits with a subroutine, whose registers would be lost to the whole kernel.
  SAMEBIT_ROLLED
  for (int bit = 62; bit >= 0; --bit) {
    if (rest >> bit < divisor) continue;
    rest -= divisor << bit;
    number += Index{1} << bit;
  }
  return rest;
}

SAMEBIT_FN Share locate(const SAMEBIT_ARGUMENT Arguments& arguments, uint32_t group) {
  Index number = arguments.first_group + group;
  int i = 0;
  while (number >= arguments.ends[i]) ++i;
  if (i > 0) number -= arguments.ends[i - 1];
  const SAMEBIT_ARGUMENT Member& member = arguments.members[i];
  Index tile = split_off(number, member.down * member.across);
  // Groups go down a band before they go across, so those that run together share both operands.
  constexpr int kBand = 8;
  Index across = split_off(tile, kBand * member.across);
  const Index down = split_off(across, at_most(member.down - tile * kBand, kBand));
  return {i, number, tile * kBand + down, across};
}

/// A place in a batch, along each axis.
struct Item {
  Index along[3];
};

SAMEBIT_FN Item item_of(const SAMEBIT_ARGUMENT Member& member, Index number) {
  const Index last = split_off(number, member.batch[1]);
  const Index middle = split_off(number, member.batch[0]);
  return {{number, middle, last}};
}

/// An absent operand, which is all zeros, stays absent.
SAMEBIT_FN Plane plane_of(const SAMEBIT_ARGUMENT Planes& planes, Item item) {
  Address data = planes.data + (item.along[0] * planes.batch[0] + item.along[1] * planes.batch[1] +
                                item.along[2] * planes.batch[2]);
  if (planes.indirect) data = load<Address>(data);
  return {data, planes.row_stride, planes.col_stride, planes.dtype};
}

/// Entry `row` of a row list, or just `row` if there is no list.
SAMEBIT_FN Index listed(Address list, Index row) {
  return list ? load<Index>(list + 8 * row) : row;
}

SAMEBIT_FN Address address_of(Plane plane, Index row, Index col) {
  return plane.data + (row * plane.row_stride + col * plane.col_stride);
}

SAMEBIT_FN int bytes_of(DType dtype) { return dtype == DType::f32 ? 4 : dtype == kE4m3 ? 1 : 2; }

/// The same for packed floats, where neighbouring rows lie side by side.
SAMEBIT_FN Address packed_address_of(Plane plane, Index row, Index col) {
  return address_of(plane, row >> 4, col) + (row & (kPanel - 1)) * bytes_of(plane.dtype);
}

}  // namespace samebit::gpu::kernels
