// Walks every row of the device's kernel table, with shapes derived from the row's tile.
#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include "harness.hpp"
#include "log_capture.hpp"

namespace clients {
namespace {

struct Shape {
  int64_t rows;  // of the sparse operand
  int64_t columns;
  int64_t depth;
  int batches = 1;
};

// Only these have a form that reads misaligned weights. The other kernels leave such a call to one of them.
bool reads_misaligned_weights(std::string_view kernel) {
  const auto has = [&](const char* part) { return kernel.find(part) != std::string_view::npos; };
  const auto tiles = {"_64x16_", "_64x32_", "_64x64_", "_128x128_", "_128x192_", "_128x256_"};
  return kernel.starts_with("sm90_") && (has("gather") || (std::ranges::any_of(tiles, has) && !kernel.ends_with("x2")));
}

// Hopper's largest tiles have no registers for accurate FP8 accumulation.
bool needs_fast_accumulation(const hipsparseLtExtKernelInfo_t& kernel, bool has_misaligned_weights) {
  const int area = kernel.tileRows * kernel.tileColumns;
  return std::string_view(kernel.name).starts_with("sm90_e") && area > 128 * (has_misaligned_weights ? 192 : 256);
}

// Leaves one non-zero in each token, so that every output is a single product, which f32 holds exactly.
void keep_one_element_of_each_token(const Problem& problem, Operands& operands) {
  const Layout tokens = problem.dense_lines();
  Matrix& dense = problem.sparse_b ? operands.a : operands.b;
  for (int64_t token = 0; token < tokens.rows; ++token) {
    for (int64_t k = 0; k < tokens.columns; ++k) {
      if (k != static_cast<int64_t>(hash(token) % tokens.columns)) dense.set_bits(tokens.offset(0, token, k), 0);
    }
  }
  operands.sums_are_exact = problem.input != Type::f32;
}

class Walk {
 public:
  Walk(Type input, const hipsparseLtExtKernelInfo_t& kernel, unsigned index)
      : input_(input),
        kernel_(kernel),
        rows_(kernel.tileRows),
        columns_(kernel.tileColumns),
        depth_(round_up(kernel.tileDepth, 8)),
        turn_(index) {}

  void quick() {
    run({rows_, columns_, depth_}, {.plain = true});
    run({rows_ + 1, columns_ + 1, 2 * depth_ + 8}, {});
    run({less(rows_), less(columns_), 4 * depth_ + depth_ / 16 * 8, 2}, {.splits = 2});
  }

  void edges() {
    for (const int64_t rows : {less(rows_), rows_, rows_ + 8}) {
      for (const int64_t columns : {less(columns_), columns_, columns_ + 8}) run({rows, columns, depth_ + 16}, {});
    }
    run({1, 1, 2 * depth_}, {});
    run({2 * rows_ + 1, 2 * columns_ + 3, depth_}, {});
    run({3 * rows_, std::min<int64_t>(columns_, 16), 2 * depth_, 3}, {.plain = true});
  }

  void depths() {
    const Shape small{std::min<int64_t>(rows_, 72), std::min<int64_t>(columns_, 24), 0};
    // Every remainder of a step, or eight of them spread over a deep one.
    for (int64_t k = 4; k < depth_; k += k < 32 ? 4 : 4 * (depth_ / 32 | 1)) run({small.rows, small.columns, k}, {});
    run({small.rows, small.columns, 3 * depth_ - 4}, {});
  }

  // The reference checks the norm of the error too. The FP8 instruction's error needs a long K to show.
  void accuracy() {
    const int64_t k = is_fp8(input_) && device().is_real_gpu() ? 14336 : deep_steps() * depth_;
    for (const Distribution distribution : {Distribution::gaussian, Distribution::positive}) {
      run({rows_, columns_, k}, {.plain = true, .checks_accuracy = true, .distribution = distribution});
    }
    run({rows_, columns_, 3 * depth_},
        {.plain = true, .checks_accuracy = true, .has_single_products = true, .distribution = Distribution::gaussian});
  }

  void splits() {
    run({rows_ + 3, less(columns_), deep_steps() * depth_ + 4, 2}, {.splits = kEverySplit});
    run({less(rows_), columns_ + 1, 7 * depth_}, {.plain = true, .splits = 3});
  }

  void misaligned_weights() {
    run({rows_ + 1, columns_ + 1, 2 * depth_ + 8, 2}, {.skewed = true});
    run({less(rows_), less(columns_), deep_steps() * depth_}, {.plain = true, .skewed = true, .splits = 2});
    run({rows_ + 8, columns_, 7 * depth_ - 16}, {.skewed = true, .splits = 3});
  }

  // A persistent kernel takes several tiles in turn, and its pipeline runs on from one to the next.
  void many_tiles() {
    SKIP_WITHOUT_GPU("it takes several tiles for each compute unit");
    constexpr int64_t kTilesAcross = 3;
    const int64_t tiles = 3 * device().computeUnits + 7;
    Shape shape{ceil_div(tiles, kTilesAcross) * rows_ - 8, less(kTilesAcross * columns_), 2 * depth_ + 32};
    if (!find(shape, {})) shape = {tiles * rows_ - 8, columns_, shape.depth};
    run(shape, {.plain = turn_ % 2 == 0, .splits = 2});
    if (reads_misaligned_weights(kernel_.name)) run(shape, {.skewed = true});
  }

 private:
  static constexpr int kEverySplit = 64;

  struct Style {
    bool plain = false;            // no epilogue and an aligned D, which is where kernels take their fastest path
    bool skewed = false;           // the compressed weights alone are misaligned
    bool checks_accuracy = false;  // with the widest D, and accurate accumulation if the kernel has it
    bool has_single_products = false;
    int splits = 1;
    Distribution distribution = Distribution::small_integers;
  };
  struct Found {
    Problem problem;
    int configuration;
  };

  // Enough to go round the longest pipeline; those of the emulated kernels are short.
  static int64_t deep_steps() { return device().is_emulated() ? 13 : 19; }
  static int64_t less(int64_t edge) { return std::max<int64_t>(edge - 1, 1); }

  [[nodiscard]] Problem pose(const Shape& shape, const Style& style, unsigned operand_layout) const {
    const uint64_t choice = hash(turn_);
    const bool sparse_b = (choice & 3) == 0;
    Problem problem =
        linear_layer(input_, sparse_b ? shape.columns : shape.rows, sparse_b ? shape.rows : shape.columns, shape.depth);
    problem.batches = shape.batches;
    set_layout(problem, (operand_layout & 3) | (choice & 4) | (sparse_b ? 8 : 0));
    if ((operand_layout & 4) != 0) (sparse_b ? problem.a : problem.b).ld_padding = 1;
    const std::vector<Outputs> outputs = outputs_for(input_);
    set_outputs(problem, outputs[(choice >> 8) % outputs.size()]);
    if (style.checks_accuracy && input_ != Type::i8) set_outputs(problem, {Type::f32, Type::f32});
    problem.fast_accumulation =
        needs_fast_accumulation(kernel_, style.skewed) || (!style.checks_accuracy && (choice & 64) != 0);
    problem.mixed_fp8 = (choice & 32) != 0;
    if (style.plain) return problem;
    if ((choice & 8) != 0) problem.d.ld_padding = problem.c.ld_padding = 1;
    if ((choice & 16) != 0) set_epilogue(problem, (choice >> 16) % kEpilogueCount);
    return problem;
  }

  // The row may take only some layouts. Each case starts its search at another, so that all of those get their turn.
  // It may also refuse a mixed pair, so the second round has none.
  [[nodiscard]] std::optional<Found> find(const Shape& shape, const Style& style) const {
    constexpr unsigned kOperandLayouts = 8;
    for (unsigned i = 0; i < 2 * kOperandLayouts; ++i) {
      Problem problem = pose(shape, style, (i + (style.plain ? 0 : turn_)) % kOperandLayouts);
      if (i >= kOperandLayouts) problem.mixed_fp8 = false;
      Plan plan(ours(), problem);
      const int count = plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID);
      for (int configuration = 1; configuration < count; ++configuration) {
        plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, configuration);
        if (std::strcmp(plan.info().kernel.name, kernel_.name) == 0) return Found{problem, configuration};
      }
    }
    return std::nullopt;
  }

  // The shape itself if the row takes it, or else the nearest rounder one.
  [[nodiscard]] std::optional<Found> find_nearest(const Shape& s, const Style& style) const {
    for (const int64_t columns : {s.columns, std::min(s.columns, columns_)}) {
      for (const Shape& shape :
           {Shape{s.rows, columns, s.depth, s.batches}, Shape{s.rows, columns, round_up(s.depth, 32), s.batches},
            Shape{round_up(s.rows, 16), round_up(columns, 16), round_up(s.depth, 32), s.batches},
            Shape{round_up(s.rows, rows_), round_up(columns, columns_), round_up(s.depth, depth_), s.batches}}) {
        if (auto found = find(shape, style)) return found;
      }
    }
    return std::nullopt;
  }

  void skew_weights(Trial& trial) const {
    const int skew = 1 + static_cast<int>(hash(turn_ + 1) % (16 / info(input_).bytes - 1));
    trial.compressed.move_to(input_, {.misaligned = true, .skew = skew, .guarded = trial.placement.guarded});
  }

  void run(const Shape& shape, const Style& style) {
    ++turn_;
    const std::optional<Found> found = find_nearest(shape, style);
    ASSERT_TRUE(found) << "no configuration reaches this row at " << shape.rows << " x " << shape.columns << " x "
                       << shape.depth;
    Operands operands = masked_operands(found->problem, style.distribution, turn_);
    if (style.has_single_products) keep_one_element_of_each_token(found->problem, operands);
    Trial trial(found->problem, std::move(operands), {.guarded = turn_ % 3 != 0});
    if (style.skewed) skew_weights(trial);
    trial.configure(found->configuration);
    const int splits = std::min(style.splits, trial.plan.info().maxSplitK);
    for (int split = 1; split <= splits; ++split) {
      if (device().is_emulated() && split > 3 && split < splits) continue;
      trial.configure(found->configuration, split);
      testing::AssertionResult result = testing::AssertionSuccess();
      const LaunchedKernel launched = get_launched_kernel([&] { result = trial.run(); });
      ASSERT_TRUE(result);
      ASSERT_EQ(launched.name, kernel_.name);
      // Misaligned weights take more shared memory, which can leave room for fewer splits.
      if (!style.skewed) {
        ASSERT_EQ(launched.split_k, split);
      }
    }
  }

  Type input_;
  hipsparseLtExtKernelInfo_t kernel_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  unsigned turn_;  // moves the layout, output type and epilogue on from case to case and from row to row
};

const Generator add_kernel_tests([] {
  if (device().passes_through()) return;  // its rows have no tiles; cusparselt_test.cpp walks them
  unsigned index = 0;
  for (const Type input : input_types()) {
    for (const hipsparseLtExtKernelInfo_t& kernel : kernels_for(input)) {
      const auto add = [&](const std::string& tier, const std::string& part, void (Walk::*cases)()) {
        const Walk walk(input, kernel, index += 101);
        add_test(tier + "_kernel_" + info(input).name, kernel.name + part, [=] { (Walk(walk).*cases)(); });
      };
      add("quick", "", &Walk::quick);
      add("pre_checkin", "/edges", &Walk::edges);
      add("pre_checkin", "/depths", &Walk::depths);
      add("pre_checkin", "/splits", &Walk::splits);
      add("pre_checkin", "/accuracy", &Walk::accuracy);
      if (device().is_cpu()) continue;
      add("pre_checkin", "/many_tiles", &Walk::many_tiles);
      if (reads_misaligned_weights(kernel.name)) add("pre_checkin", "/misaligned_weights", &Walk::misaligned_weights);
    }
  }
});

}  // namespace
}  // namespace clients
