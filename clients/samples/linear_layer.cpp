// A linear layer whose token count changes with each call, through hipsparselt.hpp.
#include <hipsparselt/hipsparselt.hpp>

#include "sample.hpp"

namespace {

using sample::DeviceArray;
using sample::Half;

constexpr int64_t kOutputs = 96;
constexpr int64_t kInputs = 64;
constexpr int64_t kMaxTokens = 256;

// The calls write a growing prefix of y, so the last one's tokens hold every result.
void run_layer(const Half* weights, const Half* x, Half* y, const std::vector<int64_t>& token_counts) {
  // [layer]
  const hipsparselt::Handle handle;
  const hipsparselt::Plan plan(hipsparselt::Matmul::describe_linear(handle, HIP_R_16F, kOutputs, kInputs, kMaxTokens));
  const DeviceArray<char> compressed(plan.get_compressed_size());
  const DeviceArray<char> workspace(plan.get_workspace_size());
  plan.compress(weights, compressed.data());
  for (const int64_t token_count : token_counts) {
    plan.run({token_count, compressed.data(), x, y, workspace.data()});
  }
  // [end]
  clients::runtime().synchronize(nullptr);
}

int count_wrong(const hipsparseLtHandle_t* /*handle*/) {
  std::vector<Half> weights = sample::small_integers(kOutputs * kInputs, 1);
  for (size_t i = 0; i < weights.size(); i += 2) weights[i] = Half(0);
  const std::vector<Half> x = sample::small_integers(kMaxTokens * kInputs, 2);
  const DeviceArray<Half> y(std::vector<Half>(kMaxTokens * kOutputs));
  const std::vector<int64_t> token_counts = {0, 16, 48, 208};
  run_layer(DeviceArray(weights).data(), DeviceArray(x).data(), y.data(), token_counts);

  const std::vector<Half> result = y.read();
  int wrong_count = 0;
  for (int64_t token = 0; token < kMaxTokens; ++token) {
    for (int64_t output = 0; output < kOutputs; ++output) {
      float expected = 0;
      for (int64_t k = 0; k < kInputs && token < token_counts.back(); ++k) {
        expected += weights[output * kInputs + k].value() * x[token * kInputs + k].value();
      }
      wrong_count += result[token * kOutputs + output].value() == expected ? 0 : 1;
    }
  }
  return wrong_count;
}

}  // namespace

int main() { return sample::run(count_wrong); }
