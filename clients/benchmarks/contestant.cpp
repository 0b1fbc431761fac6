#include "benchmarks/contestant.hpp"

#include <algorithm>
#include <cstring>

#include "benchmarks/interchange.hpp"
#include "common/sparsity.hpp"

namespace clients {
namespace {

constexpr uint64_t kSeed = 1;

Problem as_taken_by(const Library& library, const Case& of_case) {
  if (library.is_cusparselt) return with_padded_tokens(of_case.problem);
  Problem problem = of_case.problem;
  if (of_case.placement.misaligned) problem.alignment = info(problem.input).bytes;
  return problem;
}

// Always by this library, so that every contestant gets the same weights.
void prune_in_place(const Problem& problem, void* weights) {
  Plan(ours(), problem.without_epilogue()).prune(weights, weights, HIPSPARSELT_PRUNE_SPMMA_STRIP);
  runtime().synchronize(nullptr);
}

// Prune, check or compress.
class Preparation final : public Contestant {
 public:
  Preparation(const Library& library, const Case& of_case, bool cold)
      : case_(of_case),
        plan_(library, as_taken_by(library, of_case).without_epilogue()),
        weights_(Matrix::periodic(of_case.problem.sparse_layout(), of_case.distribution, kSeed)),
        in_(weights_.layout().bytes(), weights_.layout().type, of_case.placement, cold),
        out_(output_bytes(), weights_.layout().type, of_case.placement, cold),
        scratch_(plan_.compress_scratch_bytes(), Type::i8),
        invalid_(sizeof(int), Type::i32) {
    plan_.by_descriptor = of_case.by_descriptor && !library.is_cusparselt;
    const Buffer source(weights_);
    if (of_case.function != Function::prune) prune_in_place(of_case.problem, source.data());
    in_.fill_from(source);
    // cuSPARSELt sets the flag but never clears it.
    if (library.is_cusparselt) invalid_.write({0});
  }

  [[nodiscard]] int copies() const override { return in_.count(); }

  void call(int copy, Stream stream) override {
    void* out = out_.at(copy % out_.count());
    if (case_.function == Function::prune) {
      plan_.prune(in_.at(copy), out, case_.tile_pruning ? HIPSPARSELT_PRUNE_SPMMA_TILE : HIPSPARSELT_PRUNE_SPMMA_STRIP,
                  stream);
    } else if (case_.function == Function::check) {
      plan_.check(in_.at(copy), invalid_.data(), stream);
    } else {
      plan_.compress(in_.at(copy), out, stream, scratch_.data());
    }
  }

  [[nodiscard]] Outcome check(int64_t /*edge*/) override {
    const bool right = is_right();
    return {right, right ? 0.0 : 1.0};
  }

 private:
  [[nodiscard]] size_t output_bytes() const {
    if (case_.function == Function::check) return 1;
    return case_.function == Function::prune ? weights_.layout().bytes() : plan_.compressed_bytes();
  }

  [[nodiscard]] bool is_right() const {
    const Layout lines = case_.problem.sparse_lines();
    if (plan_.library.is_cusparselt) {
      // It breaks ties its own way, and its format is private: the products are what shows that compress is right.
      if (case_.function == Function::compress) return true;
      if (case_.function == Function::prune)
        Plan(ours(), case_.problem.without_epilogue()).check(out_.at(0), invalid_.data());
    } else if (case_.function == Function::compress) {
      return compare_compressed(weights_, lines, device().compressed_format(), out_.read_first()).equal;
    } else if (case_.function == Function::prune) {
      const Matrix pruned(weights_.layout(), out_.read_first());
      return case_.tile_pruning ? is_best_tile_pruning(weights_, pruned, lines)
                                : pruned.bytes() == strip_pruned(weights_, lines).bytes();
    }
    return invalid_.read() == Bytes(sizeof(int), 0);
  }

  Case case_;
  Plan plan_;
  Matrix weights_;
  Rotation in_;
  Rotation out_;
  Buffer scratch_;
  Buffer invalid_;
};

// Describe, plan and destroy. A call that fails throws, so there is nothing more to check.
class Planning final : public Contestant {
 public:
  Planning(const Library& library, const Case& of_case)
      : library_(library), problem_(as_taken_by(library, of_case)), vector_(sizeof(float), Type::f32) {}

  [[nodiscard]] int copies() const override { return 1; }
  void call(int /*copy*/, Stream /*stream*/) override {
    const void* any = vector_.data();
    const Plan plan(library_, problem_, {any, any, {any, any, any, any}});
  }
  [[nodiscard]] Outcome check(int64_t /*edge*/) override { return {}; }

 private:
  const Library& library_;
  Problem problem_;
  Buffer vector_;  // an address for every attachment, which planning never reads
};

class Copy final : public Contestant {
 public:
  explicit Copy(const Layout& layout)
      : bytes_(layout.bytes()),
        on_host_(device().is_cpu()),
        in_(bytes_, layout.type, {}, true),
        out_(bytes_, layout.type, {}, true) {
    in_.fill_from(Buffer(Matrix::periodic(layout, Distribution::gaussian, kSeed)));
  }

  [[nodiscard]] int copies() const override { return in_.count(); }

  void call(int copy, Stream stream) override {
    if (!on_host_) return runtime().copy(out_.at(copy), in_.at(copy), bytes_, Runtime::Direction::on_device, stream);
    // On as many threads as the library has.
    const int64_t threads = device().computeUnits;
    const auto bytes = static_cast<int64_t>(bytes_);
#pragma omp parallel for
    for (int64_t part = 0; part < threads; ++part) {
      const int64_t start = bytes * part / threads;
      std::memcpy(out_.at(copy) + start, in_.at(copy) + start, bytes * (part + 1) / threads - start);
    }
  }

  [[nodiscard]] Outcome check(int64_t /*edge*/) override { return {out_.read_first() == in_.read_first()}; }

 private:
  size_t bytes_;
  bool on_host_;
  Rotation in_;
  Rotation out_;
};

int copies_for(size_t bytes) {
  constexpr size_t kMostCopies = 256;
  return static_cast<int>(std::clamp<size_t>(4 * device().lastLevelCacheBytes / bytes + 1, 2, kMostCopies));
}

}  // namespace

Rotation::Rotation(size_t bytes, Type type, const Placement& placement, bool cold)
    : bytes_(bytes),
      step_(round_up(static_cast<int64_t>(bytes), 1024)),
      count_(cold ? copies_for(bytes) : 1),
      buffer_(step_ * count_, type, placement) {}

void Rotation::fill_from(const Buffer& source) const {
  runtime().copy(at(0), source.data(), bytes_, Runtime::Direction::on_device, nullptr);
  replicate();
}

SparseProduct::SparseProduct(const Library& library, const Case& of_case, bool cold)
    : case_(of_case),
      work_(as_taken_by(library, of_case),
            periodic_operands(as_taken_by(library, of_case), of_case.distribution, kSeed), of_case.placement),
      plan_(library, work_.problem, work_.attachments()),
      compressed_(plan_.compressed_bytes(), work_.problem.input, of_case.placement, cold) {
  plan_.by_descriptor = of_case.by_descriptor && !library.is_cusparselt;
  prune_in_place(work_.problem, work_.weights.data());
  const Buffer scratch(plan_.compress_scratch_bytes(), Type::i8);
  plan_.compress(work_.weights.data(), compressed_.at(0), nullptr, scratch.data());
  compressed_.replicate();
  work_.weights = {};
  renew_workspace();
}

void SparseProduct::renew_workspace() {
  // cuSPARSELt's search is not told the size, and may try configurations that need more than the default does.
  const size_t bytes = std::max(plan_.workspace_bytes(), plan_.library.is_cusparselt ? size_t{500} << 20 : 0);
  if (bytes > workspace_.size()) workspace_ = Buffer(bytes, Type::i8);
}

void SparseProduct::call(int copy, Stream stream) {
  plan_.multiply(work_.arguments(compressed_.at(copy), workspace_.data()), stream);
}

Outcome SparseProduct::check(int64_t edge) {
  // Drawn from the problem before padding, so that every contestant is judged on the same elements.
  const Sample sample = Sample::spread(case_.problem.d_layout(), edge);
  const Verdict verdict = judge(work_.problem, work_.host, sample, work_.d.gather(work_.problem.d_layout(), sample));
  work_.d.poison();
  return outcome_of(verdict, work_.problem, case_.distribution, plan_.library.is_cusparselt);
}

void SparseProduct::configure(int configuration, int split) {
  plan_.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, configuration);
  if (plan_.library.is_cusparselt) {
    plan_.plan_again();
  } else {
    plan_.set(HIPSPARSELT_MATMUL_SPLIT_K, split);
  }
  renew_workspace();
}

void SparseProduct::search(int iterations, Stream stream) {
  if (!plan_.library.is_cusparselt) plan_.set(HIPSPARSELT_MATMUL_SEARCH_ITERATIONS, iterations);
  plan_.search(work_.arguments(compressed_.at(0), workspace_.data()), stream);
  runtime().synchronize(stream);
  renew_workspace();
  work_.d.poison();
}

std::unique_ptr<Contestant> make_sparse_contestant(const Library& library, const Case& of_case, bool cold,
                                                   Stream stream) {
  if (of_case.is_interchange()) return library.is_cusparselt ? nullptr : make_interchange_contestant(of_case, cold);
  if (of_case.prepares_weights()) return std::make_unique<Preparation>(library, of_case, cold);
  if (of_case.function == Function::plan) return std::make_unique<Planning>(library, of_case);
  auto product = std::make_unique<SparseProduct>(library, of_case, cold && of_case.function == Function::spmm);
  if (library.is_cusparselt) return product;
  if (of_case.search) {
    product->search(of_case.search_iterations, stream);
  } else {
    product->configure(of_case.configuration, of_case.split);
  }
  return product;
}

std::unique_ptr<Contestant> make_copy_contestant(const Case& of_case) {
  return std::make_unique<Copy>(of_case.problem.sparse_layout());
}

Outcome outcome_of(const Verdict& verdict, const Problem& problem, Distribution distribution, bool is_peer) {
  // Over a long K, no bound on single FP8 sums is of use, and sums of one sign lose a share that grows with K.
  const bool fp8 = is_fp8(problem.input);
  const double truncation =
      fp8 && distribution == Distribution::positive ? static_cast<double>(problem.k) * 0x1p-15 : 0;
  const double rounding = is_integer(problem.d_type) ? 0 : std::ldexp(1.0, -info(problem.d_type).mantissa_bits);
  const bool close = verdict.relative_error <= rounding + truncation + 0.01;
  return {fp8 ? close : verdict.wrong == 0 || (is_peer && close), verdict.relative_error};
}

Problem with_padded_tokens(Problem problem) {
  problem.tokens() = round_up(problem.tokens(), 16 / info(problem.input).bytes);
  return problem;
}

}  // namespace clients
