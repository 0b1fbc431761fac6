// Something that can be called again and again, and whose result can then be checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "benchmarks/case.hpp"
#include "common/workload.hpp"

namespace clients {

struct Outcome {
  bool right = true;
  double error = 0;  // relative, in the Frobenius norm
};

class Contestant {
 public:
  Contestant() = default;
  Contestant(const Contestant&) = delete;
  Contestant& operator=(const Contestant&) = delete;
  virtual ~Contestant() = default;

  // How many copies of the weights there are to take turns.
  [[nodiscard]] virtual int copies() const = 0;
  virtual void call(int copy, Stream stream) = 0;
  // Once the stream is idle, and after a call with copy 0. Of a product it judges up to `edge` rows by `edge` columns.
  [[nodiscard]] virtual Outcome check(int64_t edge) = 0;
};

// Enough copies of some data that none is still in a cache when its turn comes again; or, if not `cold`, just one.
class Rotation {
 public:
  Rotation(size_t bytes, Type type, const Placement& placement, bool cold);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] uint8_t* at(int copy) const { return buffer_.data() + step_ * copy; }
  [[nodiscard]] Bytes read_first() const { return buffer_.read(0, bytes_); }
  // Makes every copy equal to the first.
  void replicate() const { buffer_.repeat(step_); }
  void fill_from(const Buffer& source) const;

 private:
  size_t bytes_;
  size_t step_;
  int count_;
  Buffer buffer_;
};

// A product by this library or by cuSPARSELt.
class SparseProduct final : public Contestant {
 public:
  SparseProduct(const Library& library, const Case& of_case, bool cold);

  [[nodiscard]] int copies() const override { return compressed_.count(); }
  void call(int copy, Stream stream) override;
  [[nodiscard]] Outcome check(int64_t edge) override;

  void configure(int configuration, int split);
  void search(int iterations, Stream stream);
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] int count_kernels() { return plan_.count_kernels(); }

 private:
  void renew_workspace();

  Case case_;
  Workload work_;
  Plan plan_;
  Rotation compressed_;
  Buffer workspace_;
};

// The case's function, whichever it is, in the configuration that the case names.
std::unique_ptr<Contestant> make_sparse_contestant(const Library& library, const Case& of_case, bool cold,
                                                   Stream stream);
// A plain copy of the case's weights.
std::unique_ptr<Contestant> make_copy_contestant(const Case& of_case);

// Whether a product is as close as its types allow. A peer's activations may be rougher than ours.
Outcome outcome_of(const Verdict& verdict, const Problem& problem, Distribution distribution, bool is_peer);

// cuSPARSELt and some dense libraries take tokens only in whole 16-byte units, so their users pad.
Problem with_padded_tokens(Problem problem);

}  // namespace clients
