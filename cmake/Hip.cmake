# Finds a clang for the AMD kernels, and sets HIPSPARSELT_AMD_TARGETS to the chosen architectures that it can compile.
# The kernels need no HIP header and no device library.

set(HIPSPARSELT_AMD_TARGETS "")
set(HIPSPARSELT_KERNEL_FLAGS -std=c++20 -fno-strict-aliasing -Wall -Wextra -I${PROJECT_SOURCE_DIR}/library/src)
if(HIPSPARSELT_WARNINGS_AS_ERRORS)
  list(APPEND HIPSPARSELT_KERNEL_FLAGS -Werror)
endif()
# Version 5 is the newest code object that HIP 5.7 to 6.2 load. The main loop is longer than clang unrolls unasked.
set(HIPSPARSELT_HIP_FLAGS -x hip -O3 -fno-vectorize -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output
                          -mcode-object-version=5 -mllvm=-pragma-unroll-threshold=1000000 ${HIPSPARSELT_KERNEL_FLAGS})

# hipsparselt_compile_hip(<code object> <source> <architecture>)
function(hipsparselt_compile_hip output source arch)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source FILENAME name)
  # In device-only mode the driver ignores -MD.
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${HIPSPARSELT_HIP_COMPILER} ${HIPSPARSELT_HIP_FLAGS} --offload-arch=${arch} -Xclang -dependency-file -Xclang
            ${output}.d -Xclang -MT -Xclang ${output} ${source} -o ${output}
    DEPENDS ${source}
    DEPFILE ${output}.d
    COMMENT "Compiling ${name} for ${arch}"
    VERBATIM)
  # gfx1200 takes the same branches as gfx1201.
  if(NOT arch STREQUAL gfx1200)
    hipsparselt_lint_device_source(${source} ${HIPSPARSELT_HIP_FLAGS} --offload-arch=${arch})
  endif()
endfunction()

if(NOT HIPSPARSELT_ENABLE_HIP)
  return()
endif()

# The release that the gates were set with comes first, then ROCm's own.
find_program(HIPSPARSELT_HIP_COMPILER clang++-22 DOC "The clang++ that compiles the AMD kernels")
find_program(HIPSPARSELT_HIP_COMPILER clang++ PATHS ${ROCM_PATH}/llvm/bin ${ROCM_PATH}/lib/llvm/bin NO_DEFAULT_PATH)
find_program(HIPSPARSELT_HIP_COMPILER NAMES clang++-21 clang++-20 clang++-19 clang++)
if(NOT HIPSPARSELT_HIP_COMPILER)
  message(STATUS "The AMD kernels are left out: there is no clang++. ./install.sh -d installs one, or set ROCM_PATH")
  return()
endif()

set(supported gfx942 gfx950 gfx1200 gfx1201)
set(wanted ${GPU_TARGETS})
if(NOT wanted OR wanted STREQUAL all)
  set(wanted ${supported})
endif()
# One code object serves every setting of xnack and sramecc.
list(TRANSFORM wanted REPLACE ":.*" "")
list(REMOVE_DUPLICATES wanted)
foreach(arch IN LISTS wanted)
  if(NOT arch IN_LIST supported)
    list(JOIN supported ", " names)
    message(WARNING "${arch} is left out: there are kernels for ${names}")
    continue()
  endif()
  execute_process(
    COMMAND ${HIPSPARSELT_HIP_COMPILER} ${HIPSPARSELT_HIP_FLAGS} --offload-arch=${arch}
            ${PROJECT_SOURCE_DIR}/library/src/backends/amd/kernels/probe.hip -o ${PROJECT_BINARY_DIR}/probe.co
    RESULT_VARIABLE failed
    ERROR_VARIABLE errors)
  if(failed)
    string(REGEX MATCH "error: [^\n]*" reason "${errors}")
    message(STATUS "${arch} is left out: ${HIPSPARSELT_HIP_COMPILER} cannot build for it (${reason})")
  else()
    list(APPEND HIPSPARSELT_AMD_TARGETS ${arch})
  endif()
endforeach()
message(STATUS "AMD kernels, by ${HIPSPARSELT_HIP_COMPILER}: ${HIPSPARSELT_AMD_TARGETS}")
