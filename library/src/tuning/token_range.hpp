// Token counts, which are a Problem's columns, fall into fixed ranges that share a kernel. The bounds are a part of
// tuning format 2.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "tuning/choice.hpp"

namespace hipsparselt::tuning {

// Inclusive. They are multiples of the tile widths, so the kernel for a range's maximum has no idle tile column there.
inline constexpr std::array<int32_t, 24> kTokenRangeMaxima = {1,    2,    4,    8,    16,   32,   48,    64,
                                                              96,   128,  192,  256,  384,  512,  768,   1024,
                                                              1536, 2048, 3072, 4096, 6144, 8192, 16384, INT32_MAX};

struct TokenRange {
  explicit TokenRange(int32_t token_count)
      : index(std::ranges::lower_bound(kTokenRangeMaxima, token_count) - kTokenRangeMaxima.begin()),
        min(index == 0 ? 1 : kTokenRangeMaxima[index - 1] + 1),
        max(kTokenRangeMaxima[index]) {}

  size_t index;
  int32_t min;
  int32_t max;
};

inline Problem with_token_count(Problem problem, int32_t token_count) {
  problem.columns = token_count;
  return problem;
}

// The kernel and split for each range below that of a plan's own token count, small enough to live in the plan.
class RangeChoices {
 public:
  // Chooses by the tuning file or the model, and returns the largest workspace size of those choices.
  size_t choose_all(const Device& device, const Problem& planned);
  // For a problem whose token count is a range's maximum. The model chooses now if choose_all has not.
  [[nodiscard]] Choice get_choice(const Device& device, const Problem& problem) const;

 private:
  struct PackedChoice {
    uint8_t row = 0;
    uint8_t split = 0;  // 0 if there is no choice
  };
  std::array<PackedChoice, kTokenRangeMaxima.size() - 1> choices_;
};

}  // namespace hipsparselt::tuning
