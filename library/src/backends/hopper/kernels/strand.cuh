// A warp's square of 16 x 16 outputs, in the order of D's memory: sixteen lanes lie side by side along D's lines, and
// each has a strand of outputs across them. So an access takes runs of 16 elements, at any alignment. The two halves of
// a warp take a square each, or half of the same one.
#pragma once

#include <cstdint>

#include "backends/hopper/arguments.hpp"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/work.cuh"
#include "core/epilogue.hpp"

namespace hipsparselt::hopper {

inline constexpr int kSquareEdge = 16;

// A fragment for store_outputs.
template <int Length>
class Strand {
 public:
  HSL_DEVICE Strand(const SpmmArguments& arguments, TilePlace square, int lane)
      : by_rows_(arguments.output_rows_are_contiguous),
        batch_(square.batch),
        row_(square.row + (by_rows_ ? lane % kSquareEdge : first_line(lane))),
        column_(square.column + (by_rows_ ? first_line(lane) : lane % kSquareEdge)),
        inside_(row_ >= arguments.rows || column_ >= arguments.columns
                    ? 0
                    : (by_rows_ ? arguments.columns - column_ : arguments.rows - row_)) {}

  HSL_DEVICE static int first_line(int lane) { return lane / kSquareEdge * Length % kSquareEdge; }

  // Calls visit(i, address) for the places inside D.
  template <class Element, class Visit>
  HSL_DEVICE void for_each(Element* data, const Strides& strides, Visit visit) const {
    const int64_t step = by_rows_ ? strides.column : strides.row;
    data += strides.offset(batch_, static_cast<uint32_t>(row_), static_cast<uint32_t>(column_));
    HSL_UNROLL
    for (int i = 0; i < Length; ++i, data += step) {
      if (i < inside_) visit(i, data);
    }
  }

 private:
  bool by_rows_;
  int batch_;
  int row_;
  int column_;
  int inside_;
};

// A fragment for apply_epilogue. All its operands are requested together, so that it waits for memory only once.
template <Type T, int Length>
class StrandOperands {
 public:
  HSL_DEVICE StrandOperands(const SpmmArguments& arguments, int lane) : arguments_(arguments), lane_(lane) {}

  HSL_DEVICE void request(TilePlace square) {
    const Epilogue& epilogue = arguments_.epilogue;
    const Strand<Length> strand(arguments_, square, lane_);
    request_matrix(strand, epilogue.c, c_);
    request_matrix(strand, epilogue.gate, gate_);
    // A lane takes one value of each vector: at its own place along a line, and in the line of the i-th output if it is
    // the i-th of its sixteen.
    const bool by_rows = arguments_.output_rows_are_contiguous;
    const int place = lane_ % kSquareEdge;
    const int line = Strand<Length>::first_line(lane_) + lane_ % Length;
    const uint32_t row = smaller(square.row + (by_rows ? place : line), arguments_.rows - 1);
    const uint32_t column = smaller(square.column + (by_rows ? line : place), arguments_.columns - 1);
    const auto request_vector = [&](Role role, const Operand& vector) HSL_INLINE_LAMBDA {
      if (vector.data == nullptr) return;
      const int bytes = bytes_of(vector.type);
      const int64_t at = square.batch * vector.strides.batch +
                         (vector.strides.row != 0 ? row : (vector.strides.column != 0 ? column : 0));
      load_global(vectors_[static_cast<int>(role)], static_cast<const char*>(vector.data) + at * bytes, bytes);
    };
    HSL_UNROLL
    for (int i = 0; i <= Epilogue::kDenseScale; ++i)
      request_vector(static_cast<Role>(i), epilogue.sum_scales[i].operand());
    request_vector(Role::beta_vector, epilogue.beta_vector.operand());
    request_vector(Role::c_scale, Scale{epilogue.c_scale}.operand());
    request_vector(Role::bias, epilogue.bias);
    request_vector(Role::d_scale, Scale{epilogue.d_scale}.operand());
  }

  template <class Types>
  HSL_DEVICE void load(Role role, const Operand& operand, float (&x)[Length]) const {
    if (role == Role::c || role == Role::gate) {
      Types::with(operand.type, [&]<Type Side>(TypeTag<Side>) HSL_INLINE_LAMBDA {
        HSL_UNROLL
        for (int i = 0; i < Length; ++i) {
          x[i] = to_float<Side>(static_cast<Bits<Side>>(role == Role::c ? c_[i] : gate_[i]));
        }
      });
      return;
    }
    const uint32_t bits = vectors_[static_cast<int>(role)];
    float value = 0;
    Types::with(operand.type, [&]<Type Side>(TypeTag<Side>)
                                  HSL_INLINE_LAMBDA { value = to_float<Side>(static_cast<Bits<Side>>(bits)); });
    transform(x, [=](float) { return value; });
    if ((arguments_.output_rows_are_contiguous ? operand.strides.column : operand.strides.row) == 0) return;
    HSL_UNROLL
    for (int i = 0; i < Length; ++i) x[i] = from_lane(value, i, kSquareEdge);
  }

 private:
  static constexpr int kRoles = static_cast<int>(Role::d_scale) + 1;

  HSL_DEVICE static void request_matrix(const Strand<Length>& strand, const Operand& matrix, uint32_t (&bits)[Length]) {
    if (matrix.data == nullptr) return;
    const auto request_as = [&]<class Element>(Element) HSL_INLINE_LAMBDA {
      strand.for_each(static_cast<const Element*>(matrix.data), matrix.strides,
                      [&](int i, const Element* from) HSL_INLINE_LAMBDA { load_global(bits[i], from); });
    };
    if (bytes_of(matrix.type) == 2) {
      request_as(uint16_t{});
    } else if (bytes_of(T) > 1 || bytes_of(matrix.type) == 4) {
      request_as(uint32_t{});
    } else {
      request_as(uint8_t{});
    }
  }

  const SpmmArguments& arguments_;
  int lane_;
  uint32_t c_[Length] = {};
  uint32_t gate_[Length] = {};
  uint32_t vectors_[kRoles] = {};
};

}  // namespace hipsparselt::hopper
