// A quantised linear layer with a scale and a bias for each channel and a ReLU, written for NVIDIA's library.
// rename.sed turns it into a program for ours. With ON_THE_CPU defined, its memory is the host's.
#include <cusparseLt.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#ifndef ON_THE_CPU
#include <cuda_runtime_api.h>
#endif

namespace {

constexpr int kChannels = 64;
constexpr int kFeatures = 128;
constexpr int kTokens = 16;
constexpr uint32_t kAlignment = 16;

#define CHECK(call) check(call, #call)
void check(cusparseStatus_t status, const char* call) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  std::fprintf(stderr, "%s: %s\n", call, cusparseLtGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

// Memory that both the host and the device can use. It lives until the program ends.
template <class Element>
Element* allocate(size_t count) {
  const size_t bytes = (count * sizeof(Element) / kAlignment + 1) * kAlignment;
#ifdef ON_THE_CPU
  void* memory = std::aligned_alloc(kAlignment, bytes);
#else
  void* memory = nullptr;
  cudaMallocManaged(&memory, bytes);
#endif
  check(memory != nullptr ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_ALLOC_FAILED, "allocate");
  return static_cast<Element*>(memory);
}

void wait_for_the_device() {
#ifndef ON_THE_CPU
  cudaDeviceSynchronize();
#endif
}

struct Layer {
  int8_t* weights = allocate<int8_t>(kChannels * kFeatures);
  int8_t* input = allocate<int8_t>(kTokens * kFeatures);
  float* scales = allocate<float>(kChannels);
  float* bias = allocate<float>(kChannels);
  int8_t* output = allocate<int8_t>(kTokens * kChannels);
};

// Prunes the weights in place, and fills the output.
void run(const Layer& layer) {
  cusparseLtHandle_t handle;
  cusparseLtMatDescriptor_t weights;
  cusparseLtMatDescriptor_t input;
  cusparseLtMatDescriptor_t output;
  CHECK(cusparseLtInit(&handle));
  CHECK(cusparseLtStructuredDescriptorInit(&handle, &weights, kChannels, kFeatures, kFeatures, kAlignment, CUDA_R_8I,
                                           CUSPARSE_ORDER_ROW, CUSPARSELT_SPARSITY_50_PERCENT));
  CHECK(cusparseLtDenseDescriptorInit(&handle, &input, kTokens, kFeatures, kFeatures, kAlignment, CUDA_R_8I,
                                      CUSPARSE_ORDER_ROW));
  CHECK(cusparseLtDenseDescriptorInit(&handle, &output, kChannels, kTokens, kChannels, kAlignment, CUDA_R_8I,
                                      CUSPARSE_ORDER_COL));

  cusparseLtMatmulDescriptor_t matmul;
  const int on = 1;
  CHECK(cusparseLtMatmulDescriptorInit(&handle, &matmul, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE,
                                       &weights, &input, &output, &output, CUSPARSE_COMPUTE_32I));
  CHECK(cusparseLtMatmulDescSetAttribute(&handle, &matmul, CUSPARSELT_MATMUL_ALPHA_VECTOR_SCALING, &on, sizeof on));
  CHECK(cusparseLtMatmulDescSetAttribute(&handle, &matmul, CUSPARSELT_MATMUL_ACTIVATION_RELU, &on, sizeof on));
  const auto set_bias = [&](const float* bias) {
    CHECK(cusparseLtMatmulDescSetAttribute(&handle, &matmul, CUSPARSELT_MATMUL_BIAS_POINTER,
                                           static_cast<const void*>(&bias), sizeof bias));
  };
  // In cuSPARSELt one plan serves all layers of a shape: it is made with any bias, and each call sets its own.
  set_bias(layer.scales);

  cusparseLtMatmulAlgSelection_t selection;
  cusparseLtMatmulPlan_t plan;
  size_t compressed_bytes = 0;
  size_t scratch_bytes = 0;
  size_t workspace_bytes = 0;
  CHECK(cusparseLtMatmulAlgSelectionInit(&handle, &selection, &matmul, CUSPARSELT_MATMUL_ALG_DEFAULT));
  CHECK(cusparseLtMatmulPlanInit(&handle, &plan, &matmul, &selection));
  CHECK(cusparseLtSpMMACompressedSize(&handle, &plan, &compressed_bytes, &scratch_bytes));
  CHECK(cusparseLtMatmulGetWorkspace(&handle, &plan, &workspace_bytes));

  cudaStream_t stream = nullptr;
  char* compressed = allocate<char>(compressed_bytes);
  const float beta = 0;
  CHECK(cusparseLtSpMMAPrune(&handle, &matmul, layer.weights, layer.weights, CUSPARSELT_PRUNE_SPMMA_STRIP, stream));
  CHECK(cusparseLtSpMMACompress(&handle, &plan, layer.weights, compressed, allocate<char>(scratch_bytes), stream));
  set_bias(layer.bias);
  CHECK(cusparseLtMatmul(&handle, &plan, layer.scales, compressed, layer.input, &beta, layer.output, layer.output,
                         allocate<char>(workspace_bytes), &stream, 1));
  wait_for_the_device();

  CHECK(cusparseLtMatmulPlanDestroy(&plan));
#if CUSPARSELT_VERSION >= 800
  CHECK(cusparseLtMatmulAlgSelectionDestroy(&selection));
#endif
  for (const auto* matrix : {&weights, &input, &output}) CHECK(cusparseLtMatDescriptorDestroy(matrix));
  CHECK(cusparseLtDestroy(&handle));
}

}  // namespace

int main() {
  const Layer layer;
  for (int i = 0; i < kChannels * kFeatures; ++i) layer.weights[i] = static_cast<int8_t>(i * 7 % 11 - 5);
  for (int i = 0; i < kTokens * kFeatures; ++i) layer.input[i] = static_cast<int8_t>(i * 3 % 5 - 2);
  for (int channel = 0; channel < kChannels; ++channel) {
    layer.scales[channel] = static_cast<float>(1 + channel % 3);
    layer.bias[channel] = static_cast<float>(channel % 10);
  }
  run(layer);

  int wrong = 0;
  for (int token = 0; token < kTokens; ++token) {
    for (int channel = 0; channel < kChannels; ++channel) {
      int sum = 0;
      for (int i = 0; i < kFeatures; ++i)
        sum += layer.weights[channel * kFeatures + i] * layer.input[token * kFeatures + i];
      const float expected =
          std::clamp(layer.scales[channel] * static_cast<float>(sum) + layer.bias[channel], 0.0F, 127.0F);
      wrong += static_cast<float>(layer.output[token * kChannels + channel]) != expected;
    }
  }
  std::printf("%d of %d results are wrong\n", wrong, kTokens * kChannels);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
