// Random sequences of calls on live, dead and copied objects, against a model of what each object copies and refers to.
#include <algorithm>
#include <cstring>
#include <optional>

#include "property.hpp"

namespace clients {
namespace {

constexpr int kSlots = 2;
constexpr int kMostBatches = 2;
constexpr int64_t kM = 24;
constexpr int64_t kK = 64;
constexpr int64_t kTokens[] = {8, 20};

// What the model knows of each kind of object.
struct HandleState {};
struct MatrixState {
  int64_t tokens = 0;  // of B or D
  int batches = 1;
};
struct MatmulState {
  int a = 0;
  int b = 0;
  int d = 0;
  bool relu = false;
};
struct SelectionState {};
struct PlanState {
  Problem problem;
  int selection = 0;
};

// Structs as programs for older releases have them: 11024 bytes each, with no alignment.
class Memory {
 public:
  static constexpr size_t kUsed = 512;

  uint8_t* next_struct() { return &bytes_.at(1 + kOldSize * structs_++); }
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  [[nodiscard]] bool tails_are_untouched() const {
    for (size_t at = 1; at < bytes_.size(); at += kOldSize) {
      if (Bytes(&bytes_[at + kUsed], &bytes_[at] + kOldSize) != Bytes(kOldSize - kUsed, kGarbage)) return false;
    }
    return true;
  }

 private:
  static constexpr size_t kOldSize = 11024;
  static constexpr size_t kKinds = 7;
  static constexpr uint8_t kGarbage = 0x77;

  Bytes bytes_ = Bytes(1 + kKinds * kSlots * kOldSize, kGarbage);
  size_t structs_ = 0;
};

template <class Opaque, class State>
struct Slots {
  Slots(Memory& memory, const char* of_name) : name(of_name) {
    for (uint8_t*& address : addresses) address = memory.next_struct();
  }
  Opaque* operator[](int slot) const { return reinterpret_cast<Opaque*>(addresses[slot]); }

  const char* name;
  std::array<uint8_t*, kSlots> addresses{};
  std::array<std::optional<State>, kSlots> states;  // none while the object is dead
};
using MatrixSlots = Slots<hipsparseLtMatDescriptor_t, MatrixState>;

class Program {
 public:
  // Makes every object once, so that most later calls get past the first check.
  Program() {
    for (int slot = 0; slot < kSlots; ++slot) {
      fixed_slot_ = slot;
      init_handle();
      for (MatrixSlots* matrices : {&a_, &b_, &d_}) init_matrix(*matrices, kTokens[slot]);
      init_matmul();
      init_selection();
      init_plan();
    }
    fixed_slot_.reset();
  }

  void step() {
    const auto matrices = [&]() -> MatrixSlots& { return *draw_from<MatrixSlots*>({&a_, &b_, &d_}); };
    draw_from<std::function<void()>>({
        [&] { multiply(false); },
        [&] { multiply(one_in(2)); },
        [&] { init_handle(); },
        [&] { init_matrix(matrices(), kTokens[draw_below(2)]); },
        [&] { init_matmul(); },
        [&] { init_selection(); },
        [&] { init_plan(); },
        [&] { init_plan(); },
        [&] { set_batches(); },
        [&] { set_relu(); },
        [&] { set_configuration(); },
        [&] { on_any_kind([&](auto& slots, auto /*destroy*/) { copy(slots); }); },
        [&] { on_any_kind([&](auto& slots, auto destroy) { end(slots, destroy); }); },
    })();
  }

  void finish() const { require_that(memory_.tails_are_untouched(), "a struct was written beyond 512 bytes"); }

 private:
  int draw_slot() {
    const int slot = fixed_slot_ ? *fixed_slot_ : static_cast<int>(draw_below(kSlots));
    history_ += ' ' + std::to_string(slot);
    return slot;
  }

  // Draws a handle and makes the call, which must succeed if it is valid, and otherwise change nothing.
  bool expect(const std::string& name, bool valid, const std::function<hipsparseStatus_t(hipsparseLtHandle_t*)>& call) {
    const int handle = draw_slot();
    return expect_status(name, valid && handles_.states[handle] ? kOk : kInvalid,
                         [&] { return call(handles_[handle]); });
  }

  bool expect_status(const std::string& name, hipsparseStatus_t expected,
                     const std::function<hipsparseStatus_t()>& call) {
    history_ += ": " + name + '\n';
    const Bytes before = memory_.bytes();
    const hipsparseStatus_t status = call();
    require_that(status == expected, history_ + "gave " + hipsparseLtGetErrorName(status));
    require_that(status == kOk || memory_.bytes() == before, history_ + "failed, but changed an object");
    return status == kOk;
  }

  template <class Visit>
  void on_any_kind(const Visit& visit) {
    draw_from<std::function<void()>>({
        [&] { visit(plans_, hipsparseLtMatmulPlanDestroy); },
        [&] { visit(selections_, hipsparseLtMatmulAlgSelectionDestroy); },
        [&] { visit(matmuls_, static_cast<hipsparseStatus_t (*)(const hipsparseLtMatmulDescriptor_t*)>(nullptr)); },
        [&] { visit(*draw_from<MatrixSlots*>({&a_, &b_, &d_}), hipsparseLtMatDescriptorDestroy); },
        [&] { visit(handles_, hipsparseLtDestroy); },
    })();
  }

  template <class AnySlots>
  void copy(AnySlots& slots) {
    const int to = draw_slot();
    history_ += std::string(": copy over ") + slots.name + '\n';
    std::memcpy(slots.addresses[to], slots.addresses[1 - to], Memory::kUsed);
    slots.states[to] = slots.states[1 - to];
  }

  // Destroys the object, or uses its memory for something else.
  template <class AnySlots, class Destroy>
  void end(AnySlots& slots, Destroy destroy) {
    const int slot = draw_slot();
    if (destroy == nullptr || one_in(4)) {
      history_ += std::string(": overwrite ") + slots.name + '\n';
      std::memset(slots.addresses[slot], static_cast<int>(draw_below(256)), Memory::kUsed);
    } else {
      const bool valid = slots.states[slot] || std::is_same_v<AnySlots, MatrixSlots>;
      expect_status(std::string("destroy ") + slots.name, valid ? kOk : kInvalid, [&] { return destroy(slots[slot]); });
    }
    slots.states[slot].reset();
  }

  void init_handle() {
    const int slot = draw_slot();
    expect_status("Init", kOk, [&] { return hipsparseLtInit(handles_[slot]); });
    handles_.states[slot] = HandleState{};
  }

  [[nodiscard]] static Problem problem_with(int64_t tokens) { return linear_layer(Type::f16, kM, tokens, kK); }

  void init_matrix(MatrixSlots& matrices, int64_t tokens) {
    const int slot = draw_slot();
    const Problem problem = problem_with(tokens);
    const Layout layout = &matrices == &a_   ? problem.a_layout()
                          : &matrices == &b_ ? problem.b_layout()
                                             : problem.d_layout();
    const auto init = [&](auto function, auto* handle, auto... sparsity) {
      return function(handle, matrices[slot], layout.rows, layout.columns, layout.ld, 16, HIP_R_16F,
                      HIPSPARSE_ORDER_COL, sparsity...);
    };
    if (expect(std::string("describe ") + matrices.name + " for N " + std::to_string(tokens), true, [&](auto* handle) {
          return &matrices == &a_ ? init(hipsparseLtStructuredDescriptorInit, handle, HIPSPARSELT_SPARSITY_50_PERCENT)
                                  : init(hipsparseLtDenseDescriptorInit, handle);
        })) {
      matrices.states[slot] = {tokens};
    }
  }

  // Of one slot's three matrices, or of just its D.
  void set_batches() {
    const int slot = draw_slot();
    const int batches = one_in(3) ? -1 : 1 + static_cast<int>(draw_below(kMostBatches));
    for (MatrixSlots* matrices : one_in(4) ? std::vector{&d_} : std::vector{&a_, &b_, &d_}) {
      const std::string name = std::to_string(batches) + " batches for " + matrices->name;
      if (expect(name, matrices->states[slot] && batches > 0, [&](auto* handle) {
            return hipsparseLtMatDescSetAttribute(handle, (*matrices)[slot], HIPSPARSELT_MAT_NUM_BATCHES, &batches, 4);
          })) {
        matrices->states[slot]->batches = batches;
      }
    }
  }

  // A matmul descriptor refers to its matrices, so it is only as good as they are now.
  [[nodiscard]] bool is_sound(const std::optional<MatmulState>& matmul) const {
    return matmul && a_.states[matmul->a] && b_.states[matmul->b] && d_.states[matmul->d] &&
           b_.states[matmul->b]->tokens == d_.states[matmul->d]->tokens;
  }

  void init_matmul() {
    const int slot = draw_slot();
    const MatmulState state{draw_slot(), draw_slot(), draw_slot()};
    if (expect("MatmulDescriptorInit", is_sound(state), [&](auto* handle) {
          return hipsparseLtMatmulDescriptorInit(handle, matmuls_[slot], operation(true), operation(false), a_[state.a],
                                                 b_[state.b], d_[state.d], d_[state.d], HIPSPARSELT_COMPUTE_32F);
        })) {
      matmuls_.states[slot] = state;
    }
  }

  void set_relu() {
    const int slot = draw_slot();
    const int flag = one_in(3) ? 0 : 1;
    if (expect("ReLU " + std::to_string(flag), matmuls_.states[slot].has_value(), [&](auto* handle) {
          return hipsparseLtMatmulDescSetAttribute(handle, matmuls_[slot], HIPSPARSELT_MATMUL_ACTIVATION_RELU, &flag,
                                                   4);
        })) {
      matmuls_.states[slot]->relu = flag != 0;
    }
  }

  void init_selection() {
    const int slot = draw_slot();
    const int matmul = draw_slot();
    if (expect("MatmulAlgSelectionInit", is_sound(matmuls_.states[matmul]), [&](auto* handle) {
          return hipsparseLtMatmulAlgSelectionInit(handle, selections_[slot], matmuls_[matmul],
                                                   HIPSPARSELT_MATMUL_ALG_DEFAULT);
        })) {
      selections_.states[slot] = SelectionState{};
      set_on_selection(slot, HIPSPARSELT_MATMUL_SEARCH_ITERATIONS, 1, true);
    }
  }

  void set_on_selection(int slot, hipsparseLtMatmulAlgAttribute_t attribute, int value, bool valid) {
    expect("set selection attribute " + std::to_string(attribute) + " to " + std::to_string(value),
           valid && selections_.states[slot], [&](auto* handle) {
             return hipsparseLtMatmulAlgSetAttribute(handle, selections_[slot], attribute, &value, 4);
           });
  }

  void set_configuration() {
    const int slot = draw_slot();
    int count = 0;
    expect("get ALG_CONFIG_MAX_ID", selections_.states[slot].has_value(), [&](auto* handle) {
      return hipsparseLtMatmulAlgGetAttribute(handle, selections_[slot], HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID, &count,
                                              4);
    });
    if (count == 0) return;
    const int id = static_cast<int>(draw_below(count + 1));
    set_on_selection(slot, HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id, id < count);
    set_on_selection(slot, HIPSPARSELT_MATMUL_SPLIT_K, 1 + static_cast<int>(draw_below(3)), true);
  }

  void init_plan() {
    const int slot = draw_slot();
    const int matmul = draw_slot();
    const int selection = draw_slot();
    const std::optional<MatmulState>& from = matmuls_.states[matmul];
    const bool valid = selections_.states[selection] && is_sound(from) &&
                       a_.states[from->a]->batches == d_.states[from->d]->batches &&
                       b_.states[from->b]->batches == d_.states[from->d]->batches;
    if (expect("MatmulPlanInit", valid, [&](auto* handle) {
          return hipsparseLtMatmulPlanInit(handle, plans_[slot], matmuls_[matmul], selections_[selection]);
        })) {
      Problem problem = problem_with(d_.states[from->d]->tokens);
      problem.batches = d_.states[from->d]->batches;
      if (from->relu) problem.activation = {Activation::Kind::relu};
      plans_.states[slot] = {problem, selection};
    }
  }

  // A plan has copied all but its selection.
  void multiply(bool search) {
    const int slot = draw_slot();
    const std::optional<PlanState>& plan = plans_.states[slot];
    const bool valid = plan && selections_.states[plan->selection];
    Trial trial(plan ? plan->problem : problem_with(kTokens[0]), history_.size());
    size_t bytes = 0;
    const bool sized = expect("MatmulGetWorkspace", valid, [&](auto* handle) {
      return hipsparseLtMatmulGetWorkspace(handle, plans_[slot], &bytes);
    });
    trial.workspace = Buffer(sized ? bytes : 0, Type::i8);
    const Arguments with = trial.arguments();
    const auto call = [&](auto function, auto* handle) {
      return function(handle, plans_[slot], with.alpha, with.compressed, with.dense, with.beta, with.c, with.d,
                      with.workspace, nullptr, 0);
    };
    if (expect(search ? "MatmulSearch" : "Matmul", valid, [&](auto* handle) {
          return search ? call(hipsparseLtMatmulSearch, handle) : call(hipsparseLtMatmul, handle);
        })) {
      require_that(trial.verify() << "\nafter\n" << history_);
    } else {
      require_that(trial.d.read() == Matrix(trial.problem.d_layout()).bytes(), history_ + "failed, but wrote D");
    }
  }

  Memory memory_;
  Slots<hipsparseLtHandle_t, HandleState> handles_{memory_, "handle"};
  MatrixSlots a_{memory_, "A"};
  MatrixSlots b_{memory_, "B"};
  MatrixSlots d_{memory_, "D"};
  Slots<hipsparseLtMatmulDescriptor_t, MatmulState> matmuls_{memory_, "matmul descriptor"};
  Slots<hipsparseLtMatmulAlgSelection_t, SelectionState> selections_{memory_, "selection"};
  Slots<hipsparseLtMatmulPlan_t, PlanState> plans_{memory_, "plan"};
  std::optional<int> fixed_slot_;
  std::string history_;  // a line for each call: the slots that it drew, and its name
};

TEST(quick_property, CallSequences) {
  SKIP_ON_CUSPARSELT("the model expects every product to be taken");
  check_property([] {
    Program program;
    for (int64_t steps = 1 + draw_below(40); steps > 0; --steps) program.step();
    program.finish();
  });
}

}  // namespace
}  // namespace clients
