#include "common/matrix.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <numbers>
#include <utility>

namespace clients {
namespace {

constexpr uint64_t kSamples = 1 << 14;

double draw(Distribution distribution, uint64_t index) {
  const uint64_t random = hash(index);
  const double u = (static_cast<double>(random >> 32) + 0.5) * 0x1p-32;
  const double angle = static_cast<double>(random & 0xffffffffU) * 0x1p-31 * std::numbers::pi;
  const double gaussian = std::sqrt(-2 * std::log(u)) * std::cos(angle);
  switch (distribution) {
    case Distribution::small_integers:
      return std::floor(5 * u) - 2;
    case Distribution::gaussian:
      return gaussian;
    case Distribution::positive:
      return std::abs(gaussian);
    case Distribution::uniform:
      return u - 0.5;
    case Distribution::sine:
      break;
  }
  return std::sin(angle);
}

// Filling a matrix is then one hash and one look-up for each element.
const std::vector<uint32_t>& encoded_samples(Type type, Distribution distribution) {
  static std::map<std::pair<Type, Distribution>, std::vector<uint32_t>> tables;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::vector<uint32_t>& table = tables[{type, distribution}];
  const double scale = is_integer(type) && distribution != Distribution::small_integers ? 32 : 1;
  for (uint64_t i = table.size(); i < kSamples; ++i) table.push_back(encode(type, scale * draw(distribution, i)));
  return table;
}

}  // namespace

Matrix::Matrix(const Layout& layout) : Matrix(layout, Bytes(layout.bytes(), info(layout.type).poison)) {}

Matrix::Matrix(const Layout& layout, Bytes bytes)
    : layout_(layout),
      bytes_(std::move(bytes)),
      element_bytes_(info(layout.type).bytes),
      held_(std::ssize(bytes_) / element_bytes_),
      values_(value_table(layout.type)) {}

Matrix Matrix::random(const Layout& layout, Distribution distribution, uint64_t seed) {
  Matrix matrix(layout);
  const uint32_t* samples = encoded_samples(layout.type, distribution).data();
  const uint64_t key = hash(seed);
  const int64_t lines = layout.distinct_batches() * layout.outer();
#pragma omp parallel for if (layout.span() > kParallelElements)
  for (int64_t line = 0; line < lines; ++line) {
    const int64_t start = line / layout.outer() * layout.stride + line % layout.outer() * layout.ld;
    const int64_t end = start + layout.inner();
    for (int64_t i = start; i < end; ++i) matrix.set_bits(i, samples[hash(key + static_cast<uint64_t>(i)) % kSamples]);
  }
  return matrix;
}

Matrix Matrix::periodic(const Layout& layout, Distribution distribution, uint64_t seed) {
  const int64_t held = std::min(layout.span(), kPeriod);
  Matrix period = random({layout.type, held, 1, false, held, 0, 1}, distribution, seed);
  // Compress rejects an f32 group that is one pair of zeros and one of non-zeros, and any two elements may form a pair.
  for (int64_t i = 0; layout.type == Type::f32 && i < held; ++i) {
    if (period.value(i) == 0) period.set(i, 1);
  }
  return {layout, std::move(period.bytes_)};
}

bool Matrix::padding_is_poison() const {
  const uint8_t poison = info(layout_.type).poison;
  int64_t end_of_last = 0;
  const int64_t batches = layout_.distinct_batches();
  const bool interleaved = layout_.stride < layout_.ld;
  // In address order.
  for (int64_t index = 0; index < batches * layout_.outer(); ++index) {
    const int64_t batch = interleaved ? index % batches : index / layout_.outer();
    const int64_t line = interleaved ? index / batches : index % layout_.outer();
    const int64_t start = (batch * layout_.stride + line * layout_.ld) * element_bytes_;
    if (std::any_of(bytes_.begin() + end_of_last, bytes_.begin() + start, [=](uint8_t x) { return x != poison; })) {
      return false;
    }
    end_of_last = start + layout_.inner() * element_bytes_;
  }
  return true;
}

void apply_random_mask(Matrix& matrix, const Layout& lines, uint64_t seed) {
  // The first four are also 1:2.
  constexpr std::array<uint32_t, 6> kPairs = {0b0101, 0b0110, 0b1001, 0b1010, 0b0011, 0b1100};
  const size_t choices = lines.type == Type::f32 ? 4 : kPairs.size();
  const uint32_t surviving_bits = has_negative_zero(lines.type) ? sign_bit(lines.type) : 0;
  const uint64_t key = hash(~seed);
  const int64_t count = lines.distinct_batches() * lines.rows;
  const int64_t step = lines.offset(0, 0, 1);
#pragma omp parallel for if (lines.span() > kParallelElements)
  for (int64_t line = 0; line < count; ++line) {
    const int64_t start = lines.offset(line / lines.rows, line % lines.rows, 0);
    for (int64_t k = 0; k < lines.columns; k += 4) {
      const uint32_t kept = kPairs[hash(key + static_cast<uint64_t>(start + k * step)) % choices];
      for (int i = 0; i < 4; ++i) {
        const int64_t at = start + (k + i) * step;
        matrix.set_bits(at, matrix.bits(at) & (surviving_bits | (0U - (kept >> i & 1))));
      }
    }
  }
}

}  // namespace clients
