// cuSPARSELt's plans. Each takes some 400 us to make, so they are kept.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "backends/cusparselt/library.hpp"
#include "backends/cusparselt/recipe.hpp"

namespace hipsparselt::cusparselt {

class Plan {
 public:
  // A configuration beyond the last counts on from the first: how many there are depends on D's layout.
  Plan(const Library& library, const Recipe& recipe);

  [[nodiscard]] int configurations() const { return configurations_; }
  [[nodiscard]] size_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] size_t compressed_bytes() const { return compressed_bytes_; }
  [[nodiscard]] size_t compress_scratch_bytes() const { return scratch_bytes_; }

  void multiply(const Product& product, void* workspace) const;
  // The matrix must be 2:4 already.
  void compress(const void* in, void* compressed, void* scratch, Stream stream) const;

 private:
  void describe_product(const Recipe& recipe);
  void describe_epilogue(const Recipe& recipe);
  void select(int configuration);

  const Library& library_;
  Object<hipsparseLtMatDescriptor_t> sparse_{library_};
  Object<hipsparseLtMatDescriptor_t> dense_{library_};
  Object<hipsparseLtMatDescriptor_t> c_{library_};
  Object<hipsparseLtMatDescriptor_t> d_{library_};
  Object<hipsparseLtMatmulDescriptor_t> product_{library_};
  Object<hipsparseLtMatmulAlgSelection_t> selection_{library_};
  Object<hipsparseLtMatmulPlan_t> plan_{library_};
  int configurations_ = 0;
  size_t workspace_bytes_ = 0;
  size_t compressed_bytes_ = 0;
  size_t scratch_bytes_ = 0;
  // cuSPARSELt gives wrong results when several threads launch one plan at once.
  mutable std::mutex launching_;
};

// The plans that were used most recently.
class PlanCache {
 public:
  explicit PlanCache(const Library& library) : library_(library) {}

  std::shared_ptr<const Plan> find(const Recipe& recipe);

 private:
  static constexpr size_t kCapacity = 2048;
  using Entries = std::list<std::pair<Recipe, std::shared_ptr<const Plan>>>;

  std::shared_ptr<const Plan> kept(const Recipe& recipe);

  const Library& library_;
  std::mutex planning_;  // held for long, so products whose plans are kept do not need it
  std::mutex mutex_;
  Entries entries_;  // the latest first
  std::unordered_map<Recipe, Entries::iterator, Recipe::Hash> places_;
};

}  // namespace hipsparselt::cusparselt
