// Running a plan, and searching for its fastest kernel.
#include <cstdint>

#include "api/entry.hpp"
#include "api/handle.hpp"
#include "api/matmul_arguments.hpp"
#include "api/matmul_overlap.hpp"
#include "api/plan.hpp"
#include "api/tuning_file.hpp"
#include "core/empty.hpp"
#include "tuning/choice.hpp"
#include "tuning/search.hpp"

using namespace hipsparselt;
using namespace hipsparselt::api;

namespace {

hipStream_t get_first_stream(const hipStream_t* streams, int32_t stream_count) {
  if (stream_count < 0) fail(Status::invalid_value, "numStreams is ", stream_count, "; expected at least 0");
  if (stream_count == 0) return nullptr;
  require_pointer(streams, "streams");
  return streams[0];
}

size_t get_workspace_limit(const hipsparseLtMatmulPlan_t* plan, const void* workspace) {
  return workspace != nullptr ? load_reported_workspace(plan) : 0;
}

// For the arguments of hipsparseLtMatmul and hipsparseLtMatmulSearch.
Product bind_all_tokens(const Plan& plan, const void* alpha, const void* a, const void* b, const void* beta,
                        const void* c, void* d, void* workspace, hipStream_t stream) {
  Arguments arguments{};
  arguments.tokenCount = plan.problem.columns;
  arguments.a = a;
  arguments.b = b;
  arguments.c = c;
  arguments.d = d;
  arguments.alpha = alpha;
  arguments.beta = beta;
  arguments.workspace = workspace;
  arguments.stream = stream;
  return bind_arguments(plan, arguments);
}

tuning::Choice choose_for_call(const char* function, const Device& device, const Plan& plan, const Selection& selection,
                               const Problem& problem, size_t workspace) {
  const PlannedRange planned = plan.get_range(selection, problem.columns);
  // Choosing again for the whole range lets all of its token counts share one cached result.
  const Problem range_problem = tuning::with_token_count(problem, planned.problem.columns);
  tuning::Choice choice = planned.choice;
  const bool lacks_workspace = workspace < choice.estimate.workspace_bytes;
  if (lacks_workspace || &device != plan.device || range_problem != planned.problem) {
    choice = tuning::choose_again(device, range_problem, planned.configuration, planned.choice, workspace);
    if (is_logged(Topic::hints) && !choice.runs_as(planned.choice)) {
      const char* remedy = planned.problem == plan.problem
                               ? "a workspace of the size that hipsparseLtMatmulGetWorkspace now reports"
                               : "the workspace of a plan from hipsparseLtExtMatmulPlanInit";
      write_log(Topic::hints, function,
                concat("with ", lacks_workspace ? remedy : "A and B aligned to 16 bytes, on the plan's own device",
                       ", this would run ", tuning::describe(*plan.device, planned.problem, planned.choice)));
    }
  }
  return problem.columns == range_problem.columns ? choice : tuning::adapt_choice(device, problem, choice, workspace);
}

void run(const char* function, const Device& device, const Plan& plan, const Selection& selection,
         const Product& product, size_t workspace) {
  const tuning::Choice choice = choose_for_call(function, device, plan, selection, product.problem, workspace);
  require_disjoint_operands(plan, product, choice.estimate.workspace_bytes);
  if (is_logged(Topic::trace)) {
    write_log(Topic::trace, function,
              concat(tuning::describe(product.problem), ": ", tuning::describe(device, product.problem, choice)));
  }
  device.multiply(tuning::kernel_of(device, product.problem, choice), choice.split, product);
}

tuning::SearchSpace get_search_space(const Plan& plan, const Selection& selection, size_t workspace_limit) {
  // The model's choice is configuration 0, unless the tuning file's is, or returning to it would raise the workspace.
  const size_t current_workspace = larger(plan.choice_under(selection).estimate.workspace_bytes, workspace_limit);
  const size_t model_workspace = tuning::choose(*plan.device, plan.problem, {}).estimate.workspace_bytes;
  return {.device = *plan.device,
          .problem = plan.problem,
          .includes_configuration_zero = plan.saved.is_default() && model_workspace <= current_workspace,
          .workspace_limit = workspace_limit,
          .min_reported_workspace = plan.least_workspace};
}

void log_trials(const char* function, const Device& device, const Problem& problem,
                const tuning::SearchResult& result) {
  for (const tuning::Trial& trial : result.trials) {
    write_log(Topic::info, function,
              concat("configuration ", trial.configuration.id, ": ", tuning::describe(device, problem, trial.choice),
                     ", measured ", tuning::describe_seconds(trial.seconds)));
  }
}

}  // namespace

hipsparseStatus_t hipsparseLtMatmul(const hipsparseLtHandle_t* handle, const hipsparseLtMatmulPlan_t* plan,
                                    const void* alpha, const void* d_A, const void* d_B, const void* beta,
                                    const void* d_C, void* d_D, void* workspace, hipStream_t* streams,
                                    int32_t numStreams) {
  const char* function = __func__;
  return entry(function, [&] {
    const auto context = load<Handle>(handle);
    const auto planned = load<Plan>(plan);
    hipStream_t stream = get_first_stream(streams, numStreams);
    const Device& device = planned.device_under(context);
    const Selection selection = planned.current_selection();
    if (is_empty(planned.problem)) return;
    const Product product = bind_all_tokens(planned, alpha, d_A, d_B, beta, d_C, d_D, workspace, stream);
    run(function, device.get_partition(stream), planned, selection, product, get_workspace_limit(plan, workspace));
  });
}

hipsparseStatus_t hipsparseLtExtMatmul(const hipsparseLtHandle_t* handle, const hipsparseLtMatmulPlan_t* plan,
                                       const hipsparseLtExtMatmulArguments_t* arguments) {
  const char* function = __func__;
  return entry(function, [&] {
    const auto context = load<Handle>(handle);
    const auto planned = load<Plan>(plan);
    const Arguments loaded = load_arguments(planned, arguments);
    const Device& device = planned.device_under(context);
    const Selection selection = planned.current_selection();
    if (is_empty(planned.problem) || loaded.tokenCount == 0) return;
    const Product product = bind_arguments(planned, loaded);
    run(function, device.get_partition(loaded.stream), planned, selection, product,
        get_workspace_limit(plan, loaded.workspace));
  });
}

hipsparseStatus_t hipsparseLtMatmulSearch(const hipsparseLtHandle_t* handle, hipsparseLtMatmulPlan_t* plan,
                                          const void* alpha, const void* d_A, const void* d_B, const void* beta,
                                          const void* d_C, void* d_D, void* workspace, hipStream_t* streams,
                                          int32_t numStreams) {
  const char* function = __func__;
  return entry(function, [&] {
    const auto context = load<Handle>(handle);
    auto planned = load<Plan>(plan);
    hipStream_t stream = get_first_stream(streams, numStreams);
    const Device& whole_device = planned.device_under(context);
    Selection selection = planned.current_selection();
    if (is_empty(planned.problem)) return;
    const Product product = bind_all_tokens(planned, alpha, d_A, d_B, beta, d_C, d_D, workspace, stream);
    const size_t workspace_limit = get_workspace_limit(plan, workspace);
    require_disjoint_operands(planned, product, workspace_limit);
    const Device& device = whole_device.get_partition(stream);
    if (device.is_capturing(stream)) {
      fail(Status::not_supported, "a search waits for the device, so it cannot be captured in a graph");
    }

    const tuning::SearchResult result = tuning::search(get_search_space(planned, selection, workspace_limit), device,
                                                       product, selection.search_iterations);
    if (is_logged(Topic::info)) log_trials(function, device, product.problem, result);

    // The winner's id is numbered for the plan's problem, which may differ from the one that the selection was made
    // for.
    selection.device = planned.device;
    selection.problem = planned.problem;
    selection.configuration = planned.configuration = result.winner;
    planned.choice = tuning::choose(*planned.device, planned.problem, planned.meaning_of(result.winner));
    run(function, device, planned, selection, product, workspace_limit);
    device.synchronize(stream);
    if (&device == &whole_device) {
      const tuning::Choice winner =
          result.winner.is_default() ? tuning::choose(device, planned.problem, {}) : planned.choice;
      save_winner(function, device, planned.problem, product, workspace_limit, winner);
    }
    // The interface takes the selection as const, and still has the search write to it.
    store(const_cast<void*>(planned.selection), selection);
    store(plan, planned);
  });
}
