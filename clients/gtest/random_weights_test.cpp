// Any matrix, through every form that weights take, agrees with the reference.
#include "random_problem.hpp"
#include "weights_cases.hpp"

namespace clients {
namespace {

class Journey {
 public:
  Journey(const Problem& problem, const Matrix& unpruned, const Placement& placement)
      : weights_(problem, unpruned, placement), matrix_(problem), compressed_(weights_.room()) {
    weights_.by_descriptor = one_in(2);
  }

  void prune_and_compress() {
    const Matrix unpruned = weights_.host;
    const Matrix stripped = strip_pruned(unpruned, weights_.lines);
    const bool tile = one_in(2);
    const Matrix pruned =
        weights_.pruned(tile ? HIPSPARSELT_PRUNE_SPMMA_TILE : HIPSPARSELT_PRUNE_SPMMA_STRIP, one_in(2));
    expect(tile ? is_best_tile_pruning(unpruned, pruned, weights_.lines) : pruned.bytes() == stripped.bytes(), "prune");
    const bool was_pruned = relaid(unpruned, matrix_.layout).bytes() == relaid(stripped, matrix_.layout).bytes();
    expect(weights_.check() == (was_pruned ? 0 : 1), "the check before pruning");

    if (tile && weights_.lines.rows % 4 == 0) {
      const Buffer other = weights_.room();
      matrix_.prune_and_compress(weights_.buffer.data(), compressed_.data(), other.data(), weights_.buffer.data());
      expect(weights_.buffer.read() == pruned.bytes() && holds(other, pruned, weights_.lines.transposed()),
             "the training pass");
    } else {
      // Compressing prunes as STRIP does.
      if (tile || one_in(2)) weights_.buffer.write(pruned.bytes());
      weights_.plan().compress(weights_.buffer.data(), compressed_.data());
      runtime().synchronize(nullptr);
      weights_.buffer.write(pruned.bytes());
    }
    weights_.host = pruned;
    expect(holds(compressed_, pruned, weights_.lines), "compress");
    expect(weights_.check() == 0, "the check after pruning");
  }

  void decompress() const {
    Layout layout = matrix_.layout;
    layout.row_order = one_in(2);
    layout.ld = one_in(2) ? layout.inner() + draw_below(5) : round_up(layout.inner(), 16);
    if (layout.stride != 0) layout.stride = layout.ld * layout.outer() + draw_from<int>({0, 16, 3});
    const Buffer dense(layout, weights_.placement);
    matrix_.decompress(compressed_.data(), layout, dense.data());
    expect(dense.read() == relaid(weights_.host, layout).bytes() && dense.guards_are_intact(), "decompress");
  }

  void export_and_import() const {
    const Buffer plain(matrix_.plain_bytes(), matrix_.layout.type, weights_.placement);
    matrix_.export_plain(compressed_.data(), plain.data());
    expect(compare_compressed(weights_.host, weights_.lines, Format::plain, plain.read()).equal &&
               plain.guards_are_intact(),
           "export");
    const Buffer again = weights_.room();
    matrix_.import_plain(plain.data(), again.data(), answer_.data());
    expect(read_int(answer_) == 0 && again.read() == compressed_.read() && again.guards_are_intact(), "import");
  }

  void list_and_compress_again() const {
    const int base = one_in(2) ? 1 : 0;
    const auto threshold = draw_from<float>({0, 0.5, 1, 20});
    const Entries expected = entries_of(weights_.host, threshold, base);
    const int count = expected.offsets.back() - base;
    const EntryBuffers list(matrix_.layout.rows, count, base, matrix_.layout.type, weights_.placement);
    matrix_.count_entries(compressed_.data(), threshold, list, answer_.data());
    matrix_.list_entries(compressed_.data(), threshold, list);
    expect(read_int(answer_) == count && list.read().is_same_csr(expected), "decompressing to CSR");

    const EntryBuffers all(entries_of(weights_.host, 0, base), matrix_.layout.type, weights_.placement);
    const Buffer scratch(matrix_.entries_scratch_bytes(), Type::i32, weights_.placement);
    const Buffer again = weights_.room();
    matrix_.compress_entries(all, one_in(2), again.data(), scratch.data(), answer_.data());
    expect(read_int(answer_) == 0 && holds(again, weights_.host, weights_.lines), "compressing from CSR or COO");
  }

 private:
  static bool holds(const Buffer& compressed, const Matrix& matrix, const Layout& lines) {
    return compare_compressed(matrix, lines, device().compressed_format(), compressed.read()).equal &&
           compressed.guards_are_intact();
  }

  void expect(bool right, const std::string& step) const {
    require_that(right, step + " is wrong" + (weights_.placement.misaligned ? ", with misaligned pointers" : ""));
  }

  Weights weights_;
  Structured matrix_;
  Buffer compressed_;
  Buffer answer_{sizeof(int), Type::i32};
};

TEST(quick_property, Weights) {
  check_property([] {
    const Problem problem = draw_problem(1 << 23);
    note(describe(problem));
    const Distribution distribution = draw_distribution();
    const Matrix unpruned =
        fill_shared_pairs(Matrix::random(problem.sparse_layout(), distribution, draw_seed()), problem.sparse_lines());
    Journey journey(problem, unpruned, draw_placement());
    journey.prune_and_compress();
    journey.decompress();
    journey.export_and_import();
    if (problem.batches == 1) journey.list_and_compress_again();
  });
}

}  // namespace
}  // namespace clients
