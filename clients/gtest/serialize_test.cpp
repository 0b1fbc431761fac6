// hipsparseLtExtSerialize, hipsparseLtExtDeserialize and the container's bytes.
#include <cmath>

#include "fuzz/container.hpp"
#include "log_capture.hpp"
#include "weights_cases.hpp"

namespace clients {
namespace {

constexpr auto kOp = HIPSPARSE_OPERATION_NON_TRANSPOSE;

Bytes serialize_matrix(const Structured& matrix, const void* compressed, Stream stream = nullptr) {
  size_t size = 0;
  require(hipsparseLtExtGetSerializedSize(handle(), &matrix.descriptor, matrix.is_sparse_a, matrix.operation, &size),
          "ExtGetSerializedSize");
  Bytes storage(size + 2, 0xa5);  // unaligned, between two guard bytes
  require(hipsparseLtExtSerialize(handle(), &matrix.descriptor, matrix.is_sparse_a, matrix.operation, compressed,
                                  &storage[1], size + 1, stream),
          "ExtSerialize");
  EXPECT_TRUE(storage.front() == 0xa5 && storage.back() == 0xa5);
  return {storage.begin() + 1, storage.end() - 1};
}

void deserialize_matrix(const Structured& matrix, const Bytes& container, void* compressed,
                        float* scale_factor = nullptr, int64_t* rounded_count = nullptr, Stream stream = nullptr) {
  Bytes storage(container.size() + 1);  // unaligned
  std::ranges::copy(container, storage.begin() + 1);
  require(
      hipsparseLtExtDeserialize(handle(), &matrix.descriptor, matrix.is_sparse_a, matrix.operation, storage.data() + 1,
                                container.size(), compressed, scale_factor, rounded_count, stream),
      "ExtDeserialize");
}

Problem make_problem(Type type, int64_t row_count, int64_t k, bool is_k_contiguous, int batch_count) {
  Problem problem;
  problem.input = type;
  problem.m = row_count;
  problem.k = k;
  problem.batches = batch_count;
  problem.transpose_a = false;
  problem.a.row_order = is_k_contiguous;
  return problem;
}

// A tightly packed structured A, with its compressed buffer.
struct TestMatrix : Structured {
  TestMatrix(Type type, int64_t row_count, int64_t k, bool is_k_contiguous = true, int batch_count = 1)
      : Structured(make_problem(type, row_count, k, is_k_contiguous, batch_count)),
        compressed(compressed_bytes(), type) {}

  // Every byte is 0x88, which is valid metadata for all types.
  [[nodiscard]] Bytes make_valid_container() const { return make_container(lines, Bytes(plain_bytes(), 0x88)); }

  Buffer compressed;
};

void expect_error(hipsparseStatus_t expected_status, const std::string& expected_message,
                  const std::function<void()>& call) {
  const LogVariables previous = set_log_variables({{"LEVEL", "1"}});
  testing::internal::CaptureStderr();
  const hipsparseStatus_t status = status_of(call);
  const std::string log = testing::internal::GetCapturedStderr();
  set_log_variables(previous);
  EXPECT_EQ(status, expected_status) << expected_message;
  EXPECT_NE(log.find(expected_message), std::string::npos) << "expected \"" << expected_message << "\" in: " << log;
}

void expect_rejected(const TestMatrix& matrix, const Bytes& container, const std::string& expected_message,
                     hipsparseStatus_t expected_status = kInvalid) {
  const Bytes previous = matrix.compressed.read();
  float scale_factor = -1;
  expect_error(expected_status, expected_message,
               [&] { deserialize_matrix(matrix, container, matrix.compressed.data(), &scale_factor); });
  EXPECT_TRUE(matrix.compressed.read() == previous && scale_factor == -1) << expected_message;
}

#define SKIP_PRIVATE_FORMAT() SKIP_ON_CUSPARSELT("its format is private")

// Serialize gives the documented bytes, and Deserialize gives those of Compress from either orientation.
void expect_round_trip(Weights& weights) {
  const Library cpu("cpu");
  const Bytes expected = weights.compressed();
  const Buffer source = weights.room();
  source.write(expected);
  const Bytes container = serialize_matrix(weights.structured, source.data());
  const Bytes payload(container.begin() + kHeaderBytes, container.end());
  EXPECT_TRUE(compare_compressed(weights.host, weights.lines, Format::plain, payload).equal);

  hipsparseLtExtSerializedInfo_t header;
  require(hipsparseLtExtGetSerializedInfo(container.data(), kHeaderBytes, &header), "ExtGetSerializedInfo");
  EXPECT_EQ(header.version, 1);
  EXPECT_EQ(header.valueType, data_type(weights.lines.type));
  EXPECT_EQ(header.rows, weights.lines.rows);
  EXPECT_EQ(header.cols, weights.lines.columns);
  EXPECT_EQ(header.batchCount, weights.lines.distinct_batches());
  EXPECT_EQ(header.serializedSize, container.size());
  Layout stored = weights.lines;
  if (stored.rows == 1) stored.row_order = header.order == HIPSPARSE_ORDER_ROW;  // both orientations are the same bytes
  EXPECT_EQ(header.order, stored.row_order ? HIPSPARSE_ORDER_ROW : HIPSPARSE_ORDER_COL);
  EXPECT_TRUE(container == make_container(stored, payload));

  Problem reordered_problem = weights.problem;
  Storage& storage = reordered_problem.sparse_b ? reordered_problem.b : reordered_problem.a;
  storage.row_order = !storage.row_order;
  const Structured reordered(reordered_problem, &cpu.handle);
  Bytes reordered_payload(reordered.plain_bytes());
  reordered.compress(relaid(weights.host, reordered.layout).bytes().data(), reordered_payload.data());

  for (const Bytes& input : {container, make_container(reordered.lines, reordered_payload)}) {
    const Buffer target = weights.room();
    float scale_factor = -1;
    int64_t rounded_count = -1;
    deserialize_matrix(weights.structured, input, target.data(), &scale_factor, &rounded_count);
    EXPECT_TRUE(target.read() == expected) << "same orientation: " << (input == container);
    EXPECT_TRUE(target.guards_are_intact());
    EXPECT_TRUE(scale_factor == 1 && rounded_count == 0);
  }
}

const Generator add_round_trips([] { add_weights_tests("serialize_round_trip", expect_round_trip); });

// Stored files depend on these bytes, so they never change.
TEST(smoke_serialize, GoldenBytesOfVersion1) {
  SKIP_PRIVATE_FORMAT();
  const Bytes golden = {
      0x48, 0x53, 0x50, 0x4c, 0x54, 0x32, 0x3a, 0x34,  // magic number
      0x01, 0x00, 0x00, 0x00, 0x0e, 0x00, 0x00, 0x00,  // version, type
      0x02, 0x00, 0x00, 0x00, 0x08, 0x00, 0x00, 0x00,  // rows, K
      0x01, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00,  // batch count, orientation
      0x12, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,  // payload size
      0x6b, 0xe0, 0x5d, 0xe5, 0x00, 0x00, 0x00, 0x00,  // payload checksum, reserved
      0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,  // reserved
      0x00, 0x00, 0x00, 0x00, 0xd7, 0xd1, 0xaa, 0x74,  // reserved, header checksum
      0x80, 0x3f, 0xa0, 0x40, 0x00, 0x40, 0xc0, 0x40,  // values 1, 5, 2, 6
      0x40, 0x40, 0xe0, 0x40, 0x80, 0x40, 0x00, 0x41,  // values 3, 7, 4, 8
      0x9c, 0x4e,                                      // metadata
  };
  const TestMatrix matrix(Type::bf16, 2, 8, /*is_k_contiguous=*/false);
  const double values[2][8] = {{1, 0, 0, 2, 0, 3, 4, 0}, {0, 0, 5, 6, 7, 8, 0, 0}};
  Matrix dense(matrix.layout);
  for (int i = 0; i < 16; ++i) dense.set(matrix.layout.offset(0, i / 8, i % 8), values[i / 8][i % 8]);
  const Buffer source(dense);
  matrix.compress(source.data(), matrix.compressed.data());
  EXPECT_EQ(serialize_matrix(matrix, matrix.compressed.data()), golden);

  matrix.compressed.poison();
  deserialize_matrix(matrix, golden, matrix.compressed.data());
  const Buffer result(matrix.layout);
  matrix.decompress(matrix.compressed.data(), matrix.layout, result.data());
  EXPECT_EQ(result.read(), dense.bytes());
}

// The payload spans several of the checksum's blocks, and the host buffer is large enough for huge pages.
TEST(quick_serialize, LargeMatrixSurvivesTwoTransposes) {
  SKIP_PRIVATE_FORMAT();
  const TestMatrix k_contiguous(Type::f16, 1030, 2060);
  const TestMatrix k_strided(Type::f16, 1030, 2060, false);
  Bytes payload(k_contiguous.plain_bytes(), 0xe4);
  for (int i = 0; i < 1030 * 2060; ++i) payload[i] = static_cast<uint8_t>(hash(i));
  const Bytes container = make_container(k_contiguous.lines, payload);
  deserialize_matrix(k_strided, container, k_strided.compressed.data());
  deserialize_matrix(k_contiguous, serialize_matrix(k_strided, k_strided.compressed.data()),
                     k_contiguous.compressed.data());
  EXPECT_TRUE(serialize_matrix(k_contiguous, k_contiguous.compressed.data()) == container);
}

TEST(quick_serialize, EmptyMatrixIsOnlyAHeader) {
  SKIP_PRIVATE_FORMAT();
  const TestMatrix matrix(Type::f16, 0, 8);
  const Bytes container = serialize_matrix(matrix, nullptr);
  EXPECT_EQ(container.size(), kHeaderBytes);
  deserialize_matrix(matrix, container, nullptr);
  deserialize_matrix(TestMatrix(Type::f16, 0, 8, false), container, nullptr);
}

TEST(quick_serialize, RejectsAnotherMatrix) {
  SKIP_PRIVATE_FORMAT();
  const Bytes container = TestMatrix(Type::f16, 8, 16).make_valid_container();
  expect_rejected({Type::bf16, 8, 16}, container, "type=f16; expected bf16");
  expect_rejected({Type::f16, 16, 8}, container, "rows=8; expected 16");
  expect_rejected({Type::f16, 8, 12}, container, "K=16; expected 12");
  expect_rejected({Type::f16, 8, 16, true, 2}, container, "batch count=1; expected 2");
}

TEST(quick_serialize, RejectsEveryTruncationAndBitFlip) {
  SKIP_PRIVATE_FORMAT();
  const TestMatrix matrix(Type::f16, 2, 8);
  Bytes container = matrix.make_valid_container();
  for (size_t index = 0; index < container.size(); ++index) {
    expect_rejected(
        matrix, Bytes(container.data(), container.data() + index),
        "truncated: serializedSize=" + std::to_string(index) + "; expected at least " + (index < 64 ? "64" : "82"));
    Bytes corrupt = container;
    corrupt[index] ^= 2 << index % 7;
    const bool is_version = index / 4 == 2;
    const char* cause = index < 8 ? "magic number=" : (index < 64 ? "header checksum=" : "payload checksum=");
    expect_rejected(matrix, corrupt, is_version ? "later release" : cause, is_version ? kUnsupported : kInvalid);
  }
  container.push_back(0);  // other data may follow a container
  deserialize_matrix(matrix, container, matrix.compressed.data());
}

TEST(quick_serialize, RejectsInvalidFieldsWithValidChecksums) {
  SKIP_PRIVATE_FORMAT();
  const TestMatrix matrix(Type::f16, 2, 8);
  const auto edit_container = [&](std::initializer_list<std::pair<size_t, uint32_t>> fields) {
    Bytes container = matrix.make_valid_container();
    for (const auto& [offset, value] : fields) set_field(container, offset, value);
    update_checksums(container);
    return container;
  };
  expect_rejected(matrix, edit_container({{8, 2}}), "version=2; expected at most 1", kUnsupported);
  expect_rejected(matrix, edit_container({{8, 0}}), "version=0; expected at least 1");
  for (const uint32_t type : {10, 99, 150}) {
    expect_rejected(matrix, edit_container({{12, type}}), "invalid header: type=" + std::to_string(type));
  }
  expect_rejected(matrix, edit_container({{16, 1U << 31}}), "rows=2147483648; expected at most 2147483647");
  expect_rejected(matrix, edit_container({{20, 6}}), "K=6; expected a multiple of 4");
  expect_rejected(matrix, edit_container({{16, 1 << 30}, {20, 1 << 30}, {24, 1 << 30}}), "overflows");
  expect_rejected(matrix, edit_container({{28, 2}}), "orientation=2; expected at most 1");
  expect_rejected(matrix, edit_container({{36, 1}}), "payload size=4294967314; expected 18");
  expect_rejected(matrix, edit_container({{56, 7U << 24}}), "reserved byte=7; expected 0 at offset 59");
}

TEST_EACH_INPUT(quick_serialize, RejectsExactlyTheInvalidMetadata) {
  SKIP_PRIVATE_FORMAT();
  const TestMatrix matrix(input, 3, 40);
  for (int nibble = 0; nibble < 16; ++nibble) {
    const bool is_valid = keeps_one_of_two(input) ? nibble % 4 < 2 && nibble / 4 >= 2 : nibble % 4 < nibble / 4;
    for (const int byte : {0x80 | nibble, nibble << 4 | 8}) {
      Bytes container = matrix.make_valid_container();
      container.back() = byte;
      update_checksums(container);
      if (is_valid) {
        deserialize_matrix(matrix, container, matrix.compressed.data());
      } else {
        expect_rejected(matrix, container, "serialized has invalid metadata: byte 14=");
      }
    }
  }
}

TEST(quick_serialize, RejectsInvalidArguments) {
  SKIP_PRIVATE_FORMAT();
  const TestMatrix matrix(Type::f16, 2, 8);
  Bytes container = matrix.make_valid_container();
  const size_t size = container.size();
  const auto* descriptor = &matrix.descriptor;
  void* compressed = matrix.compressed.data();
  const auto call_serialize = [&](const void* source, void* target, size_t target_size) {
    return hipsparseLtExtSerialize(handle(), descriptor, 1, kOp, source, target, target_size, nullptr);
  };
  const auto call_deserialize = [&](const void* source, void* target) {
    return hipsparseLtExtDeserialize(handle(), descriptor, 1, kOp, source, size, target, nullptr, nullptr, nullptr);
  };
  hipsparseLtExtSerializedInfo_t header;
  EXPECT_EQ(hipsparseLtExtGetSerializedSize(handle(), descriptor, 1, kOp, nullptr), kInvalid);
  EXPECT_EQ(hipsparseLtExtGetSerializedInfo(nullptr, size, &header), kInvalid);
  EXPECT_EQ(hipsparseLtExtGetSerializedInfo(container.data(), size, nullptr), kInvalid);
  EXPECT_EQ(hipsparseLtExtGetSerializedInfo(container.data(), kHeaderBytes - 1, &header), kInvalid);
  EXPECT_EQ(call_deserialize(nullptr, compressed), kInvalid);
  EXPECT_EQ(call_deserialize(container.data(), nullptr), kInvalid);
  EXPECT_EQ(call_deserialize(container.data(), container.data() + kHeaderBytes), kInvalid);
  EXPECT_EQ(call_deserialize(container.data(), compressed), kOk);
  EXPECT_EQ(call_serialize(nullptr, container.data(), size), kInvalid);
  EXPECT_EQ(call_serialize(compressed, nullptr, size), kInvalid);
  EXPECT_EQ(call_serialize(container.data() + kHeaderBytes, container.data(), size), kInvalid);
  expect_error(kInvalid, "serializedSize=81; expected at least 82",
               [&] { require(call_serialize(compressed, container.data(), size - 1), "ExtSerialize"); });
  EXPECT_EQ(container, matrix.make_valid_container());

  if (device().compressed_format() != Format::plain) return;  // other formats' export may replace invalid nibbles
  matrix.compressed.poison();
  EXPECT_EQ(call_serialize(compressed, container.data(), size), kInvalid);
  EXPECT_EQ(hipsparseLtExtGetSerializedInfo(container.data(), size, &header), kInvalid);
}

TEST(quick_serialize, RejectsGraphCapture) {
  SKIP_PRIVATE_FORMAT();
  SKIP_ON_THE_CPU("it has no graphs");
  const TestMatrix matrix(Type::f16, 2, 8);
  const Bytes container = matrix.make_valid_container();
  const Buffer unrelated(16, Type::i8);
  const OwnedStream stream = runtime().create_stream();
  void* compressed = matrix.compressed.data();
  const auto enqueue = [&](Stream captured) {
    runtime().fill(unrelated.data(), 0, unrelated.size(), captured);
    EXPECT_EQ(status_of([&] { deserialize_matrix(matrix, container, compressed, nullptr, nullptr, captured); }),
              kUnsupported);
    EXPECT_EQ(status_of([&] { serialize_matrix(matrix, compressed, captured); }), kUnsupported);
  };
  static_cast<void>(runtime().capture(stream.get(), enqueue, /*strict=*/true));
  deserialize_matrix(matrix, container, compressed, nullptr, nullptr, stream.get());
  EXPECT_EQ(serialize_matrix(matrix, compressed, stream.get()), container);
}

// Of a matrix with 256 values: the codes that pass the filter, and zero for the others.
Bytes make_fp8_container(Layout layout, Type type, const std::function<bool(double)>& filter) {
  Bytes payload(256 + 64, 0xe4);
  for (int code = 0; code < 256; ++code) payload[code] = filter(decode(type, code)) ? code : 0;
  layout.type = type;
  return make_container(layout, payload);
}

void expect_fp8_conversion(const TestMatrix& matrix, const Bytes& container, float expected_factor,
                           bool allow_rounding) {
  const Type type = matrix.layout.type;
  float scale_factor = 0;
  int64_t rounded_count = 0;
  deserialize_matrix(matrix, container, matrix.compressed.data(), &scale_factor,
                     allow_rounding ? &rounded_count : nullptr);
  ASSERT_EQ(scale_factor, expected_factor);
  const Bytes result = serialize_matrix(matrix, matrix.compressed.data());
  int64_t expected_count = 0;
  for (size_t code = 0; code < 256; ++code) {
    const double exact = decode(swap_fp8_encoding(type), container[kHeaderBytes + code]) / scale_factor;
    const double actual = decode(type, result[kHeaderBytes + code]);
    EXPECT_TRUE(std::isnan(exact) ? std::isnan(actual) : actual == round_to(type, exact))
        << "code " << code << " became " << actual;
    expected_count += !std::isnan(exact) && actual != exact ? 1 : 0;
  }
  EXPECT_EQ(rounded_count, expected_count);
  EXPECT_TRUE(std::equal(result.end() - 64, result.end(), container.end() - 64));

  // A transpose in the same call gives the same matrix.
  const TestMatrix k_strided(type, matrix.layout.rows, matrix.layout.columns, false);
  deserialize_matrix(k_strided, container, k_strided.compressed.data(), &scale_factor, &rounded_count);
  deserialize_matrix(matrix, serialize_matrix(k_strided, k_strided.compressed.data()), matrix.compressed.data());
  EXPECT_EQ(serialize_matrix(matrix, matrix.compressed.data()), result);
}

void expect_every_fp8_code_converts(Type type) {
  SKIP_PRIVATE_FORMAT();
  const Type source_type = swap_fp8_encoding(type);
  const TestMatrix matrix(type, 4, 128);
  const auto select_codes = [&](const std::function<bool(double)>& filter) {
    return make_fp8_container(matrix.lines, source_type, filter);
  };
  const Bytes all_codes = select_codes([](double) { return true; });
  expect_error(kInvalid, "scaleFactor is NULL",
               [&] { deserialize_matrix(matrix, all_codes, matrix.compressed.data()); });
  expect_rejected({partner_of(type), 4, 128}, all_codes, std::string("type=") + info(source_type).name);
  if (is_fnuz(type)) {
    if (source_type == Type::e5m2) expect_rejected(matrix, all_codes, "infinity count=2; expected 0", kUnsupported);
    expect_fp8_conversion(matrix, select_codes([](double value) { return !std::isinf(value); }), 2, false);
    return;
  }
  const auto is_exact = [&](double value) { return std::isnan(value) || round_to(type, value) == value; };
  expect_fp8_conversion(matrix, select_codes([&](double value) { return is_exact(2 * value); }), 0.5F, false);
  expect_fp8_conversion(matrix, select_codes(is_exact), 1, false);
  expect_rejected(matrix, all_codes, type == Type::e4m3 ? "16 need rounding" : "8 need rounding", kUnsupported);
  expect_fp8_conversion(matrix, all_codes, 1, true);
}

const Generator add_fp8_conversions([] {
  for (const Type type : input_types()) {
    if (is_fp8(type)) add_test("quick_serialize_fp8", info(type).name, [=] { expect_every_fp8_code_converts(type); });
  }
});

}  // namespace
}  // namespace clients
