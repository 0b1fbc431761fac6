#include "weights_cases.hpp"

namespace clients {

void for_each_case(Type input, const std::vector<Size>& sizes, const std::function<void(Weights&)>& visit) {
  unsigned turn = 0;
  for (const Size& size : sizes) {
    for (unsigned variant = 0; variant < 6; ++variant) {
      const uint64_t choice = hash(++turn);
      const bool sparse_b = (choice & 1) != 0;
      Problem problem = linear_layer(input, sparse_b ? 8 : size.rows, sparse_b ? size.rows : 8, size.depth);
      problem.sparse_b = sparse_b;
      problem.transpose_a = problem.transpose_b = (choice & 2) != 0;
      Storage& storage = sparse_b ? problem.b : problem.a;
      storage.row_order = problem.sparse_lines().row_order != (variant % 2 == 0);
      problem.batches = variant < 2 ? 1 : 2;
      storage.ld_multiple = variant < 2 ? 1 : 16;
      storage.broadcast = variant >= 2 && (choice & 12) == 0;
      if (variant >= 4) make_awkward(problem);
      problem = rounded_for_backend(problem);
      // Small integers are full of ties and zeros.
      const auto distribution = (choice & 16) != 0 ? Distribution::small_integers : Distribution::gaussian;
      refusal_of([&] {
        Weights weights(
            problem,
            fill_shared_pairs(Matrix::random(problem.sparse_layout(), distribution, turn), problem.sparse_lines()),
            {.misaligned = variant >= 4, .skew = static_cast<int>(1 + (choice >> 8) % 7), .guarded = turn % 5 != 0});
        weights.by_descriptor = (choice & 32) != 0 || kernels_for(input).empty();
        SCOPED_TRACE(describe(problem));
        visit(weights);
      });
    }
  }
}

void add_weights_tests(const std::string& name, const std::function<void(Weights&)>& visit, int64_t row_multiple) {
  const auto add = [&](const std::string& tier, std::vector<Size> sizes) {
    for (Size& size : sizes) size.rows = round_up(size.rows, row_multiple);
    const std::string suite = tier + "_" + name;
    for (const Type input : input_types()) {
      add_test(suite, info(input).name, [=] { for_each_case(input, sizes, visit); });
    }
  };
  add("smoke", {{16, 32}});
  add("quick", {{1, 8}, {7, 24}, {66, 72}, {1, 4}, {11, 44}});
  add("pre_checkin", {{64, 64}, {128, 256}, {3, 2056}, {517, 16}, {130, 264}, {3, 2052}, {68, 4}, {132, 516}});
  add("nightly", {{1024, 4096}, {4099, 1000}, {1284, 3420}});
}

}  // namespace clients
