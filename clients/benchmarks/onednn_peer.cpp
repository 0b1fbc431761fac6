// oneDNN 3, with its weights reordered beforehand.
#include <string_view>

#include "benchmarks/dense_peer.hpp"

namespace clients {
namespace {

// Numbers from dnnl_types.h and dnnl_common_types.h.
constexpr int kCpuEngine = 1;
constexpr unsigned kInOrderStream = 1;
constexpr int kAnyFormat = 1;
constexpr int kImplementationName = 8;
constexpr int kWeightsDescriptor = 131;
constexpr int kSource = 1;
constexpr int kDestination = 17;
constexpr int kWeights = 33;
constexpr std::array<int, kTypes.size()> kTypeCodes = {1, 2, 5, 10, 9, 0, 0, 3, 4};

using Dimensions = std::array<int64_t, 12>;

struct Argument {
  int kind;
  void* memory;
};

constexpr void* kNone = nullptr;

class OneDnnPlan final : public DensePlan {
 public:
  // Its product is tokens x K times K x rows.
  OneDnnPlan(const SharedLibrary& library, const Problem& problem)
      : library_(library),
        engine_(create_object(library, "dnnl_engine_create", "dnnl_engine_destroy", kCpuEngine, size_t{0})),
        stream_(create_object(library, "dnnl_stream_create", "dnnl_stream_destroy", engine_.get(), kInOrderStream)),
        weights_layout_(describe(problem.sparse_lines().transposed(), false)) {
    const CObject tokens = describe(problem.dense_lines(), false);
    const CObject any_weights = describe(problem.sparse_lines().transposed(), true);
    const CObject d = describe(problem.sparse_b ? problem.d_layout() : problem.d_layout().transposed(), false);
    choice_ = create_object(library, "dnnl_matmul_primitive_desc_create", "dnnl_primitive_desc_destroy", engine_.get(),
                            tokens.get(), any_weights.get(), kNone, d.get(), kNone);
    const char* name = nullptr;
    call_or_refuse(library, "dnnl_primitive_desc_query", choice_.get(), kImplementationName, 0, &name);
    if (std::string_view(name).starts_with("ref"))
      throw Refusal("oneDNN has only its reference code for it", HIPSPARSE_STATUS_NOT_SUPPORTED);
    packed_layout_ = library.call<const void*>("dnnl_primitive_desc_query_md", choice_.get(), kWeightsDescriptor, 0);
    product_ = primitive(choice_);
    tokens_ = memory(tokens.get(), nullptr);
    packed_ = memory(packed_layout_, nullptr);
    d_ = memory(d.get(), nullptr);
  }

  [[nodiscard]] size_t packed_bytes() const override {
    return library_.call<size_t>("dnnl_memory_desc_get_size", packed_layout_);
  }

  void pack(const void* weights, void* packed) override {
    const CObject reorder = create_object(library_, "dnnl_reorder_primitive_desc_create", "dnnl_primitive_desc_destroy",
                                          weights_layout_.get(), engine_.get(), packed_layout_, engine_.get(), kNone);
    const CObject from = memory(weights_layout_.get(), weights);
    const CObject to = memory(packed_layout_, packed);
    execute(primitive(reorder), std::array{Argument{kSource, from.get()}, Argument{kDestination, to.get()}});
  }

  void multiply(const void* packed, const void* tokens, void* d, Stream /*stream*/) override {
    execute(product_,
            std::array{bind(kSource, tokens_, tokens), bind(kWeights, packed_, packed), bind(kDestination, d_, d)});
  }

 private:
  [[nodiscard]] CObject describe(const Layout& layout, bool in_any_order) const {
    const int skipped = layout.batches > 1 ? 0 : 1;
    const Dimensions sizes = {layout.distinct_batches(), layout.rows, layout.columns};
    const Dimensions strides = {std::max(layout.stride, layout.ld * layout.outer()), layout.offset(0, 1, 0),
                                layout.offset(0, 0, 1)};
    const int type = kTypeCodes[static_cast<size_t>(layout.type)];
    if (in_any_order) {
      return create_object(library_, "dnnl_memory_desc_create_with_tag", "dnnl_memory_desc_destroy", 3 - skipped,
                           &sizes[skipped], type, kAnyFormat);
    }
    return create_object(library_, "dnnl_memory_desc_create_with_strides", "dnnl_memory_desc_destroy", 3 - skipped,
                         &sizes[skipped], type, &strides[skipped]);
  }

  [[nodiscard]] CObject memory(const void* layout, const void* data) const {
    return create_object(library_, "dnnl_memory_create", "dnnl_memory_destroy", layout, engine_.get(), data);
  }

  [[nodiscard]] CObject primitive(const CObject& choice) const {
    return create_object(library_, "dnnl_primitive_create", "dnnl_primitive_destroy", choice.get());
  }

  [[nodiscard]] Argument bind(int kind, const CObject& object, const void* data) const {
    call_or_refuse(library_, "dnnl_memory_set_data_handle", object.get(), data);
    return {kind, object.get()};
  }

  template <size_t Count>
  void execute(const CObject& work, const std::array<Argument, Count>& arguments) const {
    call_or_refuse(library_, "dnnl_primitive_execute", work.get(), stream_.get(), int{Count}, arguments.data());
    call_or_refuse(library_, "dnnl_stream_wait", stream_.get());
  }

  SharedLibrary library_;
  CObject engine_;
  CObject stream_;
  CObject weights_layout_;
  CObject choice_;
  const void* packed_layout_ = nullptr;  // owned by the choice
  CObject product_;
  CObject tokens_;
  CObject packed_;
  CObject d_;
};

// Where the processor lacks a type, its users take the nearest wider one.
std::vector<Problem> variants(const Problem& problem) {
  Problem wide_output = problem;
  wide_output.d_type = Type::f32;
  Problem wide = wide_output;
  wide.input = Type::f32;
  return {problem, wide_output, wide};
}

}  // namespace

std::optional<DenseLibrary> open_onednn() {
  const SharedLibrary library{"libdnnl.so.3"};
  if (!library) return std::nullopt;
  return DenseLibrary{"oneDNN", variants,
                      [=](const Problem& problem) { return std::make_unique<OneDnnPlan>(library, problem); }};
}

}  // namespace clients
