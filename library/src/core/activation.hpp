// The activations, in f32.
#pragma once

#include <cstdint>

#include "core/numbers.hpp"
#include "core/portable.hpp"

namespace hipsparselt {

struct Activation {
  enum class Kind : uint8_t { none, relu, gelu, abs, leaky_relu, sigmoid, tanh, silu };
  Kind kind = Kind::none;
  float first = 0;   // ReLU's threshold, GELU's scaling, leaky ReLU's slope, or the factor inside tanh
  float second = 0;  // ReLU's upper bound, or the factor outside tanh
};

inline constexpr float kLog2E = 1.4426950408889634F;

// These two are right to a few units of the last place. Sigmoid, SiLU, tanh and GELU are all made from them.
HSL_INLINE float reciprocal(float x) {
#if defined(__CUDA_ARCH__)
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_rcpf(x);
#else
  return 1.0F / x;
#endif
}

HSL_INLINE float two_to_the(float x) {
#if defined(__CUDA_ARCH__)
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_exp2f(x);
#else
  // The C library's exp2 would keep the loop from vectorising.
  constexpr float kRounder = 12582912.0F;
  const float clamped = smaller(larger(x, -126.0F), 128.0F);
  const float rounded = clamped + kRounder;
  const float f = clamped - (rounded - kRounder);
  const float tail = 9.6181291e-3F + f * (1.3333558e-3F + f * (1.5403530e-4F + f * 1.5252734e-5F));
  const float fraction = 1.0F + f * (0.69314718F + f * (0.24022651F + f * (5.5504109e-2F + f * tail)));
  const auto whole = static_cast<int>(bit_cast<uint32_t>(rounded) - bit_cast<uint32_t>(kRounder));
  return fraction * bit_cast<float>(static_cast<uint32_t>(whole + 127) << 23);
#endif
}

HSL_INLINE float falling_step(float x) { return reciprocal(1.0F + two_to_the(x)); }

HSL_INLINE float hyperbolic_tangent(float x) {
  // Near zero the difference below would cancel, so a series takes over.
  const float q = x * x;
  const float series = x + x * q * (-1.0F / 3 + q * (2.0F / 15 + q * (-17.0F / 315 + q * (62.0F / 2835))));
  const float stepped = 1.0F - 2.0F * falling_step(2 * kLog2E * x);
  return q < 0.09F ? series : stepped;
}

template <int Count, class Function>
HSL_INLINE void transform(float (&x)[Count], Function function) {
  HSL_UNROLL
  for (int i = 0; i < Count; ++i) x[i] = function(x[i]);
}

// GELU and SiLU are both x / (1 + 2^(linear * x + cubic * x^3)).
struct Swish {
  float linear;
  float cubic;
};

// For GELU's tanh form, (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel where x is negative.
// NVIDIA's tanh.approx is 4 to 6% faster on large FP8 matmuls, but has that cancellation.
HSL_INLINE Swish swish_of(Activation::Kind kind) {
  constexpr float kGelu = -2 * kLog2E * 0.7978845608028654F;
  // A cubic term of 0 would turn a large x into NaN.
  return kind == Activation::Kind::silu ? Swish{-kLog2E, -1e-30F} : Swish{kGelu, kGelu * 0.044715F};
}

template <int Count>
HSL_INLINE void swish(float (&x)[Count], Swish form) {
  transform(x, [=](float v) { return v * falling_step(v * (form.linear + form.cubic * (v * v))); });
}

// GELU in upstream's order of operations, 0.5 x (1 + tanh u). Truncation to i32 shows where tanh u first rounds to 1.
HSL_INLINE float evaluate_gelu_by_tanh(float x) {
  const Swish form = swish_of(Activation::Kind::gelu);
  const float tanh_u = 1.0F - 2.0F * falling_step(-x * (form.linear + form.cubic * (x * x)));
  return 0.5F * x * (1.0F + tanh_u);
}

// Takes many values at once, so that the choice is made outside the loop. NaN stays NaN.
template <int Count>
HSL_INLINE void activate(const Activation& activation, float (&x)[Count]) {
  using Kind = Activation::Kind;
  const float a = activation.first;
  const float b = activation.second;
  switch (activation.kind) {
    case Kind::none:
      break;
    case Kind::relu:
      transform(x, [=](float v) { return smaller(v <= a ? 0.0F : v, b); });
      break;
    case Kind::gelu:
    case Kind::silu:
      swish(x, swish_of(activation.kind));
      if (activation.kind == Kind::gelu) transform(x, [=](float v) { return a * v; });
      break;
    case Kind::abs:
      transform(x, [](float v) { return __builtin_fabsf(v); });
      break;
    case Kind::leaky_relu:
      transform(x, [=](float v) { return v > 0 ? v : a * v; });
      break;
    case Kind::sigmoid:
      transform(x, [](float v) { return falling_step(-kLog2E * v); });
      break;
    case Kind::tanh:
      transform(x, [=](float v) { return b * hyperbolic_tangent(a * v); });
      break;
  }
}

}  // namespace hipsparselt
