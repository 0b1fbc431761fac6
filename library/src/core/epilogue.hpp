// What happens to a sum on its way to D:
//   x = activation(alpha * sum_scales * sum + beta * beta_vector * c_scale * C + bias)
//   x = gate * x + gate
//   D = convert(d_scale * x)
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/activation.hpp"
#include "core/numbers.hpp"
#include "core/portable.hpp"
#include "core/problem.hpp"
#include "core/types.hpp"

namespace hipsparselt {

// A matrix or vector, indexed by the Problem's batch, row and column. It is absent when `data` is null.
struct Operand {
  const void* data = nullptr;
  Strides strides;
  Type type = Type::f32;
};

// Factors in f32: one for each row, one for each column, or one for all. It is absent when `data` is null.
struct Scale {
  const float* data = nullptr;
  int32_t batch_stride = 0;
  uint16_t row_stride = 0;  // 0 or 1, as is the next
  uint16_t column_stride = 0;

  [[nodiscard]] HSL_INLINE Operand operand() const {
    return {data, {row_stride, column_stride, batch_stride}, Type::f32};
  }
};

// The operands that an epilogue reads from memory. The first three are the places in sum_scales.
enum class Role : uint8_t { alpha_vector, sparse_scale, dense_scale, c, beta_vector, c_scale, bias, gate, d_scale };

struct Epilogue {
  // The places in sum_scales. Only the first may run along either axis.
  static constexpr int kAlphaVector = 0;
  static constexpr int kSparseScale = 1;  // one for each row, or one for all
  static constexpr int kDenseScale = 2;   // one for each column, or one for all

  void* d = nullptr;  // may be the same matrix as C or the gate
  Strides d_strides;
  Type d_type = Type::f16;
  bool rounds_i32 = false;  // to nearest, where it would truncate
  float alpha = 1;  // 1 when there is an alpha vector. With 0 the sums and their scales are ignored, NaN included
  float beta = 0;   // 1 when there is a beta vector
  Activation activation;
  Scale sum_scales[3];
  Scale beta_vector;
  const float* c_scale = nullptr;  // one factor in device memory, or null; the next likewise
  const float* d_scale = nullptr;
  Operand c;  // absent when beta is 0
  Operand bias;
  Operand gate;

  [[nodiscard]] HSL_INLINE bool has_operand_scales() const {
    return sum_scales[kSparseScale].data != nullptr || sum_scales[kDenseScale].data != nullptr;
  }

  [[nodiscard]] HSL_INLINE bool scales_sums() const {
    return sum_scales[kAlphaVector].data != nullptr || has_operand_scales();
  }

  [[nodiscard]] HSL_INLINE bool reads_memory() const {
    return scales_sums() || d_scale != nullptr || c.data != nullptr || bias.data != nullptr || gate.data != nullptr;
  }

  // Whether D is an i32 that holds the sum, or the sum plus C. Neither then passes through f32.
  [[nodiscard]] HSL_INLINE bool is_exact_i32() const {
    const bool has_unscaled_c = beta == 1 && beta_vector.data == nullptr && c_scale == nullptr;
    return d_type == Type::i32 && alpha == 1 && (c.data == nullptr || has_unscaled_c) && !scales_sums() &&
           d_scale == nullptr && bias.data == nullptr && gate.data == nullptr &&
           activation.kind == Activation::Kind::none;
  }
};

// The outputs that one thread holds. Shape gives their number, kCount, and the place of the i-th, row(i) and column(i),
// counted from the fragment's corner.
template <class Shape>
struct Fragment {
  static constexpr int kCount = Shape::kCount;
  int32_t batch;
  int64_t row;
  int64_t column;
  int32_t rows_left;  // from the corner to the edge of D; zero or negative for a fragment outside it
  int32_t columns_left;

  [[nodiscard]] HSL_INLINE bool inside(int i) const {
    return Shape::row(i) < rows_left && Shape::column(i) < columns_left;
  }

  // Calls visit(i, address) for the places inside D.
  template <class Element, class Visit>
  HSL_INLINE void for_each(Element* data, const Strides& strides, Visit visit) const {
    const int64_t corner = strides.offset(batch, row, column);
    HSL_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (inside(i)) visit(i, data + corner + strides.offset(0, Shape::row(i), Shape::column(i)));
    }
  }

  // Places outside D read as 0.
  template <class Types>
  HSL_INLINE void load(Role /*role*/, const Operand& operand, float (&x)[kCount]) const {
    Types::with(operand.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
      Bits<T> bits[kCount] = {};
      for_each(static_cast<const Bits<T>*>(operand.data), operand.strides,
               [&](int i, const Bits<T>* from) HSL_INLINE_LAMBDA { bits[i] = *from; });
      HSL_UNROLL
      for (int i = 0; i < kCount; ++i) x[i] = to_float<T>(bits[i]);
    });
  }
};

HSL_INLINE float scaled_sum(float alpha, float sum) { return alpha == 0 ? 0.0F : alpha * sum; }
HSL_INLINE float gated(float x, float gate) { return gate * x + gate; }

// The saturated sum of two i32 whose bits are held in floats.
HSL_INLINE float add_i32_bits(float a, float b) {
  const int64_t sum = int64_t{bit_cast<int32_t>(a)} + bit_cast<int32_t>(b);
  return bit_cast<float>(static_cast<int32_t>(smaller<int64_t>(larger<int64_t>(sum, INT32_MIN), INT32_MAX)));
}

// Everything but the conversion. For an exact i32 D, x receives the bits of the integers. A backend with a faster way
// to reach the operands passes its own kind of fragment.
template <Type Input, class AnyFragment, int Count>
HSL_INLINE void apply_epilogue(const Epilogue& epilogue, const AnyFragment& fragment, const Sum<Input> (&sums)[Count],
                               float (&x)[Count]) {
  using Floats = TypeList<Type::f32>;
  // Sets target[i] = combine(target[i], operand[i]), if the operand is there.
  const auto fold = [&]<class Types>(Types, Role role, const Operand& operand, float (&target)[Count], auto combine)
                        HSL_INLINE_LAMBDA {
                          if (operand.data == nullptr) return;
                          float values[Count] = {};
                          fragment.template load<Types>(role, operand, values);
                          HSL_UNROLL
                          for (int i = 0; i < Count; ++i) target[i] = combine(target[i], values[i]);
                        };
  const auto times = [](float a, float b) { return a * b; };

  const bool exact = Input == Type::i8 && epilogue.is_exact_i32();
  HSL_UNROLL
  for (int i = 0; i < Count; ++i) {
    x[i] = exact ? bit_cast<float>(sums[i]) : scaled_sum(epilogue.alpha, static_cast<float>(sums[i]));
  }
  const auto scale_by = [&](int i) HSL_INLINE_LAMBDA {
    fold(Floats{}, static_cast<Role>(i), epilogue.sum_scales[i].operand(), x, times);
  };
#ifdef __CUDA_ARCH__
  // A fragment that holds its operands in registers needs each role to be a constant.
  scale_by(Epilogue::kAlphaVector);
  scale_by(Epilogue::kSparseScale);
  scale_by(Epilogue::kDenseScale);
#else
  HSL_ROLLED
  for (int i = 0; i <= Epilogue::kDenseScale; ++i) scale_by(i);
#endif
  if (epilogue.c.data != nullptr) {
    float c[Count] = {};
    fragment.template load<SideTypes<Input>>(
        Role::c, Operand{epilogue.c.data, epilogue.c.strides, exact ? Type::f32 : epilogue.c.type}, c);
    fold(Floats{}, Role::beta_vector, epilogue.beta_vector.operand(), c, times);
    fold(Floats{}, Role::c_scale, Scale{epilogue.c_scale}.operand(), c, times);
    HSL_UNROLL
    for (int i = 0; i < Count; ++i) x[i] = exact ? add_i32_bits(x[i], c[i]) : x[i] + epilogue.beta * c[i];
  }
  fold(SideTypes<Input>{}, Role::bias, epilogue.bias, x, [](float v, float bias) { return v + bias; });
  if (Input == Type::i8 && epilogue.d_type == Type::i32 && epilogue.activation.kind == Activation::Kind::gelu) {
    transform(x, [scaling = epilogue.activation.first](float v) { return scaling * evaluate_gelu_by_tanh(v); });
  } else {
    activate(epilogue.activation, x);
  }
  fold(SideTypes<Input>{}, Role::gate, epilogue.gate, x, [](float v, float gate) { return gated(v, gate); });
  fold(Floats{}, Role::d_scale, Scale{epilogue.d_scale}.operand(), x, times);
}

// The single rounding, of x as apply_epilogue made it.
template <Type Output, int Count>
HSL_INLINE void convert_outputs(const Epilogue& epilogue, const float (&x)[Count], Bits<Output> (&bits)[Count]) {
  const bool exact = Output == Type::i32 && epilogue.is_exact_i32();
  const bool rounds = Output == Type::i32 && epilogue.rounds_i32;
  HSL_UNROLL
  for (int i = 0; i < Count; ++i) {
    bits[i] = exact ? static_cast<Bits<Output>>(bit_cast<uint32_t>(x[i]))
                    : from_float<Output>(rounds ? nearest_integer(x[i]) : x[i]);
  }
}

// Converts x and stores it element by element, in any layout.
template <Type Input, class AnyFragment, int Count>
HSL_INLINE void store_outputs(const Epilogue& epilogue, const AnyFragment& fragment, const float (&x)[Count]) {
  SideTypes<Input>::with(epilogue.d_type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    Bits<T> bits[Count];
    convert_outputs<T>(epilogue, x, bits);
    fragment.for_each(static_cast<Bits<T>*>(epilogue.d), epilogue.d_strides,
                      [&](int i, Bits<T>* to) HSL_INLINE_LAMBDA { *to = bits[i]; });
  });
}

// The whole epilogue.
template <Type Input, class AnyFragment, int Count>
HSL_INLINE void finish_outputs(const Epilogue& epilogue, const AnyFragment& fragment, const Sum<Input> (&sums)[Count]) {
  float x[Count];
  apply_epilogue<Input>(epilogue, fragment, sums, x);
  store_outputs<Input>(epilogue, fragment, x);
}

}  // namespace hipsparselt
