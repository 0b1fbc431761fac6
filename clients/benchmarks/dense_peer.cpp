#include "benchmarks/dense_peer.hpp"

#include <string_view>

namespace clients {
namespace {

class DenseProduct final : public Contestant {
 public:
  DenseProduct(std::unique_ptr<DensePlan> plan, const Problem& problem, Distribution distribution)
      : plan_(std::move(plan)),
        distribution_(distribution),
        work_(problem, periodic_operands(problem, distribution, 1)),
        packed_(plan_->packed_bytes(), problem.input, {}, true) {
    work_.host.is_dense_product = true;
    plan_->pack(work_.weights.data(), packed_.at(0));
    packed_.replicate();
    work_.weights = {};
  }

  [[nodiscard]] int copies() const override { return packed_.count(); }
  void call(int copy, Stream stream) override {
    plan_->multiply(packed_.at(copy), work_.dense.data(), work_.d.data(), stream);
  }
  [[nodiscard]] Outcome check(int64_t edge) override {
    return outcome_of(work_.judge_sample(edge), work_.problem, distribution_, true);
  }

 private:
  std::unique_ptr<DensePlan> plan_;
  Distribution distribution_;
  Workload work_;
  Rotation packed_;
};

}  // namespace

std::optional<DenseLibrary> open_dense_library(const Device& for_device) {
  if (for_device.is_cpu()) return open_onednn();
  if (std::string_view(for_device.backend) == "amd") return open_hipblaslt();
  return open_cublaslt();
}

std::unique_ptr<Contestant> make_dense_contestant(const DenseLibrary& library, const Case& of_case,
                                                  std::string& detail) {
  const std::vector<Problem> variants = library.variants(of_case.problem.without_epilogue());
  for (size_t i = 0;; ++i) {
    Problem problem = variants[i];
    problem.c_type = problem.d_type;
    try {
      auto product = std::make_unique<DenseProduct>(library.plan(problem), problem, of_case.distribution);
      detail = library.name + " " + info(problem.input).name + " to " + info(problem.d_type).name;
      return product;
    } catch (const Refusal&) {
      if (i + 1 == variants.size()) throw;
    }
  }
}

}  // namespace clients
