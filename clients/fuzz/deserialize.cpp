// Any bytes are either rejected with no write, or deserialized to a matrix that serializes to the same bytes.
#include <algorithm>

#include "common/plan.hpp"
#include "fuzz/container.hpp"
#include "fuzz/weights.hpp"

using namespace clients;

namespace {

constexpr auto kOp = HIPSPARSE_OPERATION_NON_TRANSPOSE;

// A valid container with edits. Random bytes alone would never pass the checksums.
Bytes consume_container(FuzzedDataProvider& input, const Structured& matrix) {
  Bytes container = make_container(matrix.lines, Bytes(matrix.plain_bytes(), 0x88));
  for (int edit_count = input.ConsumeIntegralInRange(0, 8); edit_count > 0; --edit_count) {
    const size_t max_index = input.ConsumeBool() ? kHeaderBytes - 1 : container.size() - 1;
    const auto index = input.ConsumeIntegralInRange<size_t>(0, max_index);
    container[index] = input.ConsumeIntegral<uint8_t>();
  }
  if (input.ConsumeBool()) update_checksums(container);
  const size_t size =
      input.ConsumeBool() ? container.size() : input.ConsumeIntegralInRange<size_t>(1, container.size());
  return {container.data(), container.data() + size};  // with no spare capacity, so that an overread is detected
}

// Returns whether the container was accepted.
bool try_deserialize(const Bytes& container, const Structured& matrix, const Buffer& compressed, bool allow_rounding) {
  const Bytes previous = compressed.read();
  float scale_factor = 0;
  int64_t rounded_count = 0;
  const hipsparseStatus_t status = hipsparseLtExtDeserialize(
      matrix.handle, &matrix.descriptor, matrix.is_sparse_a, matrix.operation, container.data(), container.size(),
      compressed.data(), &scale_factor, allow_rounding ? &rounded_count : nullptr, nullptr);
  if (status == HIPSPARSE_STATUS_SUCCESS) {
    decompressed(matrix, compressed);  // the sanitizer verifies that the metadata is safe to use
    return true;
  }
  expect(status == HIPSPARSE_STATUS_INVALID_VALUE || status == HIPSPARSE_STATUS_NOT_SUPPORTED,
         "the status is documented");
  expect(compressed.read() == previous && scale_factor == 0 && rounded_count == 0, "a rejected call writes nothing");
  return false;
}

// Loads the container under the description in its own header.
void expect_round_trip(const Bytes& container, const hipsparseLtExtSerializedInfo_t& header, Type type) {
  const bool row_order = header.order == HIPSPARSE_ORDER_ROW;
  const Layout layout{type,
                      header.rows,
                      header.cols,
                      row_order,
                      row_order ? header.cols : header.rows,
                      header.rows * header.cols,
                      header.batchCount};
  hipsparseLtMatDescriptor_t descriptor;
  describe_matrix(ours(), &descriptor, layout, true);
  size_t compressed_bytes = 0;
  size_t scratch_bytes = 0;
  require(hipsparseLtSpMMACompressedSize2(&ours().handle, &descriptor, &compressed_bytes, &scratch_bytes),
          "SpMMACompressedSize2");
  const Buffer compressed(compressed_bytes, type, kBare);
  require(hipsparseLtExtDeserialize(&ours().handle, &descriptor, 1, kOp, container.data(), container.size(),
                                    compressed.data(), nullptr, nullptr, nullptr),
          "ExtDeserialize");
  Bytes result(header.serializedSize);
  require(hipsparseLtExtSerialize(&ours().handle, &descriptor, 1, kOp, compressed.data(), result.data(), result.size(),
                                  nullptr),
          "ExtSerialize");
  // A single row has the same payload in both orientations, and either may be recorded.
  const size_t start = header.rows == 1 ? kHeaderBytes : 0;
  expect(std::ranges::equal(std::span(result).subspan(start), std::span(container).subspan(start)),
         "the round trip gives the same bytes");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hipsparseLtExtSerializedInfo_t header;
  hipsparseLtExtGetSerializedInfo(data, size, &header);

  FuzzedDataProvider input(data, size);
  Problem problem = consume_problem(input, 2);
  const Bytes container = consume_container(input, Structured(problem));
  if (input.ConsumeBool()) problem.input = swap_fp8_encoding(problem.input);
  problem.a.row_order = problem.b.row_order = input.ConsumeBool();
  const Structured target(problem);
  const Buffer compressed(target.compressed_bytes(), problem.input, kBare);
  const hipsparseStatus_t header_status = hipsparseLtExtGetSerializedInfo(container.data(), container.size(), &header);
  if (!try_deserialize(container, target, compressed, input.ConsumeBool())) return 0;

  expect(header_status == HIPSPARSE_STATUS_SUCCESS && header.serializedSize == container.size(),
         "an accepted container has a valid header");
  Bytes with_checksums = container;
  update_checksums(with_checksums);
  expect(with_checksums == container, "an accepted container has the right checksums");
  expect_round_trip(container, header,
                    header.valueType == data_type(problem.input) ? problem.input : swap_fp8_encoding(problem.input));
  return 0;
}
