// What a hipsparseLtMatmulDescriptor_t holds, and how it becomes the core's one form of product.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "api/matrix.hpp"
#include "api/opaque.hpp"
#include "core/activation.hpp"
#include "core/problem.hpp"

namespace hipsparselt::api {

// The scale of A, B, C or D.
struct ScaleSettings {
  enum class Mode : uint8_t { none, scalar, vector };

  const void* data = nullptr;
  int32_t batch_stride = 0;
  std::optional<Mode> chosen_mode;

  // A pointer alone is a scalar, as in hipBLASLt: ignoring it would give a wrong result in silence.
  [[nodiscard]] Mode mode() const { return chosen_mode.value_or(data != nullptr ? Mode::scalar : Mode::none); }
};

// The attributes, in the caller's terms.
struct EpilogueSettings {
  Activation::Kind activation = Activation::Kind::none;
  float relu_upper_bound = std::numeric_limits<float>::infinity();
  float relu_threshold = 0;
  float gelu_scaling = 1;
  float leaky_relu_alpha = 1;
  float tanh_alpha = 1;
  float tanh_beta = 1;
  bool alpha_vector = false;
  std::optional<bool> beta_vector;  // upstream's programs expect reading it to fail until it has been set
  bool follows_cusparselt = false;
  bool vectors_follow_columns = false;  // the bias, alpha and beta have a value for each column of D, not each row
  const void* bias = nullptr;
  int64_t bias_stride = 0;
  Type bias_type = Type::f32;
  const void* gate = nullptr;
  std::optional<Matrix> gate_matrix;
  ScaleSettings a_scale;
  ScaleSettings b_scale;
  ScaleSettings c_scale;
  ScaleSettings d_scale;

  // Throws unless they suit a product of `input` into `d`.
  void validate(Type input, const Matrix& d) const;
  [[nodiscard]] Activation active_activation() const;
};

// The four matrices of a valid product, turned so that d = sparse * dense.
struct Matrices {
  Matrix sparse;
  Matrix dense;
  Matrix c;
  Matrix d;
  bool sparse_b = false;  // they are then the transposes of op(B), op(A), C and D

  // Throws not_supported for a K that can be pruned and compressed, but not multiplied.
  [[nodiscard]] Problem problem(bool fast_accumulation) const;
};

struct MatmulDescriptor {
  static constexpr Mark kMark = 0xd24a'91c7'5e03'b603;
  static constexpr const char* kName = "the matmul descriptor";

  // The caller's descriptors, which may change until a plan is made.
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  const void* d = nullptr;
  bool transpose_a = false;
  bool transpose_b = false;
  hipsparseLtComputetype_t compute_type = HIPSPARSELT_COMPUTE_32F;
  // As they were at first, so that attributes can be checked without following the pointers above.
  Type input = Type::f16;
  Matrix output{};
  bool sparse_b = false;

  bool fast_accumulation = false;
  EpilogueSettings epilogue{};
  const void* sparse_matrix_hint = nullptr;
  uint64_t serial = 0;  // tells this descriptor from a later one in the same struct

  void follow_cusparselt(bool follows);
  // Reads the caller's descriptors as they are now, and checks all but their batch counts.
  [[nodiscard]] Matrices matrices() const;
};

}  // namespace hipsparselt::api
