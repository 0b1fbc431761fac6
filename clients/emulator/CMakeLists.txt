# A stand-in for the HIP runtime. It is never installed.
find_package(Boost REQUIRED COMPONENTS context)
find_library(HIPSPARSELT_MSGPACK NAMES msgpack-c msgpackc REQUIRED)

add_library(emulator-core OBJECT code_object.cpp hip_device.cpp hip_memory.cpp hip_stream.cpp launch.cpp lds.cpp
                                 matrix.cpp memory.cpp runtime.cpp trace.cpp)
target_include_directories(emulator-core PUBLIC ..)
target_link_libraries(emulator-core PUBLIC Boost::context ${HIPSPARSELT_MSGPACK} ${CMAKE_DL_LIBS})
add_library(emulator SHARED hip6.cpp)
target_link_libraries(emulator PRIVATE emulator-core)
set_target_properties(emulator-core emulator PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
set_target_properties(emulator PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 6)

set(kernel_sources ${PROJECT_SOURCE_DIR}/library/src/backends/amd/kernels)
set(code_objects ${PROJECT_BINARY_DIR}/library/src/backends/amd)

# gfx1200 runs gfx1201's source.
set(emulated_targets ${HIPSPARSELT_AMD_TARGETS})
list(TRANSFORM emulated_targets REPLACE gfx1200 gfx1201)
list(REMOVE_DUPLICATES emulated_targets)

# Compiles a kernel source for the host, as the target and file <architecture>-<name>. The sanitizer's instrumentation
# reports each load and store to the emulator; vectorising would change their widths.
function(hipsparselt_emulate name source arch)
  cmake_path(ABSOLUTE_PATH source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${arch}-${name}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${HIPSPARSELT_HIP_COMPILER} -x c++ -O2 -fPIC -fno-plt -fvisibility-inlines-hidden -fno-vectorize
            -fno-slp-vectorize -fno-unroll-loops -Wno-psabi -Wno-pass-failed ${HIPSPARSELT_KERNEL_FLAGS} -D__${arch}__
            -I${PROJECT_SOURCE_DIR}/clients -include emulator/builtins.hpp -fsanitize=kernel-address
            "-mllvm=-asan-instrumentation-with-call-threshold=0" "-mllvm=-asan-memory-access-callback-prefix=emulator_"
            "-mllvm=-asan-kernel-mem-intrinsic-prefix" "-mllvm=-asan-stack=0" "-mllvm=-asan-globals=0"
            -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Compiling ${name} for an emulated ${arch}"
    VERBATIM)
  add_library(${arch}-${name} MODULE ${object})
  target_link_libraries(${arch}-${name} PRIVATE emulator)
  set_target_properties(${arch}-${name} PROPERTIES PREFIX "" LINKER_LANGUAGE CXX)
endfunction()

foreach(arch IN LISTS emulated_targets)
  hipsparselt_emulate(kernels ${kernel_sources}/kernels.hip ${arch})
endforeach()

add_subdirectory(gates)
add_subdirectory(tests)
