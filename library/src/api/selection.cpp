#include "api/selection.hpp"

#include "api/attribute.hpp"
#include "api/entry.hpp"
#include "api/handle.hpp"
#include "api/matmul_descriptor.hpp"
#include "core/empty.hpp"
#include "tuning/numbering.hpp"

using namespace hipsparselt;
using namespace hipsparselt::api;

namespace {

int count_configurations(const Selection& selection) {
  return tuning::count_configurations(*selection.device, selection.problem);
}

int read_configuration_id(const Selection& selection, const AttributeSource& source) {
  const int id = source.read_at_least(0, "ALG_CONFIG_ID");
  if (id > 0 && id >= count_configurations(selection)) {
    fail(Status::invalid_value, "ALG_CONFIG_ID is ", id, "; expected 0 to ", count_configurations(selection) - 1);
  }
  return id;
}

int read_split(const AttributeSource& source) {
  constexpr int kAutomaticInCusparselt = -1;
  const int split = source.read<int>();
  if (split == kAutomaticInCusparselt) return tuning::Configuration::kUnsetSplit;
  if (split < 1) fail(Status::not_supported, "SPLIT_K is ", split, "; expected at least 1, or -1 to unset it");
  return split;
}

int get_split(const Selection& selection) {
  const tuning::Configuration configuration = selection.configuration;
  if (configuration.split != tuning::Configuration::kUnsetSplit) return configuration.split;
  return configuration.id == 0 ? 1 : tuning::choose(*selection.device, selection.problem, configuration).split;
}

void set(Selection& selection, hipsparseLtMatmulAlgAttribute_t attribute, const AttributeSource& source) {
  switch (attribute) {
    case HIPSPARSELT_MATMUL_ALG_CONFIG_ID:
      selection.configuration.id = read_configuration_id(selection, source);
      break;
    case HIPSPARSELT_MATMUL_SPLIT_K:
      selection.configuration.split = read_split(source);
      break;
    case HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID:
      fail(Status::invalid_value, "ALG_CONFIG_MAX_ID can only be read");
    case HIPSPARSELT_MATMUL_SEARCH_ITERATIONS:
      selection.search_iterations = source.read_at_least(1, "SEARCH_ITERATIONS");
      break;
    case HIPSPARSELT_MATMUL_SPLIT_K_MODE:
      selection.split_k_mode = source.read<int>();
      break;
    case HIPSPARSELT_MATMUL_SPLIT_K_BUFFERS:
      selection.split_k_buffers = source.read<int>();
      break;
    default:
      fail_unknown("algorithm attribute", attribute);
  }
}

int get(const Selection& selection, hipsparseLtMatmulAlgAttribute_t attribute) {
  switch (attribute) {
    case HIPSPARSELT_MATMUL_ALG_CONFIG_ID:
      return selection.configuration.id;
    case HIPSPARSELT_MATMUL_SPLIT_K:
      return get_split(selection);
    case HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID:
      return count_configurations(selection);
    case HIPSPARSELT_MATMUL_SEARCH_ITERATIONS:
      return selection.search_iterations;
    case HIPSPARSELT_MATMUL_SPLIT_K_MODE:
      return selection.split_k_mode;
    case HIPSPARSELT_MATMUL_SPLIT_K_BUFFERS:
      return selection.split_k_buffers;
    default:
      fail_unknown("algorithm attribute", attribute);
  }
}

}  // namespace

hipsparseStatus_t hipsparseLtMatmulAlgSelectionInit(const hipsparseLtHandle_t* handle,
                                                    hipsparseLtMatmulAlgSelection_t* algSelection,
                                                    const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                    hipsparseLtMatmulAlg_t alg) {
  return entry(__func__, [&] {
    const auto context = load<Handle>(handle);
    require_pointer(algSelection, Selection::kName);
    const auto descriptor = load<MatmulDescriptor>(matmulDescr);
    const Problem problem = descriptor.matrices().problem(descriptor.fast_accumulation);
    if (alg != HIPSPARSELT_MATMUL_ALG_DEFAULT) fail_unknown("algorithm", alg);
    const Device& device = context.get_format_device(problem.sparse);
    if (!is_empty(problem)) tuning::require_kernel(device, problem);
    store(algSelection, Selection{&device, problem});
  });
}

hipsparseStatus_t hipsparseLtMatmulAlgSelectionDestroy(const hipsparseLtMatmulAlgSelection_t* algSelection) {
  return entry(__func__, [&] { destroy<Selection>(algSelection); });
}

hipsparseStatus_t hipsparseLtMatmulAlgSetAttribute(const hipsparseLtHandle_t* handle,
                                                   hipsparseLtMatmulAlgSelection_t* algSelection,
                                                   hipsparseLtMatmulAlgAttribute_t attribute, const void* data,
                                                   size_t dataSize) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    auto selection = load<Selection>(algSelection);
    set(selection, attribute, AttributeSource(data, dataSize));
    store(algSelection, selection);
  });
}

hipsparseStatus_t hipsparseLtMatmulAlgGetAttribute(const hipsparseLtHandle_t* handle,
                                                   const hipsparseLtMatmulAlgSelection_t* algSelection,
                                                   hipsparseLtMatmulAlgAttribute_t attribute, void* data,
                                                   size_t dataSize) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    const auto selection = load<Selection>(algSelection);
    AttributeSink(data, dataSize).write(get(selection, attribute));
  });
}
