// What the fuzzers of weights share. They call the public interface, on whichever backend is active.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include "common/structured.hpp"
#include "fuzz/fuzz.hpp"

namespace clients {

// With no guard zones, the sanitizer sees any access beyond a buffer.
inline constexpr Placement kBare{.guarded = false};

// A small sparse operand of any type, side, transposition and order.
inline Problem consume_problem(FuzzedDataProvider& input, int most_batches) {
  [[maybe_unused]] static const bool kOpened = (open_runtime(device().backend, 0), true);
  Problem problem;
  problem.input = static_cast<Type>(input.ConsumeIntegralInRange(0, static_cast<int>(Type::f32)));
  problem.m = problem.n = input.ConsumeIntegralInRange(1, 40);
  problem.k = 4 * input.ConsumeIntegralInRange(1, 40);
  problem.batches = input.ConsumeIntegralInRange(1, most_batches);
  const auto layout = input.ConsumeIntegral<uint8_t>();
  problem.sparse_b = (layout & 1) != 0;
  problem.transpose_a = problem.transpose_b = (layout & 2) != 0;
  problem.a.row_order = problem.b.row_order = (layout & 4) != 0;
  return problem;
}

inline Matrix zeros(const Layout& layout) { return {layout, Bytes(layout.bytes())}; }

inline Matrix decompressed(const Structured& matrix, const Buffer& compressed) {
  const Buffer dense(matrix.layout, kBare);
  matrix.decompress(compressed.data(), matrix.layout, dense.data());
  return {matrix.layout, dense.read()};
}

}  // namespace clients
