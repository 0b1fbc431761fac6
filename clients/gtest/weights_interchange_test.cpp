// Decompress, export, import and the training pass, and the bytes of both formats.
#include "weights_cases.hpp"

namespace clients {
namespace {

class CpuHandle {
 public:
  CpuHandle() { require(hipsparseLtExtInitWithBackend(&handle_, "cpu"), "ExtInitWithBackend"); }
  CpuHandle(const CpuHandle&) = delete;
  CpuHandle& operator=(const CpuHandle&) = delete;
  ~CpuHandle() { hipsparseLtDestroy(&handle_); }

  [[nodiscard]] Bytes compress(const Weights& weights) const {
    const Structured matrix(weights.problem, &handle_);
    Bytes plain(matrix.plain_bytes());
    matrix.compress(weights.host.bytes().data(), plain.data());
    return plain;
  }

 private:
  hipsparseLtHandle_t handle_{};
};

Buffer holding(const Weights& weights, const Bytes& bytes) {
  Buffer buffer(bytes.size(), weights.problem.input, weights.placement);
  buffer.write(bytes);
  return buffer;
}

Bytes exported(const Weights& weights, const Bytes& compressed) {
  const Structured matrix(weights.problem);
  const Buffer plain(matrix.plain_bytes(), weights.problem.input, weights.placement);
  const Buffer in = holding(weights, compressed);
  matrix.export_plain(in.data(), plain.data());
  EXPECT_TRUE(plain.guards_are_intact()) << "export wrote outside its buffer";
  return plain.read();
}

struct Imported {
  Bytes bytes;
  int invalid;
};

Imported imported(const Weights& weights, const Bytes& plain) {
  const Buffer in = holding(weights, plain);
  const Buffer out = weights.room();
  const Buffer invalid(sizeof(int), Type::i32);
  Structured(weights.problem).import_plain(in.data(), out.data(), invalid.data());
  EXPECT_TRUE(out.guards_are_intact()) << "import wrote outside its buffer";
  return {out.read(), read_int(invalid)};
}

void expect_decompress(Weights& weights) {
  const Buffer compressed = holding(weights, weights.compressed());
  const Matrix pruned = strip_pruned(weights.host, weights.lines);
  const Layout own = pruned.layout();
  Layout turned = own;
  turned.row_order = !own.row_order;
  turned.ld = weights.placement.misaligned ? turned.inner() + 3 : round_up(turned.inner(), 16);
  turned.stride = own.stride == 0 ? 0 : turned.ld * turned.outer() + 16;
  for (const Layout& layout : {own, turned}) {
    const Buffer dense(layout, weights.placement);
    Structured(weights.problem).decompress(compressed.data(), layout, dense.data());
    EXPECT_TRUE(dense.read() == relaid(pruned, layout).bytes()) << "row order: " << layout.row_order;
    EXPECT_TRUE(dense.guards_are_intact());
  }
}

void expect_export(Weights& weights) {
  const Bytes plain = exported(weights, weights.compressed());
  EXPECT_EQ(std::ssize(plain), get_format_size(weights.lines, Format::plain));
  const Comparison comparison = compare_compressed(weights.host, weights.lines, Format::plain, plain);
  EXPECT_TRUE(comparison.equal) << "first wrong byte: " << comparison.first_wrong << " of " << plain.size();
}

// Weights that are compressed on the CPU and imported are, padding and all, those that are compressed here.
void expect_import(Weights& weights) {
  const Bytes plain = CpuHandle().compress(weights);
  const Imported result = imported(weights, plain);
  EXPECT_EQ(result.invalid, 0);
  EXPECT_TRUE(result.bytes == weights.compressed());
  EXPECT_TRUE(compare_compressed(weights.host, weights.lines, device().compressed_format(), result.bytes).equal);

  const int64_t metadata_bytes =
      weights.lines.distinct_batches() * weights.lines.rows * ceil_div(weights.lines.columns, 8);
  for (const int64_t from_end : {metadata_bytes, metadata_bytes / 2 + 1, int64_t{1}}) {
    Bytes spoiled = plain;
    spoiled.end()[-from_end] &= from_end % 2 == 0 ? 0xf0 : 0x0f;
    EXPECT_EQ(imported(weights, spoiled).invalid, 1) << from_end << " bytes from the end";
  }
}

void expect_both_ways(Weights& weights) {
  const Structured matrix(weights.problem);
  const Matrix expected = weights.pruned(HIPSPARSELT_PRUNE_SPMMA_TILE, false);
  ASSERT_TRUE(is_best_tile_pruning(weights.host, expected, weights.lines));
  const Buffer pruned(weights.host.layout(), weights.placement);
  Bytes both[2];
  const Buffer source(expected, weights.placement);
  for (int way = 0; way < 2; ++way) {
    const Buffer out = weights.room();
    (way == 0 ? matrix : matrix.transposed()).compress(source.data(), out.data());
    both[way] = out.read();
    const Layout lines = way == 0 ? weights.lines : weights.lines.transposed();
    ASSERT_TRUE(compare_compressed(expected, lines, device().compressed_format(), both[way]).equal);
  }
  for (const Buffer* dense : {static_cast<const Buffer*>(nullptr), &pruned, &std::as_const(weights.buffer)}) {
    const Buffer one = weights.room();
    const Buffer other = weights.room();
    matrix.prune_and_compress(weights.buffer.data(), one.data(), other.data(),
                              dense != nullptr ? dense->data() : nullptr);
    EXPECT_TRUE(one.read() == both[0]);
    EXPECT_TRUE(other.read() == both[1]);
    EXPECT_TRUE(one.guards_are_intact() && other.guards_are_intact());
    EXPECT_TRUE(dense == nullptr || (dense->read() == expected.bytes() && dense->guards_are_intact()));
  }
}

const Generator add_tests([] {
  add_weights_tests("decompress", expect_decompress);
  add_weights_tests("export", expect_export);
  add_weights_tests("import", expect_import);
  add_weights_tests("prune_and_compress", expect_both_ways, 4);
});

// Replaces the high nibble of the last byte.
void expect_every_nibble_verified(Type input, int64_t k) {
  const Problem problem = linear_layer(input, 3, 8, k);
  const Weights weights(problem, Matrix::random(problem.a_layout(), Distribution::gaussian, 1));
  for (unsigned nibble = 0; nibble < 16; ++nibble) {
    const unsigned first = nibble % 4;
    const unsigned second = nibble / 4;
    const bool valid = keeps_one_of_two(input) ? first < 2 && second >= 2 : first < second;
    Bytes plain = CpuHandle().compress(weights);
    plain.back() = static_cast<uint8_t>(plain.back() % 16 + 16 * nibble);
    const Imported result = imported(weights, plain);
    EXPECT_EQ(result.invalid, valid ? 0 : 1) << nibble;
    const Bytes again = exported(weights, result.bytes);
    EXPECT_EQ(again == plain, valid) << nibble;
    EXPECT_EQ(imported(weights, again).invalid, 0) << nibble;
  }
}

TEST_EACH_INPUT(quick_import, JudgesEveryNibbleAndWritesNoneThatIsInvalid) { expect_every_nibble_verified(input, 24); }

// The matrix instructions read it too.
TEST_EACH_INPUT(quick_import, VerifiesThePaddingNibble) { expect_every_nibble_verified(input, 20); }

// Version 1 of both formats. Users have stored such bytes: a change that fails here needs a new format, not new bytes.
struct Golden {
  Type type;
  bool depth_contiguous;
  std::vector<double> lines;  // two of equal length
  Bytes plain;
  Bytes hopper_values;
  std::vector<std::pair<int, uint8_t>> hopper_metadata;  // by offset; the rest is 0xee
};

void expect_golden(const Golden& golden) {
  const int64_t depth = std::ssize(golden.lines) / 2;
  Problem problem = linear_layer(golden.type, 2, 8, depth);
  problem.a = {.row_order = !golden.depth_contiguous};
  Matrix matrix(problem.a_layout());
  for (int64_t i = 0; i < 2 * depth; ++i)
    matrix.set(problem.a_lines().offset(0, i / depth, i % depth), golden.lines[i]);
  Bytes own = golden.plain;
  if (device().compressed_format() == Format::hopper) {
    own = golden.hopper_values;
    own.resize(own.size() + 512, 0xee);
    for (const auto& [offset, byte] : golden.hopper_metadata) own[golden.hopper_values.size() + offset] = byte;
  }
  const Weights weights(problem, matrix);
  EXPECT_EQ(weights.compressed(), own);
  EXPECT_EQ(exported(weights, own), golden.plain);
  EXPECT_EQ(imported(weights, golden.plain).bytes, own);
  EXPECT_TRUE(compare_compressed(matrix, weights.lines, Format::plain, golden.plain).equal);
}

TEST(smoke_formats, GoldenBytesAt8Bits) {
  Golden golden{Type::i8,
                true,
                {0, 5, 0, 0, 7, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0, 9,  //
                 1, 2, 0, 0, 0, 3, 4, 0, 6, 0, 0, 0, 1, 4, 2, 3},
                {5, 0, 7, 8, 0, 0, 0, 9, 1, 2, 3, 4, 6, 0, 4, 3, 0x8d, 0xee, 0x94, 0xdc},
                {5, 0, 7, 8, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 0,  //
                 1, 2, 3, 4, 6, 0, 4, 3, 0, 0, 0, 0, 0, 0, 0, 0},
                {{0, 0x8d}, {16, 0x94}, {17, 0xdc}}};
  expect_golden(golden);
  golden.depth_contiguous = false;
  golden.plain = {5, 1, 0, 2, 7, 3, 8, 4, 0, 6, 0, 0, 0, 4, 9, 3, 0x8d, 0xee, 0x94, 0xdc};
  expect_golden(golden);
}

TEST(smoke_formats, GoldenBytesAt16Bits) {
  expect_golden({Type::bf16,
                 true,
                 {1, 0, 0, -2, 0, 0, 3, 0,  //
                  0, 0.5, 4, 0, 0, 0, 0, 0},
                 {0x80, 0x3f, 0, 0xc0, 0x40, 0x40, 0, 0, 0, 0x3f, 0x80, 0x40, 0, 0, 0, 0, 0xec, 0xe9},
                 {0x80, 0x3f, 0,    0xc0, 0x40, 0x40, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,  //
                  0,    0x3f, 0x80, 0x40, 0,    0,    0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
                 {{0, 0xec}, {16, 0xe9}}});
}

TEST(smoke_formats, GoldenBytesOfF32) {
  const Bytes values = {0, 0, 0x80, 0x3f, 0, 0, 0,    0xc0, 0, 0, 0,    0,    0, 0, 0x40, 0x40,  //
                        0, 0, 0,    0x3f, 0, 0, 0x80, 0x40, 0, 0, 0x80, 0x3f, 0, 0, 0,    0};
  Bytes plain = values;
  plain.insert(plain.end(), {0x9c, 0xc9});
  expect_golden({Type::f32,
                 true,
                 {1, 0, 0, -2, 0, 0, 3, 0,  //
                  0, 0.5, 4, 0, 1, 0, 0, 0},
                 plain,
                 values,
                 {{0, 0xe4}, {1, 0x4e}, {16, 0x4e}, {17, 0xe4}}});
}

TEST(smoke_formats, GoldenBytesWithAPaddingNibbleAt8Bits) {
  Golden golden{Type::i8,
                true,
                {0, 5, 0, 0, 7, 0, 8, 0, 0, 6, 9, 0,  //
                 1, 2, 0, 0, 0, 3, 4, 0, 6, 0, 0, 0},
                {5, 0, 7, 8, 6, 9, 1, 2, 3, 4, 6, 0, 0x8d, 0xe9, 0x94, 0xec},
                {5, 0, 7, 8, 6, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,  //
                 1, 2, 3, 4, 6, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
                {{0, 0x8d}, {1, 0xe9}, {16, 0x94}, {17, 0xec}}};
  expect_golden(golden);
  golden.depth_contiguous = false;
  golden.plain = {5, 1, 0, 2, 7, 3, 8, 4, 6, 6, 9, 0, 0x8d, 0xe9, 0x94, 0xec};
  expect_golden(golden);
}

TEST(smoke_formats, GoldenBytesWithAPaddingNibbleAt16Bits) {
  expect_golden({Type::bf16,
                 true,
                 {1, 0, 0, -2,  //
                  0, 0.5, 4, 0},
                 {0x80, 0x3f, 0, 0xc0, 0, 0x3f, 0x80, 0x40, 0xec, 0xe9},
                 {0x80, 0x3f, 0,    0xc0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,  //
                  0,    0x3f, 0x80, 0x40, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
                 {{0, 0xec}, {16, 0xe9}}});
}

TEST(smoke_formats, GoldenBytesWithAPaddingNibbleOfF32) {
  expect_golden({Type::f32,
                 true,
                 {1, 0, 0, -2,  //
                  0, 0.5, 4, 0},
                 {0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0, 0, 0, 0, 0x3f, 0, 0, 0x80, 0x40, 0xdc, 0xd9},
                 {0, 0, 0x80, 0x3f, 0, 0, 0,    0xc0, 0, 0, 0, 0, 0, 0, 0, 0,  //
                  0, 0, 0,    0x3f, 0, 0, 0x80, 0x40, 0, 0, 0, 0, 0, 0, 0, 0},
                 {{0, 0xe4}, {16, 0x4e}}});
}

TEST(quick_interchange, BadArgumentsAreRefusedAndNothingIsWritten) {
  SKIP_ON_CUSPARSELT("it has none of these calls");
  const Problem problem = linear_layer(Type::f16, 10, 8, 32);
  const Structured matrix(problem);
  const Buffer in(4096, Type::f16);
  const Buffer out(4096, Type::f16);
  const Bytes before = out.read();
  auto* flag = reinterpret_cast<int*>(out.data() + 4000);
  const auto decompress_as = [&](const Layout& layout) {
    return status_of([&] { matrix.decompress(in.data(), layout, out.data()); });
  };
  EXPECT_EQ(decompress_as({Type::bf16, 32, 10, false, 32, 0, 1}), kUnsupported);
  EXPECT_EQ(decompress_as({Type::f16, 10, 32, false, 32, 0, 1}), kInvalid);
  EXPECT_EQ(decompress_as({Type::f16, 32, 10, false, 32, 384, 2}), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.decompress(nullptr, matrix.layout, out.data()); }), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.export_plain(out.data(), out.data()); }), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.compress(out.data(), out.data()); }), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.compress(out.data(), out.data() + matrix.layout.bytes() - 2); }), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.decompress(out.data() + 64, matrix.layout, out.data()); }), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.export_plain(in.data(), out.data() + 1); }), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.import_plain(in.data(), out.data(), nullptr); }), kInvalid);
  const size_t truncated = matrix.plain_bytes() - 1;
  EXPECT_EQ(hipsparseLtExtExport(handle(), &matrix.descriptor, 1, matrix.operation, in.data(), out.data(), truncated,
                                 nullptr),
            kInvalid);
  EXPECT_EQ(hipsparseLtExtImport(handle(), &matrix.descriptor, 1, matrix.operation, in.data(), truncated, out.data(),
                                 flag, nullptr),
            kInvalid);
  EXPECT_EQ(status_of([&] { matrix.prune_and_compress(in.data(), out.data(), out.data() + 2048, nullptr); }),
            kUnsupported)
      << "10 rows cannot be a K";
  const Structured square(linear_layer(Type::f16, 16, 8, 16));
  EXPECT_EQ(status_of([&] { square.prune_and_compress(in.data(), out.data(), out.data(), nullptr); }), kInvalid);
  EXPECT_EQ(status_of([&] { square.prune_and_compress(in.data(), out.data(), out.data() + 2048, out.data()); }),
            kInvalid);
  EXPECT_TRUE(out.read() == before);
}

}  // namespace
}  // namespace clients
