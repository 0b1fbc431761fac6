// Small matrices whose lines or batches lie more than 2^31 elements and 4 GiB apart. Only the lines are touched, so on
// the CPU and the emulator they take next to no memory.
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "common/sparsity.hpp"
#include "common/structured.hpp"
#include "harness.hpp"

namespace clients {
namespace {

constexpr size_t kArenaBytes = (size_t{8} << 30) + (64 << 20);

std::shared_ptr<uint8_t> make_arena() {
  auto* arena = static_cast<uint8_t*>(runtime().allocate(kArenaBytes, false));
  // With huge pages, touching a line would take 2 MiB.
  const size_t into_page = reinterpret_cast<uintptr_t>(arena) % getpagesize();
  if (!device().is_real_gpu()) madvise(arena - into_page, kArenaBytes, MADV_NOHUGEPAGE);
  return {arena, [](uint8_t* memory) { runtime().release(memory); }};
}

void copy_lines(uint8_t* to, const Layout& to_layout, const uint8_t* from, const Layout& from_layout) {
  const int64_t element = info(to_layout.type).bytes;
  for (int64_t batch = 0; batch < to_layout.batches; ++batch) {
    for (int64_t line = 0; line < to_layout.outer(); ++line) {
      runtime().copy(to + (batch * to_layout.stride + line * to_layout.ld) * element,
                     from + (batch * from_layout.stride + line * from_layout.ld) * element, to_layout.inner() * element,
                     Runtime::Direction::on_device, nullptr);
    }
  }
  runtime().synchronize(nullptr);
}

struct Operand {
  Storage Problem::* storage;
  Layout (Problem::*layout)() const;
};

// One product, and the same with one operand spread over the arena: by its batches if it has any, or else by its lines.
class FarOperand {
 public:
  FarOperand(const Problem& problem, const Operand& operand, uint8_t* arena, uint64_t seed)
      : near_(problem, seed), far_problem_(problem), near_layout_((problem.*operand.layout)()), arena_(arena) {
    // The last line starts beyond both limits, and for 16-bit elements beyond 2^32 of them.
    const int64_t reach = int64_t{1} << (info(near_layout_.type).bytes == 4 ? 31 : 32);
    Storage& storage = far_problem_.*operand.storage;
    if (problem.batches > 1) {
      storage.batch_gap = reach;
    } else {
      storage.ld_padding += round_up(ceil_div(reach, near_layout_.outer() - 1), 16);
    }
    far_layout_ = (far_problem_.*operand.layout)();
  }

  void expect_right_preparation() {
    const Plan far(ours(), far_problem_, near_.attachments());
    const Matrix unpruned = Matrix::random(near_layout_, Distribution::gaussian, near_layout_.span());
    const Buffer invalid(sizeof(int), Type::i32);
    const auto check = [&] {
      far.check(arena_, invalid.data());
      return invalid.read().front();
    };
    for (const hipsparseLtPruneAlg_t rule : {HIPSPARSELT_PRUNE_SPMMA_TILE, HIPSPARSELT_PRUNE_SPMMA_STRIP}) {
      scatter(Buffer(unpruned));
      far.prune(arena_, arena_, rule);
      EXPECT_EQ(check(), 0);
      const Buffer pruned(near_layout_);
      gather(pruned);
      const Layout lines = near_.problem.sparse_lines();
      EXPECT_TRUE(rule == HIPSPARSELT_PRUNE_SPMMA_TILE
                      ? is_best_tile_pruning(unpruned, Matrix(near_layout_, pruned.read()), lines)
                      : pruned.read() == strip_pruned(unpruned, lines).bytes());
    }
    Matrix spoiled = near_.problem.sparse_b ? near_.host.b : near_.host.a;
    const Layout lines = near_.problem.sparse_lines();
    for (int i = 1; i <= 4; ++i) spoiled.set(lines.offset(lines.batches - 1, lines.rows - 1, lines.columns - i), 1);
    scatter(Buffer(spoiled));
    EXPECT_EQ(check(), 1) << "only the last group is wrong";

    scatter(near_.weights);
    near_.compressed.poison();
    far.compress(arena_, near_.compressed.data());
    EXPECT_TRUE(near_.run());

    const Buffer dense(near_layout_);
    scatter(dense);
    Structured(far_problem_).decompress(near_.compressed.data(), far_layout_, arena_);
    gather(dense);
    EXPECT_TRUE(dense.read() == relaid(Matrix(near_layout_, near_.weights.read()), near_layout_).bytes());
  }

  void expect_right_product(Buffer Workload::* buffer) {
    Attachments attachments = near_.attachments();
    Arguments arguments = near_.arguments();
    if (buffer == &Workload::gate) attachments.gate = arena_;
    if (buffer == &Workload::dense) arguments.dense = arena_;
    if (buffer == &Workload::c) arguments.c = arena_;
    if (buffer == &Workload::d) arguments.d = arena_;
    Plan far(ours(), far_problem_, attachments);
    const int count = 1 + far.count_kernels();
    // Kernels share their general epilogue, so a few will do for that.
    for (int id = 0; id < count; id += far_problem_.reads_c() ? 1 + count / 6 : 1) {
      far.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
      far.set(HIPSPARSELT_MATMUL_SPLIT_K, id % 3 == 2 ? 2 : 1);
      const Buffer workspace(far.workspace_bytes(), Type::i8);
      arguments.workspace = workspace.data();
      near_.d.poison();
      if (id == 0 || buffer == &Workload::d) scatter(near_.*buffer);
      far.multiply(arguments);
      if (buffer == &Workload::d) gather(near_.d);
      EXPECT_TRUE(near_.verify()) << "\n  but spread out, with " << far.info().kernel.name;
    }
  }

 private:
  void scatter(const Buffer& from) { copy_lines(arena_, far_layout_, from.data(), near_layout_); }
  void gather(const Buffer& to) { copy_lines(to.data(), near_layout_, arena_, far_layout_); }

  Trial near_;
  Problem far_problem_;
  Layout near_layout_;
  Layout far_layout_;
  uint8_t* arena_;
};

void expect_right_with_each_operand_far(Problem problem, uint8_t* arena) {
  static uint64_t seed = 0;  // so that what an earlier case left in the arena is wrong for this one
  const auto spread = [&](const Operand& operand) { return FarOperand(problem, operand, arena, ++seed); };
  const Operand a{&Problem::a, &Problem::a_layout};
  const Operand b{&Problem::b, &Problem::b_layout};
  const Operand d{&Problem::d, &Problem::d_layout};
  SCOPED_TRACE(describe(problem));
  spread(problem.sparse_b ? b : a).expect_right_preparation();
  spread(problem.sparse_b ? a : b).expect_right_product(&Workload::dense);
  spread(d).expect_right_product(&Workload::d);
  problem.beta = 2;
  problem.gate_type = Type::f32;
  spread(d).expect_right_product(&Workload::d);
  spread({&Problem::c, &Problem::c_layout}).expect_right_product(&Workload::c);
  spread({&Problem::gate, &Problem::gate_layout}).expect_right_product(&Workload::gate);
}

TEST_EACH_INPUT(pre_checkin_far, LeadingDimensionsAndBatchStrides) {
  SKIP_ON_CUSPARSELT("it takes no matrix beyond 4 GiB");
  std::shared_ptr<uint8_t> arena;
  try {
    arena = make_arena();
  } catch (const std::exception& error) {
    GTEST_SKIP() << "needs to reserve 8 GiB: " << error.what();
  }
  for (const unsigned layout : {0U, 7U, 13U}) {
    // Partial tiles in every direction; the same in two batches; and two lines, so that one `ld` exceeds the limits.
    std::array problems = {linear_layer(input, 75, 37, 136), linear_layer(input, 35, 19, 72),
                           linear_layer(input, 2, 2, 72)};
    problems[1].batches = 2;
    for (Problem& problem : problems) {
      set_layout(problem, layout);
      if (layout == 13) make_awkward(problem);
      if (layout == 7) set_outputs(problem, outputs_for(input)[outputs_for(input).size() / 2]);
      expect_right_with_each_operand_far(problem, arena.get());
    }
  }
}

}  // namespace
}  // namespace clients
