#include "benchmarks/contest.hpp"

#include <algorithm>
#include <iostream>
#include <string_view>

#include "benchmarks/dense_peer.hpp"
#include "benchmarks/labels.hpp"
#include "benchmarks/table.hpp"
#include "benchmarks/timing.hpp"

namespace clients {
namespace {

// The rows, and the columns, of D that are checked.
constexpr int64_t kSampleEdge = 64;

// The peers are opened at their first use and never closed: the GPU's runtime may be gone by the time of exit.
const Library* cusparselt() {
  static const Library* const library = []() -> const Library* {
    if (device().is_cpu() || std::string_view(device().backend) == "amd") return nullptr;
    const SharedLibrary found{"libcusparseLt.so.0"};
    if (found) return new Library(found);
    std::cerr << "cuSPARSELt is not on the library path, so its columns stay empty.\n";
    return nullptr;
  }();
  return library;
}

const std::optional<DenseLibrary>& dense_library() {
  static const std::optional<DenseLibrary> library = [] {
    auto found = open_dense_library(device());
    if (!found) std::cerr << "No dense library is on the library path, so its columns stay empty.\n";
    return found;
  }();
  return library;
}

// The same product in a linear layer's layout, with no epilogue.
Case plain_version(Case of_case) {
  Problem& problem = of_case.problem = of_case.problem.without_epilogue();
  if (problem.sparse_b) {
    std::swap(problem.m, problem.n);
    std::swap(problem.a, problem.b);
  }
  problem.sparse_b = problem.transpose_b = false;
  problem.transpose_a = true;
  for (Storage* storage : {&problem.a, &problem.b, &problem.c, &problem.d}) {
    *storage = {.ld_multiple = 16, .broadcast = storage->broadcast};
  }
  of_case.placement.misaligned = false;
  of_case.configuration = 0;
  of_case.split = 1;
  return of_case;
}

struct Entry {
  std::unique_ptr<Contestant> contestant;
  std::optional<double> seconds;
  std::optional<double> error;

  [[nodiscard]] SparseProduct* product() const { return dynamic_cast<SparseProduct*>(contestant.get()); }
};

class Contest {
 public:
  Contest(const Case& of_case, Ledger& ledger) : case_(of_case), ledger_(ledger), timer_(of_case) {}

  Standing hold() {
    // The likeliest to crash comes first, when little is lost.
    for (const Role role : {kCusparseltSearch, kCusparselt, kDense, kCopy, kPlain, kSearch, kOurs}) {
      if (ledger_.crashed[role]) note(role, "crashed");
      if (case_.roles[role] && !ledger_.crashed[role]) as(role, [&] { entries_[role].contestant = enter(role); });
    }
    // Whoever goes first inherits the clock that the last case left, and the power limit's first swing.
    as(kOurs, [&] { (void)timer_.measure(*entries_[kOurs].contestant, timer_.budget()); });
    for (int round = 0; round < timer_.rounds(); ++round) for_each_entry(&Contest::time);
    for_each_entry(&Contest::check);
    ledger_.running = kOurs;
    print(case_.configuration);
    const Ratios result = ratios();
    if (case_.each_configuration && entries_[kOurs].product() != nullptr) time_each_configuration();
    return {right_, result};
  }

 private:
  static bool is_ours(Role role) { return role == kOurs || role == kSearch || role == kPlain; }

  void note(Role role, const char* what) {
    notes_.append(notes_.empty() ? "" : "; ").append(kRoleNames[role]).append(" ").append(what);
  }

  // Does something on behalf of a contestant. A peer that refuses drops out.
  void as(Role role, const std::function<void()>& action) {
    ledger_.running = role;
    try {
      action();
    } catch (const Refusal&) {
      if (is_ours(role)) throw;
      // The refusal may be how it reports a fault.
      runtime().synchronize(timer_.stream());
      entries_[role] = {};
      note(role, "refused");
    }
    runtime().synchronize(timer_.stream());
  }

  void for_each_entry(void (Contest::*action)(Role)) {
    for (int i = 0; i < kRoleCount; ++i) {
      const auto role = static_cast<Role>(i);
      if (entries_[role].contestant) as(role, [&] { (this->*action)(role); });
    }
  }

  std::unique_ptr<Contestant> enter(Role role) {
    const auto sparse = [&](const Library& library, const Case& of_case) {
      return make_sparse_contestant(library, of_case, true, timer_.stream());
    };
    if (role == kOurs) return sparse(ours(), case_);
    if (role == kCusparselt) return cusparselt() != nullptr ? sparse(*cusparselt(), case_) : nullptr;
    if (role == kCopy) return case_.prepares_weights() ? make_copy_contestant(case_) : nullptr;
    if (case_.function != Function::spmm) return nullptr;
    if (role == kPlain) return sparse(ours(), plain_version(case_));
    if (role == kDense)
      return dense_library() ? make_dense_contestant(*dense_library(), case_, dense_detail_) : nullptr;
    if (role == kCusparseltSearch) return cusparselt() != nullptr ? searched_peer() : nullptr;
    Case searched = case_;
    searched.search = true;
    return sparse(ours(), searched);
  }

  std::unique_ptr<Contestant> searched_peer() {
    auto peer = std::make_unique<SparseProduct>(*cusparselt(), case_, true);
    const Ledger::PeerFaults& faults = ledger_.faults_for(case_.problem);
    if (!faults.in_search) {
      peer->search(case_.search_iterations, timer_.stream());
      return peer;
    }
    note(kCusparseltSearch, "by id");
    const int count = std::min(peer->plan().get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID), Ledger::kMostPeerConfigurations);
    std::pair<double, int> best{kInfinity, 0};
    for (int id = 0; id < count; ++id) {
      if (faults.in_configurations[id]) continue;
      ledger_.running_configuration = id;
      try {
        peer->configure(id, 1);
        best = std::min(best, {timer_.measure(*peer, 0), id});
      } catch (const Refusal&) {
        runtime().synchronize(timer_.stream());
      }
    }
    ledger_.running_configuration = -1;
    peer->configure(best.second, 1);
    // Leaves D poisoned, so that the winner has to write it.
    (void)peer->check(1);
    return peer;
  }

  void time(Role role) {
    Entry& entry = entries_[role];
    entry.seconds = std::min(entry.seconds.value_or(kInfinity), timer_.measure(*entry.contestant, timer_.budget()));
  }

  void check(Role role) {
    Entry& entry = entries_[role];
    const Outcome outcome = entry.contestant->check(kSampleEdge);
    entry.error = outcome.error;
    if (outcome.right) return;
    note(role, "wrong");
    if (!is_ours(role)) return;
    right_ = false;
    entry.seconds.reset();
  }

  void time_each_configuration() {
    constexpr double kPromising = 3;  // times the model's best
    SparseProduct& product = *entries_[kOurs].product();
    product.configure(0, 1);
    const double limit = kPromising * product.plan().info().modelledSeconds;
    for (int id = 1, kernel_count = product.count_kernels(); id <= kernel_count; ++id) {
      for (int split = 1;; split += 1 + split / 4) {
        product.configure(id, split);
        if (split > product.plan().info().maxSplitK) break;
        if (product.plan().info().modelledSeconds > limit) continue;
        notes_.clear();
        entries_[kOurs].seconds.reset();
        time(kOurs);
        check(kOurs);
        print(id);
      }
    }
  }

  [[nodiscard]] Ratios ratios() const {
    Ratios result{};
    for (int role = kOurs + 1; role < kRoleCount; ++role) {
      if (entries_[kOurs].seconds && entries_[role].seconds)
        result[role] = *entries_[role].seconds / *entries_[kOurs].seconds;
    }
    // Against a copy it is the rates that count.
    result[kCopy] *= bytes_moved(case_) / (2.0 * static_cast<double>(case_.problem.sparse_layout().bytes()));
    return result;
  }

  [[nodiscard]] std::string kernel_of(Role role) const {
    const SparseProduct* product = entries_[role].product();
    return product != nullptr ? kernel_label(product->plan()) : "";
  }

  void print(int configuration) {
    const Problem& problem = case_.problem;
    const auto positive = [](double x) { return x > 0 ? std::optional(x) : std::nullopt; };
    const auto microseconds = [&](int role) { return positive(entries_[role].seconds.value_or(0) * 1e6); };
    const double rate = 1 / entries_[kOurs].seconds.value_or(kInfinity);
    const SparseProduct* product = case_.function == Function::spmm ? entries_[kOurs].product() : nullptr;
    Line line;
    line.add("group", case_.group).add("function", function_label(case_)).add("arch", device().arch);
    line.add("type", input_label(problem)).add("output", info(problem.d_type).name);
    line.add("m", problem.m).add("k", problem.k).add("n", problem.n).add("batches", problem.batches);
    line.add("layout", layout_label(case_))
        .add("epilogue", epilogue_label(problem))
        .add("interleaved", case_.interleave);
    line.add("config_id", configuration).add("kernel", kernel_of(kOurs)).add("us", microseconds(kOurs));
    line.add("modelled_us", positive(product != nullptr ? product->plan().info().modelledSeconds * 1e6 : 0));
    line.add("tflops", positive(product != nullptr ? operations(problem) * rate * 1e-12 : 0));
    line.add("gb_per_s", positive(bytes_moved(case_) * rate * 1e-9));
    line.add("share_of_limit", positive(floor_seconds(case_) * rate));
    const Ratios over = ratios();
    for (int role = kOurs + 1; role < kRoleCount; ++role) {
      const std::string name = kRoleNames[role];
      line.add(name + "_us", microseconds(role)).add("over_" + name, positive(over[role]));
    }
    line.add("error", entries_[kOurs].error).add("cusparselt_error", entries_[kCusparselt].error);
    line.add("cusparselt_search_error", entries_[kCusparseltSearch].error);
    line.add("search_kernel", kernel_of(kSearch)).add("dense_library", dense_detail_).add("notes", notes_);
    line.print(!ledger_.header_is_printed);
    ledger_.header_is_printed = true;
  }

  const Case& case_;
  Ledger& ledger_;
  Timer timer_;
  std::array<Entry, kRoleCount> entries_;
  std::string dense_detail_;
  std::string notes_;
  bool right_ = true;
};

}  // namespace

Ledger::PeerFaults& Ledger::faults_for(const Problem& problem) {
  size_t index = static_cast<size_t>(problem.input);
  for (const bool bit :
       {problem.sparse_b, problem.a_lines().row_order, problem.b_lines().row_order, problem.d.row_order}) {
    index = 2 * index + (bit ? 1 : 0);
  }
  return peer_faults[index];
}

Standing hold_contest(const Case& of_case, Ledger& ledger) { return Contest(of_case, ledger).hold(); }

}  // namespace clients
