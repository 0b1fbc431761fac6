// Any bytes in the plain format are either flagged or imported as what they say, and are then safe to use.
#include <algorithm>

#include "common/plan.hpp"
#include "fuzz/weights.hpp"

using namespace clients;

namespace {

// The format, read one group at a time. Returns whether every nibble is valid.
bool expand(const Bytes& plain, const Layout& lines, Matrix& dense) {
  const int64_t kept = lines.columns / 2;
  const Layout packed{lines.type,        lines.rows,   kept, lines.row_order, lines.row_order ? kept : lines.rows,
                      lines.rows * kept, lines.batches};
  const Matrix values(packed, plain);
  const uint8_t* metadata = plain.data() + packed.bytes();
  const int64_t row_nibbles = round_up(kept / 2, 2);
  for (int64_t index = 0; index < lines.batches * lines.rows * row_nibbles; ++index) {
    const int64_t group = index % row_nibbles;
    const int64_t row = index / row_nibbles % lines.rows;
    const int64_t batch = index / row_nibbles / lines.rows;
    const int nibble = metadata[index / 2] >> index % 2 * 4 & 15;
    const int places[] = {nibble % 4, nibble / 4};
    if (keeps_one_of_two(lines.type) ? places[0] >= 2 || places[1] < 2 : places[0] >= places[1]) return false;
    if (2 * group == kept) continue;  // the padding nibble has no values
    for (const int slot : {0, 1}) {
      dense.set_bits(lines.offset(batch, row, 4 * group + places[slot]),
                     values.bits(packed.offset(batch, row, 2 * group + slot)));
    }
  }
  return true;
}

// The sanitizer is the judge of these.
void use(Problem problem, const Structured& matrix, const Buffer& compressed, FuzzedDataProvider& input) {
  const Buffer count(sizeof(int), Type::i32, kBare);
  if (problem.batches == 1) {
    const EntryBuffers list(matrix.layout.rows, input.ConsumeIntegral<uint8_t>(), 0, problem.input, kBare);
    matrix.count_entries(compressed.data(), 0, list, count.data());
    is_list_rejected(matrix, compressed.data(), 0, list);
  }
  problem.tokens() = 3;
  problem.c_type = problem.d_type = problem.input == Type::i8 ? Type::i32 : Type::f32;
  Plan plan(ours(), problem);
  plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID,
           input.ConsumeIntegralInRange(0, plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID) - 1));
  const Buffer dense(problem.dense_lines(), kBare);
  const Buffer d(problem.d_layout(), kBare);
  plan.multiply({&problem.alpha, &problem.beta, compressed.data(), dense.data(), d.data(), d.data()});
  runtime().synchronize(nullptr);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  const Problem problem = consume_problem(input, 2);
  const Structured matrix(problem);
  // The input gives the end of the bytes, where the metadata is. All before that is valid.
  Bytes plain(matrix.plain_bytes(), input.PickValueInArray({0x88, 0x9c, 0xd8}));
  const Bytes end = input.ConsumeBytes<uint8_t>(std::min(plain.size(), input.remaining_bytes() * 7 / 8));
  std::ranges::copy(end, plain.rbegin());

  const Buffer source(plain.size(), problem.input, kBare);
  const Buffer compressed(matrix.compressed_bytes(), problem.input, kBare);
  const Buffer invalid(sizeof(int), Type::i32, kBare);
  source.write(plain);
  matrix.import_plain(source.data(), compressed.data(), invalid.data());
  Matrix expected = zeros(matrix.layout);
  const bool valid = expand(plain, matrix.lines, expected);
  expect(read_int(invalid) == (valid ? 0 : 1), "import flags bad metadata, and only that");

  const Matrix dense = decompressed(matrix, compressed);
  expect(!valid || relaid(dense, matrix.layout).bytes() == relaid(expected, matrix.layout).bytes(),
         "the matrix is the one described");
  matrix.export_plain(compressed.data(), source.data());
  expect(valid ? source.read() == plain : expand(source.read(), matrix.lines, expected),
         "export gives the same, or valid, bytes");

  // Programs that load the plain format on a backend which has it may skip the import.
  if (device().compressed_format() == Format::plain && input.ConsumeBool()) {
    compressed.write(plain);
    decompressed(matrix, compressed);
  }
  use(problem, matrix, compressed, input);
  return 0;
}
