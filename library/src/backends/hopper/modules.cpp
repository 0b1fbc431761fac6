#include "backends/hopper/modules.hpp"

#include <tuple>

#include "backends/hopper/driver.hpp"
#include "backends/hopper/kernel_loader.hpp"
#include "backends/hopper/scheduler.hpp"
#include "core/error.hpp"

extern "C" const unsigned char hopper_utilities[], hopper_gather[], hopper_bf16[], hopper_bf16_transposing[],
    hopper_e4m3[], hopper_e4m3_promoting[], hopper_i8[];

namespace hipsparselt::hopper {
namespace {

constexpr int kAllShared = shared_bytes_for(1);

// The type whose kernels also serve this one.
Type family_of(Type input) {
  if (input == Type::i8) return input;
  return is_fp8(input) ? Type::e4m3 : Type::bf16;
}

const unsigned char* get_matmul_image(Type family, const TileShape& tile) {
  if (family == Type::bf16) return tile.transposing ? hopper_bf16_transposing : hopper_bf16;
  if (family == Type::i8) return hopper_i8;
  return tile.promotes ? hopper_e4m3_promoting : hopper_e4m3;
}

}  // namespace

// Two threads may both find a slot empty. Either handle will do.
template <class Name>
CUkernel Modules::find(Slot& slot, const unsigned char* image, int shared_bytes, Name name) const {
  CUkernel kernel = slot.load(std::memory_order_acquire);
  if (kernel != nullptr) return kernel;
  const RelaxedCapture relaxed;
  kernel = load_kernel(image, name().c_str());
  const auto set = [&](CUfunction_attribute attribute, int value) {
    expect_success(driver().cuKernelSetAttribute(attribute, value, kernel, device_), "give a kernel shared memory");
  };
  if (shared_bytes > 0) set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
  // Kernels that divide an SM's memory differently cannot overlap on it.
  if (shared_bytes == kAllShared)
    set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
  slot.store(kernel, std::memory_order_release);
  return kernel;
}

CUkernel Modules::spmm(Type input, int tile_index, const TileShape& tile) const {
  const Type family = family_of(input);
  return find(
      spmm_[static_cast<int>(family)][tile_index][tile.transposing || tile.promotes ? 1 : 0][tile.skewed ? 1 : 0],
      get_matmul_image(family, tile), kAllShared, [&] {
        return concat("hipsparselt_", family, tile.skewed ? "_skewed_" : "_spmm_", tile.warpgroups, "x", tile.blocks,
                      "x", tile.columns);
      });
}

CUkernel Modules::gather(Type input) const {
  return find(gather_[static_cast<int>(input)], hopper_gather, kMostGatherParts * kGatherPartBytes,
              [&] { return concat("hipsparselt_", input == Type::f32 ? input : family_of(input), "_gather"); });
}

CUkernel Modules::pack_dense() const {
  return find(pack_dense_, hopper_utilities, kAllShared, [] { return std::string("hipsparselt_pack_dense"); });
}

CUkernel Modules::get_cusparselt_compress() const {
  return find(cusparselt_compress_, hopper_utilities, 0, [] { return std::string("hipsparselt_compress_cusparselt"); });
}

void Modules::load_all() const {
  for (const Variant& variant : variants()) {
    for (const Type family : {Type::bf16, Type::e4m3, Type::i8}) {
      for (unsigned form = 0; form < 4; ++form) {
        TileShape tile = variant.tile(family);
        tile.skewed = (form & 1) != 0;
        tile.transposing = (form & 2) != 0 && family == Type::bf16;
        tile.promotes = (form & 2) != 0 && family == Type::e4m3;
        if (!tile.skewed || has_skewed_form(variant)) std::ignore = spmm(family, variant.tile_index, tile);
      }
    }
  }
  for (const Type input : {Type::f16, Type::bf16, Type::i8, Type::e4m3, Type::e5m2, Type::f32}) {
    std::ignore = gather(input);
  }
  for (size_t index = 0; index < gpu::kPreparationKernels.size(); ++index) {
    std::ignore = preparation(static_cast<gpu::Preparation>(index));
  }
  std::ignore = pack_dense();
  std::ignore = get_cusparselt_compress();
}

CUkernel Modules::preparation(gpu::Preparation kernel) const {
  const auto index = static_cast<size_t>(kernel);
  return find(preparation_[index], hopper_utilities, 0, [&] { return std::string(gpu::kPreparationKernels[index]); });
}

}  // namespace hipsparselt::hopper
