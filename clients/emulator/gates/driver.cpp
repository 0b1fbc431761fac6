// Launches, or runs and verifies, the products that the gates ask about. Each line of input is
//   launch|run  type  rows  columns  depth  layout  kernel|default  split
// where the layout says which way the weights (k or m) and the tokens (k or n) are contiguous. Each line of output is
//   compute_units  compressed_bytes
#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <string>

#include "common/workload.hpp"

namespace clients {
namespace {

void choose_kernel(Plan& plan, const std::string& name, int split) {
  for (int id = 1; id < plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID); ++id) {
    plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
    plan.set(HIPSPARSELT_MATMUL_SPLIT_K, split);
    if (std::string(plan.info().kernel.name).ends_with(name)) return;
  }
  throw std::runtime_error(name + " does not take the problem");
}

void run(const Problem& problem, const Plan& plan) {
  const Placement exact{.guarded = false};
  const Workload work(problem, masked_operands(problem, Distribution::small_integers, 1), exact);
  const Buffer compressed(plan.compressed_bytes(), problem.input, exact);
  const Buffer workspace(plan.workspace_bytes(), Type::i8, exact);
  plan.compress(work.weights.data(), compressed.data());
  plan.multiply(work.arguments(compressed.data(), workspace.data()));
  if (work.judge_sample(32).wrong != 0) throw std::runtime_error("a wrong result for " + describe(problem));
}

// For the emulator's dry run, which touches no operand.
void launch(const Problem& problem, const Plan& plan) {
  // The library rejects operands that overlap.
  const auto get_address = [](uintptr_t index) { return reinterpret_cast<void*>(index << 40); };
  void* workspace = plan.workspace_bytes() > 0 ? get_address(4) : nullptr;
  plan.multiply(
      {&problem.alpha, &problem.beta, get_address(1), get_address(2), get_address(3), get_address(3), workspace});
}

void serve() {
  open_runtime("amd", 0);
  Problem problem;
  std::string action;
  std::string type;
  std::string layout;
  std::string kernel;
  int split = 1;
  while (std::cin >> action >> type >> problem.m >> problem.n >> problem.k >> layout >> kernel >> split) {
    problem.input = static_cast<Type>(std::ranges::find(kTypes, type, &TypeInfo::name) - kTypes.begin());
    problem.c_type = problem.d_type = info(problem.input).bytes > 1 ? problem.input : Type::bf16;
    problem.transpose_a = layout.at(0) == 'k';
    problem.transpose_b = layout.at(1) == 'n';
    Plan plan(ours(), problem);
    if (kernel != "default") choose_kernel(plan, kernel, split);
    (action == "run" ? run : launch)(problem, plan);
    std::cout << device().computeUnits << ' ' << plan.compressed_bytes() << '\n';
  }
}

}  // namespace
}  // namespace clients

int main() try { clients::serve(); } catch (const std::exception& error) {
  std::cerr << "driver: " << error.what() << '\n';
  return 1;
}
