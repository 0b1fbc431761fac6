#include "backends/hopper/routing.hpp"

#include <algorithm>
#include <optional>

#include "backends/hopper/tensor_map.hpp"

namespace hipsparselt::hopper {
namespace {

using Kind = Activation::Kind;

// A matrix of D's shape, along the lines of D.
Lines output_lines(const Problem& problem, const Operand& matrix, bool by_rows) {
  const Strides& strides = matrix.strides;
  const int bytes = bytes_of(matrix.type);
  return by_rows ? Lines{bytes, problem.sparse.rows, problem.columns, strides.column, problem.batches, strides.batch}
                 : Lines{bytes, problem.columns, problem.sparse.rows, strides.row, problem.batches, strides.batch};
}

// TMA writes whole 16-byte pieces, so a line must also end on one.
bool can_stage(const Problem& problem, const Operand& matrix, bool by_rows) {
  const Lines lines = output_lines(problem, matrix, by_rows);
  return (by_rows ? matrix.strides.row : matrix.strides.column) == 1 && lines.suit_tma() &&
         (reinterpret_cast<uintptr_t>(matrix.data) | lines.element_bytes * lines.length) % kTmaAlignment == 0;
}

// Nothing, if the kernel cannot hold them all.
std::optional<TermSources> sort_terms(const TileShape& tile, const Epilogue& epilogue) {
  if (epilogue.alpha == 0) return std::nullopt;
  TermSources terms{};
  terms.alpha = epilogue.alpha;
  for (const Scale& scale : epilogue.sum_scales) {
    if (scale.data == nullptr) continue;
    if (scale.row_stride == 0 && scale.column_stride == 0) {
      const float*& scalar = terms.scalars[terms.scalars[0] == nullptr ? 0 : 1];
      if (scalar != nullptr || scale.batch_stride != 0) return std::nullopt;
      scalar = scale.data;
    } else {
      TermVector& vector = scale.row_stride != 0 ? terms.row_scale : terms.column_scale;
      if (vector.data != nullptr) return std::nullopt;
      vector = {scale.data, scale.batch_stride};
    }
  }
  const Operand& bias = epilogue.bias;
  (bias.strides.column == 0 ? terms.row_bias : terms.column_bias) = {bias.data, bias.strides.batch};
  terms.bias_type = bias.type;

  const bool scales_columns = terms.column_scale.data != nullptr;
  const bool biases_columns = terms.column_bias.data != nullptr;
  if (scales_columns && biases_columns && !tile.holds_both_column_terms()) return std::nullopt;
  terms.has_columns = scales_columns || biases_columns;
  terms.reads_memory =
      terms.has_columns || terms.row_scale.data != nullptr || bias.data != nullptr || terms.scalars[0] != nullptr;
  return terms;
}

// For a D that TMA can write, and an input, if there is one, that it can read.
Route staged_route(const Epilogue& epilogue, bool has_input) {
  const int bytes = bytes_of(epilogue.d_type);
  const Kind activation = epilogue.activation.kind;
  const bool relu_at_most = activation == Kind::none || activation == Kind::relu;
  const bool scales = epilogue.d_scale != nullptr;
  if (has_input) return bytes == 2 && relu_at_most && !scales ? Route::input : Route::general;
  if (bytes == 4) return activation == Kind::none && !scales ? Route::words : Route::general;
  if (bytes == 1) return relu_at_most ? Route::bytes : Route::rolled;
  if (scales) return Route::rolled;
  if (activation == Kind::silu || (activation == Kind::gelu && epilogue.activation.first == 1)) return Route::swish;
  if (activation == Kind::none) return Route::plain;
  return relu_at_most ? Route::relu : Route::rolled;
}

}  // namespace

void route_output(SpmmArguments& arguments, const TileShape& tile, const Product& product) {
  const Problem& problem = product.problem;
  const Epilogue& epilogue = product.epilogue;
  const Operand d{epilogue.d, epilogue.d_strides, epilogue.d_type};
  const int bytes = bytes_of(d.type);
  const bool by_rows = d.strides.row == 1;

  const bool has_c = epilogue.c.data != nullptr;
  const bool has_gate = epilogue.gate.data != nullptr;
  const bool has_input = has_c || has_gate;
  const Operand& input = has_c ? epilogue.c : epilogue.gate;
  const bool input_stageable = has_c != has_gate && epilogue.beta_vector.data == nullptr && input.type == d.type &&
                               can_stage(problem, input, by_rows);
  const std::optional<TermSources> terms = sort_terms(tile, epilogue);

  const bool staged = can_stage(problem, d, by_rows) && terms && (!has_input || input_stageable);
  arguments.route = staged ? staged_route(epilogue, has_input) : Route::general;
  arguments.epilogue = epilogue;
  if (!has_c) arguments.epilogue.c_scale = nullptr;  // the kernel requests whatever is there
  arguments.reads_operands = arguments.route == Route::general && epilogue.reads_memory();
  arguments.output_type = d.type;
  arguments.output_rows_are_contiguous = by_rows;
  if (!staged || arguments.route == Route::general) return;

  arguments.terms = *terms;
  if (arguments.route == Route::input) arguments.staged_input = has_c ? StagedInput::c : StagedInput::gate;
  if (arguments.route == Route::swish) arguments.swish = swish_of(epilogue.activation.kind);
  const int columns = tile.staged_units(bytes) * kUnitColumns;
  const auto box =
      by_rows ? std::array{std::min(kBlockRows, kLineBytes / bytes), columns, 1} : std::array{columns, kBlockRows, 1};
  arguments.output = tensor_map(d.data, output_lines(problem, d, by_rows), box);
  if (arguments.staged_input != StagedInput::none) {
    arguments.input = tensor_map(input.data, output_lines(problem, input, by_rows), box);
  }
}

}  // namespace hipsparselt::hopper
