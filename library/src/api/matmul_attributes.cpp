// Setting and getting the attributes of a matmul descriptor.
#include <algorithm>
#include <cstdint>

#include "api/attribute.hpp"
#include "api/data_type.hpp"
#include "api/entry.hpp"
#include "api/handle.hpp"
#include "api/matmul_descriptor.hpp"
#include "api/scale_attributes.hpp"
#include "hipsparselt/hipsparselt-ext.h"

using namespace hipsparselt;
using namespace hipsparselt::api;

namespace {

using Attribute = int;  // the extension has numbers that the enum does not list
using Kind = Activation::Kind;

// The activation that an attribute switches, or none if it is no such flag.
Kind flagged_activation(Attribute attribute) {
  switch (attribute) {
    case HIPSPARSELT_MATMUL_ACTIVATION_RELU:
      return Kind::relu;
    case HIPSPARSELT_MATMUL_ACTIVATION_GELU:
      return Kind::gelu;
    case HIPSPARSELT_MATMUL_ACTIVATION_ABS:
      return Kind::abs;
    case HIPSPARSELT_MATMUL_ACTIVATION_LEAKYRELU:
      return Kind::leaky_relu;
    case HIPSPARSELT_MATMUL_ACTIVATION_SIGMOID:
      return Kind::sigmoid;
    case HIPSPARSELT_MATMUL_ACTIVATION_TANH:
      return Kind::tanh;
    case HIPSPARSELT_EXT_MATMUL_ACTIVATION_SILU:
      return Kind::silu;
    default:
      return Kind::none;
  }
}

// Null if the attribute is no activation's parameter.
float EpilogueSettings::* activation_parameter(Attribute attribute) {
  switch (attribute) {
    case HIPSPARSELT_MATMUL_ACTIVATION_RELU_UPPERBOUND:
      return &EpilogueSettings::relu_upper_bound;
    case HIPSPARSELT_MATMUL_ACTIVATION_RELU_THRESHOLD:
      return &EpilogueSettings::relu_threshold;
    case HIPSPARSELT_MATMUL_ACTIVATION_GELU_SCALING:
      return &EpilogueSettings::gelu_scaling;
    case HIPSPARSELT_MATMUL_ACTIVATION_LEAKYRELU_ALPHA:
      return &EpilogueSettings::leaky_relu_alpha;
    case HIPSPARSELT_MATMUL_ACTIVATION_TANH_ALPHA:
      return &EpilogueSettings::tanh_alpha;
    case HIPSPARSELT_MATMUL_ACTIVATION_TANH_BETA:
      return &EpilogueSettings::tanh_beta;
    default:
      return nullptr;
  }
}

// Programs pass either the descriptor's address or the address of a pointer to it, both with a pointer's size.
Matrix read_gate_matrix(const void* data, size_t size) {
  constexpr const char* kName = "the gate's descriptor";
  if (size == kOpaqueBytes) return load<Matrix>(data, kName);
  const auto address = AttributeSource(data, size).read<uintptr_t>();
  const bool is_pointer = address >= 4096 && address >> 56 == 0;
  return load<Matrix>(is_pointer ? reinterpret_cast<const void*>(address) : data, kName);
}

void write_gate_matrix(const EpilogueSettings& settings, void* data, size_t size) {
  if (!settings.gate_matrix) fail(Status::invalid_value, "the gate's descriptor has not been set");
  if (size < kOpaqueBytes)
    fail(Status::invalid_value, "dataSize is ", size, "; expected at least ", kOpaqueBytes,
         ", the size of a matrix descriptor");
  store(data, *settings.gate_matrix);
}

void set(MatmulDescriptor& descriptor, Attribute attribute, const void* data, size_t size) {
  const AttributeSource source(data, size);
  EpilogueSettings& settings = descriptor.epilogue;
  if (const Kind kind = flagged_activation(attribute); kind != Kind::none) {
    if (source.read<int>() != 0) {
      settings.activation = kind;
    } else if (settings.activation == kind) {
      settings.activation = Kind::none;
    }
    return;
  }
  if (const auto parameter = activation_parameter(attribute)) {
    settings.*parameter = source.read<float>();
    if (attribute == HIPSPARSELT_MATMUL_ACTIVATION_GELU_SCALING) settings.activation = Kind::gelu;
    return;
  }
  switch (attribute) {
    case HIPSPARSELT_MATMUL_ALPHA_VECTOR_SCALING:
      settings.alpha_vector = source.read<int>() != 0;
      break;
    case HIPSPARSELT_MATMUL_BETA_VECTOR_SCALING:
      settings.beta_vector = source.read<int>() != 0;
      if (settings.follows_cusparselt && *settings.beta_vector) settings.alpha_vector = true;
      break;
    case HIPSPARSELT_EXT_MATMUL_CUSPARSELT_CONVENTIONS:
      descriptor.follow_cusparselt(source.read<int>() != 0);
      break;
    case HIPSPARSELT_EXT_MATMUL_FAST_ACCUM:
      descriptor.fast_accumulation = source.read<int>() != 0;
      break;
    case HIPSPARSELT_MATMUL_BIAS_STRIDE:
      settings.bias_stride = source.read<int64_t>();
      break;
    case HIPSPARSELT_MATMUL_BIAS_POINTER:  // upstream takes any larger size too
      settings.bias = AttributeSource(data, std::min(size, sizeof(void*))).read<const void*>();
      break;
    case HIPSPARSELT_MATMUL_BIAS_TYPE:
      settings.bias_type = type_numbered(source.read<int>());
      break;
    case HIPSPARSELT_MATMUL_SPARSE_MAT_POINTER:
      descriptor.sparse_matrix_hint = source.read<const void*>();
      break;
    case HIPSPARSELT_MATMUL_GATE_RESIDUAL_MAT_POINTER:
      settings.gate = source.read<const void*>();
      break;
    case HIPSPARSELT_MATMUL_GATE_RESIDUAL_DESC:
      settings.gate_matrix = read_gate_matrix(data, size);
      break;
    default:
      if (!set_scale_attribute(settings, attribute, source)) fail_unknown("matmul attribute", attribute);
  }
}

void get(const MatmulDescriptor& descriptor, Attribute attribute, void* data, size_t size) {
  const AttributeSink sink(data, size);
  const EpilogueSettings& settings = descriptor.epilogue;
  if (const Kind kind = flagged_activation(attribute); kind != Kind::none)
    return sink.write(settings.activation == kind);
  if (const auto parameter = activation_parameter(attribute)) return sink.write(settings.*parameter);
  switch (attribute) {
    case HIPSPARSELT_MATMUL_ALPHA_VECTOR_SCALING:
      return sink.write(settings.alpha_vector);
    case HIPSPARSELT_MATMUL_BETA_VECTOR_SCALING:
      if (!settings.beta_vector && !settings.follows_cusparselt) {
        fail(Status::not_supported, "BETA_VECTOR_SCALING has not been set");
      }
      return sink.write(settings.beta_vector.value_or(false));
    case HIPSPARSELT_EXT_MATMUL_CUSPARSELT_CONVENTIONS:
      return sink.write(settings.follows_cusparselt);
    case HIPSPARSELT_EXT_MATMUL_FAST_ACCUM:
      return sink.write(descriptor.fast_accumulation);
    case HIPSPARSELT_MATMUL_BIAS_STRIDE:
      return sink.write(settings.bias_stride);
    case HIPSPARSELT_MATMUL_BIAS_POINTER:
      return sink.write(settings.bias);
    case HIPSPARSELT_MATMUL_BIAS_TYPE:
      return sink.write(number_of(settings.bias_type));
    case HIPSPARSELT_MATMUL_SPARSE_MAT_POINTER:
      return sink.write(descriptor.sparse_matrix_hint);
    case HIPSPARSELT_MATMUL_GATE_RESIDUAL_MAT_POINTER:
      return sink.write(settings.gate);
    case HIPSPARSELT_MATMUL_GATE_RESIDUAL_DESC:
      return write_gate_matrix(settings, data, size);
    default:
      if (!get_scale_attribute(settings, attribute, sink)) fail_unknown("matmul attribute", attribute);
  }
}

}  // namespace

hipsparseStatus_t hipsparseLtMatmulDescSetAttribute(const hipsparseLtHandle_t* handle,
                                                    hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                    hipsparseLtMatmulDescAttribute_t matmulAttribute, const void* data,
                                                    size_t dataSize) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    auto descriptor = load<MatmulDescriptor>(matmulDescr);
    set(descriptor, matmulAttribute, data, dataSize);
    descriptor.epilogue.validate(descriptor.input, descriptor.output);
    store(matmulDescr, descriptor);
  });
}

hipsparseStatus_t hipsparseLtMatmulDescGetAttribute(const hipsparseLtHandle_t* handle,
                                                    const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                    hipsparseLtMatmulDescAttribute_t matmulAttribute, void* data,
                                                    size_t dataSize) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    get(load<MatmulDescriptor>(matmulDescr), matmulAttribute, data, dataSize);
  });
}
