// Compiled once for each instruction set, with HSL_CPU_ISA naming it.
#include "backends/cpu/weight_routines.hpp"

#include "backends/cpu/kernels/packing.hpp"
#include "backends/cpu/kernels/pruning.hpp"

namespace hipsparselt::cpu::HSL_CPU_ISA {

WeightRoutines weight_routines_for(Type type) {
  WeightRoutines routines{};
  InputTypes::with(type, [&]<Type T>(TypeTag<T>) {
    constexpr Type kOrder = ordered_like(T);
    constexpr Type kSize = bytes_of(T) == 1 ? Type::i8 : kOrder;
    routines = {.vector_bytes = kVectorBytes,
                .strip = strip<kOrder>,
                .tile = tile<T>,
                .is_pruned = is_pruned<kOrder>,
                .has_no_shared_pair = T == Type::f32 ? has_no_shared_pair : nullptr,
                .compress = Packing<kOrder>::compress,
                .decompress = Packing<kSize>::decompress,
                .transpose = transpose_block<kSize>,
                .copy_metadata = copy_metadata<(T == Type::f32 ? T : Type::i8)>};
  });
  return routines;
}

}  // namespace hipsparselt::cpu::HSL_CPU_ISA
