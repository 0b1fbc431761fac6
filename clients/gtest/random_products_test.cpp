// Any product, in any configuration, agrees with the reference.
#include "random_problem.hpp"

namespace clients {
namespace {

void draw_configuration(Trial& trial) {
  const auto id = static_cast<int>(draw_below(trial.plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID)));
  trial.configure(id);
  if (one_in(2)) trial.configure(id, 1 + static_cast<int>(draw_below(trial.plan.info().maxSplitK)));
}

TEST(quick_property, Products) {
  check_property([] {
    Problem problem = draw_problem(device().is_emulated() ? 1 << 22 : 1 << 26);
    draw_epilogue(problem);
    if (problem.batches > 1 && !device().passes_through()) {
      for (Storage* storage : {&problem.a, &problem.b, &problem.c, &problem.d, &problem.gate}) {
        storage->interleaved = one_in(4);
      }
    }
    const bool in_place = problem.reads_c() && problem.c_type == problem.d_type && one_in(3);
    if (in_place) problem.c = problem.d;
    note(describe(problem));
    const Distribution distribution = draw_distribution();
    const uint64_t seed = draw_seed();
    const Placement placement = draw_placement();
    Trial trial(problem, masked_operands(problem, distribution, seed), placement);
    if (one_in(2)) draw_configuration(trial);

    Arguments arguments = trial.arguments();
    if (one_in(10)) arguments.workspace = nullptr;
    if (in_place) {
      trial.d.write(trial.host.c.bytes());
      arguments.c = arguments.d;
    }
    const bool search = one_in(200) && !device().is_emulated();
    if (search) {
      trial.plan.set(HIPSPARSELT_MATMUL_SEARCH_ITERATIONS, 1);
      trial.plan.search(arguments);
    } else {
      trial.plan.multiply(arguments);
    }
    require_that(trial.verify() << "\n  seed " << seed << (distribution == Distribution::gaussian ? ", Gaussian" : "")
                                << (in_place ? ", C is D" : "") << (search ? ", searched" : "")
                                << (arguments.workspace == nullptr ? ", no workspace" : ""));
  });
}

}  // namespace
}  // namespace clients
