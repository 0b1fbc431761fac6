#include "backends/hopper/model.hpp"

#include <algorithm>
#include <cmath>

namespace hipsparselt::hopper {
namespace {

// Times are in microseconds and sizes in megabytes. docs/hopper.md says how the constants were fitted.

// A step on one SM.
constexpr double kInstruction = 0.00957;  // one wgmma, before its columns
constexpr double kInstructionColumn = 0.000358;
constexpr double kLoop = 0.179;   // barriers and requests, however small the tile
constexpr double kIntake = 3.36;  // for each megabyte that arrives
constexpr double kStripRequest = 0.035;
constexpr double kNarrowStrips = 0.15;  // a transposing tile of 16 columns reads a sector at a time
constexpr double kPaddingStep = 0.114;  // in a tile that lies outside the matrix, to fill its cluster
constexpr double kL2Latency = 0.686;
constexpr double kDramLatency = 0.405;  // on top of that
constexpr double kMulticastLatency = 0.103;
constexpr double kCrowding = 0.0909;  // thread blocks that can share an SM sometimes do so while others are free
constexpr double kUnclusteredCrowding = 0.0433;
constexpr double kLateShare = 0.213;  // of a last round, that such blocks do not hide in the one before

// L2.
constexpr double kL2RateOfSm = 0.0371;         // megabytes a microsecond
constexpr double kIdleL2Share = 0.358;         // of an idle SM's rate, that the others cannot use
constexpr double kCoalescedShare = 0.2;        // of the dense reads that reach it, when very many SMs make the same
constexpr double kLargeDenseShare = 0.214;     // more, when the operand is too large to be kept
constexpr double kCoalescedReaders = 0.396;    // and how that share falls with their number
constexpr double kMulticastShare = 0.548;      // of the dense reads that are multicast
constexpr double kSharedWeightsShare = 0.617;  // of the reads of weights that very many SMs make
constexpr double kOutputShare = 0.0694;        // of the output's bytes, that hold up loads
constexpr double kStraddledWeights = 0.237;    // more requests, when lines do not start on a cache line
constexpr double kStraddledDense = 0.295;

// DRAM: traffic beyond the weights, and shares of its rate that are lost.
constexpr double kRereadWeights = 0.0761;
constexpr double kRereadRounds = 0.896;
constexpr double kUncachedShare = 0.0842;  // of the dense operand and the output
constexpr double kSpilledShare = 0.404;    // more, as they outgrow L2
constexpr double kSpillingSize = 0.399;    // the share of L2 at which that is half way
constexpr double kNoBursts = 0.0309;
constexpr double kShortBursts = 0.00484;
constexpr double kShallowRing = 0.028;
constexpr double kFixedShares = 0.00702;  // persistent blocks cannot take over from a slow one
constexpr double kCrowdedSms = 0.371;     // an SM gets one share of the rate, however many blocks it has
constexpr double kCrowdedClusters = 0.0787;
constexpr double kFewBlocks = 0.261;    // with less than three quarters of the SMs asking
constexpr double kUnevenStart = 0.264;  // only some of the next kernel's blocks have room to prefetch
constexpr double kHeadStart = 1.87;     // of the prefetch, in microseconds
constexpr double kOverlappedHeadStart = 1.57;

// The start and end of a launch or a tile.
constexpr double kLaunch = 1.64;
constexpr double kExposedLaunch = 0.46;  // when the next kernel has no room to start early
constexpr double kClusterLaunch = 0.0903;
constexpr double kExposedClusterLaunch = 0.227;
constexpr double kSquareClusterLaunch = 0.0955;
constexpr double kBlockLaunch = 7.13;     // of a split tile that must wait for an SM
constexpr double kBlockTurn = 1.76;       // of any other
constexpr double kClusterTurn = 0.235;    // more for a cluster
constexpr double kCrowdedLaunch = 0.285;  // when blocks may share an SM
constexpr double kTileTurn = 0.539;       // between the tiles of a persistent block
constexpr double kLastOutput = 0.0356;    // for each unit
constexpr double kOutput = 0.0563;
constexpr double kExchangePart = 0.0354;
constexpr double kExchangeUnit = 0.216;
constexpr double kExchangeBarrier = 0.949;

// The power limit lowers the clock until the time pays for the energy. Short kernels escape a part of that.
constexpr double kIdlePower = 0.7;
constexpr double kMatrixPower = 0.341;
constexpr double kL2Energy = 0.00402;
constexpr double kRequestEnergy = 0.02;  // for each megabyte that SMs ask for, whether or not it is coalesced
constexpr double kDramEnergy = 0.00966;
constexpr double kHalfThrottled = 61.3;

// FP8 tiles that promote to packed bf16 take this much longer than the estimate, relative to those that promote to f32.
constexpr double kBf16PromotionFactor = 1.35;

double fourth_power(double x) { return x * x * x * x; }

// Limits that work at the same time hinder each other when they are close: soft maxima.
template <class... Times>
double softly_longest(Times... times) {
  return std::sqrt(std::sqrt((fourth_power(times) + ...)));
}

template <class... Times>
double longest(Times... times) {
  return std::sqrt(softly_longest(times * times...));
}

class Launch {
 public:
  Launch(const Hardware& hardware, const Variant& variant, const Problem& problem, int split, bool transposing)
      : hardware_(hardware),
        problem_(problem),
        tile_(variant.tile(problem, transposing)),
        schedule_(lay_out(hardware, variant, problem, split)) {}

  [[nodiscard]] double microseconds() const {
    const double l2 = l2_megabytes(weights_share(), dense_share()) + kOutputShare * 1e-6 * bytes_.output;
    const double dram = dram_megabytes();
    const double time = rounds_time(l2 / (kL2RateOfSm * hardware_.sms), dram_time(dram)) + kLastOutput * stored_units_ +
                        exchange_time() + launch_time();
    const double matrix = stacks_ * cluster_size_ * steps_ * matrix_step_ / hardware_.sms;
    const double throttled = kIdlePower * time + kMatrixPower * matrix + kRequestEnergy * l2_megabytes(1, 1) +
                             kL2Energy * l2 + kDramEnergy * dram;
    return time + std::max(throttled - time, 0.0) * time / (time + kHalfThrottled);
  }

 private:
  [[nodiscard]] bool next_kernel_fits() const { return room_ >= 2 * running_; }
  // From 0, when one round takes at most half the SMs, to 1 when it takes them all.
  [[nodiscard]] double crowding() const {
    return shares_sms_ && stacks_ <= round_ ? std::max(2 * stacks_ / round_ - 1, 0.0) : 0;
  }
  [[nodiscard]] double step_dense_bytes() const { return std::min(tile_.columns, problem_.columns) * kStepBytes; }

  // L2 answers SMs that ask for the same bytes at once with one access. These are the shares that remain.
  [[nodiscard]] double weights_share() const {
    return kSharedWeightsShare + (1 - kSharedWeightsShare) / stacks_across_at_once_;
  }
  [[nodiscard]] double dense_share() const {
    if (schedule_.cluster_rows > 1) return kMulticastShare;
    const double large = bytes_.dense < hardware_.l2_bytes * kKeptShare ? 0 : kLargeDenseShare;
    return std::min(1.0, kCoalescedShare + large + kCoalescedReaders / stacks_down_at_once_);
  }

  // For lines of one part in so many of the depth.
  [[nodiscard]] double straddled(int parts, double loss) const {
    return problem_.sparse.depth / parts % (kLineBytes / tile_.element_bytes) == 0 ? 1 : 1 + loss;
  }

  [[nodiscard]] double l2_megabytes(double of_weights, double of_dense) const {
    return 1e-6 * stacks_ * problem_.sparse.depth / tile_.step_depth() *
           (of_weights * straddled(2, kStraddledWeights) * schedule_.cluster_rows * tile_.weight_slot_bytes() +
            of_dense * straddled(1, kStraddledDense) * schedule_.cluster_columns * step_dense_bytes());
  }

  [[nodiscard]] double dram_megabytes() const {
    const bool reread = schedule_.stacks_across > 1 && schedule_.cluster_rows > 1;
    const double others = bytes_.dense + bytes_.output;
    const double pressure = fourth_power(others / (kSpillingSize * hardware_.l2_bytes));
    double traffic = bytes_.weights * (reread ? 1 + kRereadWeights : 1) +
                     (kUncachedShare + kSpilledShare * pressure / (1 + pressure)) * others;
    if (!dense_stays_in_l2(hardware_, problem_)) {
      // Each round of tiles reads its own rows and columns.
      traffic += kRereadRounds * (bytes_.weights * std::max(schedule_.stacks_across / stacks_across_at_once_ - 1, 0.0) +
                                  bytes_.dense * std::max(schedule_.stacks_down / stacks_down_at_once_ - 1, 0.0));
    }
    return 1e-6 * traffic;
  }

  [[nodiscard]] double dram_time(double megabytes) const {
    double loss = next_kernel_fits() ? 0 : kUnevenStart * (room_ - running_) / running_;
    if (schedule_.clusters < schedule_.stacks) loss += kFixedShares;
    loss += (cluster_size_ == 1 ? kCrowdedSms : kCrowdedClusters) * crowding();
    loss += kFewBlocks * std::max(1 - stacks_ * cluster_size_ / (0.75 * hardware_.sms), 0.0);
    if (schedule_.burst == 2) loss += kShortBursts;
    if (steps_ * std::ceil(stacks_ / schedule_.clusters) > schedule_.weight_slots + 1) {
      loss += (schedule_.burst == 1 ? kNoBursts : 0) + (schedule_.weight_slots < 5 ? kShallowRing : 0);
    }
    const double head_start = kHeadStart + (next_kernel_fits() ? kOverlappedHeadStart : 0);
    return std::max(megabytes / (hardware_.bytes_per_second * 1e-12) - head_start, 0.0) * (1 + loss);
  }

  // The time for a step that the rings' depth allows.
  [[nodiscard]] double latency_step() const {
    if (steps_ * std::ceil(stacks_ / running_) <= schedule_.weight_slots) return 0;
    const double multicast = schedule_.cluster_rows * schedule_.cluster_columns > 1 ? kMulticastLatency : 0;
    return std::max((kL2Latency + multicast) / ((schedule_.dense_slots - 0.5) * tile_.halves_per_slot() / 2),
                    (kL2Latency + kDramLatency) / (schedule_.weight_slots - 0.5));
  }

  [[nodiscard]] double intake_step() const {
    const double padding =
        1 - std::ceil(1.0 * problem_.sparse.rows / tile_.rows()) / (schedule_.stacks_down * schedule_.cluster_rows);
    const double intake = kIntake * 1e-6 * (tile_.weight_slot_bytes() + step_dense_bytes()) + kPaddingStep * padding;
    if (!tile_.transposing) return intake;
    const int strips = tile_.columns / tile_.strip_columns();
    return intake + 2 * kStripRequest * (strips - 1) + (tile_.strip_columns() == 16 ? kNarrowStrips : 0);
  }

  [[nodiscard]] double exchange_time() const {
    const int split = schedule_.split;
    if (split == 1) return 0;
    return kExchangePart * split + kExchangeUnit * units_ * (split - 1) +
           (schedule_.sums_overlay_rings ? kExchangeBarrier : 0);
  }

  [[nodiscard]] double launch_time() const {
    const double exposed = next_kernel_fits() ? 0 : 1;
    const bool square = schedule_.cluster_rows > 1 && schedule_.cluster_columns > 1;
    return kLaunch + exposed * kExposedLaunch + kCrowdedLaunch * crowding() +
           (cluster_size_ > 1 ? kClusterLaunch + exposed * kExposedClusterLaunch : 0) +
           (square ? kSquareClusterLaunch : 0);
  }

  // From one tile's end to the next one's start on the same SM.
  [[nodiscard]] double turn_time() const {
    if (schedule_.clusters < schedule_.stacks) return kTileTurn;
    if (schedule_.split > 1 && !fits_twice_) return kBlockLaunch;
    return stacks_ <= room_ ? 0 : kBlockTurn + (cluster_size_ > 1 ? kClusterTurn : 0);
  }

  // Tiles go in rounds that fill the SMs, and a last that does not. Each is bound by its SMs, by L2 or by DRAM.
  [[nodiscard]] double rounds_time(double l2, double dram) const {
    const double intake = intake_step();
    const double latency = latency_step();
    const double lone = steps_ * softly_longest(matrix_step_, kLoop, latency, intake);
    const double shared = steps_ * softly_longest(matrix_step_, kLoop, latency / 2, intake);
    const double between = (1 - 1 / std::ceil(stacks_ / round_)) * (shares_sms_ ? 0.5 : 1) *
                           (kOutput * stored_units_ + exchange_time() + turn_time());
    const auto round_of = [&](double stacks, double on_sms) {
      const double l2_stacks = stacks + kIdleL2Share * std::max(round_ - stacks, 0.0);
      return stacks == 0 ? 0 : longest(on_sms, stacks / stacks_ * dram, l2_stacks / stacks_ * l2);
    };

    if (shares_sms_ && stacks_ > room_) {
      const double rest = std::fmod(stacks_, room_);
      return std::floor(stacks_ / room_) * round_of(room_, 2 * (shared + between)) +
             round_of(rest, (rest > round_ ? 2 * shared : lone) + 2 * between);
    }
    if (shares_sms_ && stacks_ > round_) {
      return round_of(round_, shared + between) + round_of(stacks_ - round_, kLateShare * lone + between);
    }
    const double crowded = 1 + (kCrowding + (cluster_size_ == 1 ? kUnclusteredCrowding : 0)) * crowding();
    const double tile = std::max(lone, shared * crowded) + between;
    const double full_rounds = std::floor(stacks_ / round_);
    return (full_rounds > 0 ? full_rounds * round_of(round_, tile) : 0) +
           round_of(stacks_ - full_rounds * round_, tile);
  }

  const Hardware& hardware_;
  const Problem& problem_;
  TileShape tile_;
  Schedule schedule_;
  Footprint bytes_{problem_};
  double steps_ = steps_of(tile_, problem_, schedule_.split);
  double stacks_ = schedule_.stacks;
  double units_ = static_cast<double>(tile_.units()) * tile_.warpgroups / schedule_.split;
  double stored_units_ = bytes_of(problem_.output_type) == 4 ? 2 * units_ : units_;
  double matrix_step_ =
      4 * tile_.warpgroups * tile_.blocks *
      (kInstruction * tile_.columns / tile_.instruction_columns() + kInstructionColumn * tile_.columns);
  int cluster_size_ = schedule_.cluster_rows * schedule_.cluster_columns * schedule_.split;
  bool fits_twice_ = tile_.residents() > 1 && schedule_.shared_bytes <= shared_bytes_for(2);
  bool shares_sms_ = fits_twice_ && schedule_.clusters == schedule_.stacks;
  // Counts of clusters: with one thread block to an SM, that fit, and that run at once.
  double round_ = hardware_.clusters_at_once[0][cluster_size_];
  double room_ = hardware_.clusters_at_once[fits_twice_ ? 1 : 0][cluster_size_];
  double running_ = std::min<double>(schedule_.clusters, room_);
  double stacks_down_at_once_ =
      std::min<double>(stacks_down_among(schedule_, std::min(stacks_, round_)), schedule_.stacks_down);
  double stacks_across_at_once_ =
      std::clamp<double>(std::min(stacks_, round_) / stacks_down_at_once_, 1, schedule_.stacks_across);
};

}  // namespace

double spmm_seconds(const Hardware& hardware, const Variant& variant, const Problem& problem, int split,
                    bool transposing) {
  const TileShape tile = variant.tile(problem, transposing);
  // Much of the fit left out tiles that a narrower one would replace, so nothing should favour them.
  const double too_wide = tile.columns > kUnitColumns && tile.columns / 2 >= problem.columns ? 1.15 : 1;
  const double promotion = tile.promotes && tile.promotes_to_bf16() ? kBf16PromotionFactor : 1;
  return 1e-6 * too_wide * promotion * Launch(hardware, variant, problem, split, transposing).microseconds();
}

double pack_seconds(const Hardware& hardware, const Problem& problem) {
  return 1e-6 * kLaunch + 2 * Footprint(problem).dense / hardware.bytes_per_second;
}

// A step waits for its loads, and an SM has the registers for kMostGatherParts warpgroups to wait at once.
double gather_seconds(const Hardware& hardware, const Problem& problem, int split) {
  const double tiles = std::ceil(problem.sparse.rows / double{kBlockRows}) *
                       std::ceil(problem.columns / double{kGatherColumns}) * problem.batches;
  const int at_once = kMostGatherParts / split * hardware.sms;
  const double steps = steps_of(gather_tile(problem), problem, split);
  return 1e-6 * (2 * kLaunch + std::ceil(tiles / at_once) * (steps + 1) * 2 * (kL2Latency + kDramLatency));
}

}  // namespace hipsparselt::hopper
