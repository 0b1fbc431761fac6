# Keeps the stand-ins below out of the folder that users put on their library path.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
find_package(GTest REQUIRED)

# hipsparselt_add_emulated_test(<name> <architectures> <add_test's arguments>...)
function(hipsparselt_add_emulated_test name devices)
  add_test(NAME ${name} ${ARGN})
  set_property(TEST ${name} PROPERTY ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:emulator> HIPSPARSELT_BACKEND=amd
                                     HIPSPARSELT_EMULATOR_ARCH=${devices} OMP_NUM_THREADS=1)
endfunction()

# Types of one size share their addressing, so outside the nightly tier only f16 and i8 take each row's long walk.
set(suite COMMAND hipsparselt-test --gtest_brief=1)
set(long_walks pre_checkin_kernel_bf16*:pre_checkin_kernel_e?m?*)
foreach(arch IN LISTS emulated_targets)
  if(arch IN_LIST HIPSPARSELT_AMD_TARGETS)
    hipsparselt_add_emulated_test(${arch}_suite ${arch} ${suite} --gtest_filter=-nightly_*:${long_walks})
    hipsparselt_add_emulated_test(${arch}_nightly ${arch} CONFIGURATIONS nightly ${suite}
                                  --gtest_filter=nightly_*:quick_property.*:${long_walks})
    set_property(TEST ${arch}_nightly APPEND PROPERTY ENVIRONMENT "RC_PARAMS=seed=2 max_success=1000")
    set_tests_properties(${arch}_suite PROPERTIES COST 100)
  endif()
endforeach()
if(gfx1200 IN_LIST HIPSPARSELT_AMD_TARGETS)
  hipsparselt_add_emulated_test(gfx1200_smoke gfx1200 ${suite} --gtest_filter=smoke_*)
endif()

# Debian's own runtime, on a machine where it finds no GPU.
find_file(HIPSPARSELT_REAL_HIP libamdhip64.so.5 PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
add_test(NAME real_hip_without_gpu COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=${HIPSPARSELT_REAL_HIP}
                                           $<TARGET_FILE:hipsparselt-test> --gtest_filter=smoke_*)
set_tests_properties(real_hip_without_gpu PROPERTIES PASS_REGULAR_EXPRESSION "Backend: cpu.*PASSED"
                                                     FAIL_REGULAR_EXPRESSION FAILED)
if(NOT HIPSPARSELT_REAL_HIP OR EXISTS /dev/kfd OR EXISTS /dev/nvidiactl)
  set_tests_properties(real_hip_without_gpu PROPERTIES DISABLED ON)
endif()

if(NOT gfx942 IN_LIST HIPSPARSELT_AMD_TARGETS)
  return()
endif()

if(gfx950 IN_LIST HIPSPARSELT_AMD_TARGETS)
  add_executable(amd-host-test host_test.cpp)
  target_link_libraries(amd-host-test PRIVATE hipsparselt-clients-common GTest::gtest)
  target_compile_definitions(amd-host-test PRIVATE GFX942_CODE_OBJECT="${code_objects}/gfx942.co")
  target_compile_options(amd-host-test PRIVATE -O0)
  hipsparselt_add_emulated_test(amd_host gfx942,gfx950,gfx90a COMMAND amd-host-test)
endif()

# The emulator beside the mock of NVIDIA's driver. Both are on the library path, and the arguments load them.
if(TARGET mock-cuda)
  add_executable(two-vendors two_vendors.c)
  target_link_libraries(two-vendors PRIVATE roc::hipsparselt ${CMAKE_DL_LIBS})
  function(hipsparselt_expect_backend name amd_arch nvidia_capability expected)
    add_test(NAME two_vendors_${name}
             COMMAND ${CMAKE_COMMAND} -E env --unset=HIPSPARSELT_BACKEND HIPSPARSELT_EMULATOR_ARCH=${amd_arch}
                     MOCK_CUDA_DEVICES=${nvidia_capability}
                     LD_LIBRARY_PATH=$<TARGET_FILE_DIR:emulator>:$<TARGET_FILE_DIR:mock-cuda>
                     $<TARGET_FILE:two-vendors> ${ARGN})
    set_tests_properties(two_vendors_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}..${expected}")
  endfunction()
  hipsparselt_expect_backend(unsupported_amd gfx90a 90 hopper)
  hipsparselt_expect_backend(unsupported_amd_probed gfx90a 90 hopper amd)
  hipsparselt_expect_backend(unsupported_amd_both_loaded gfx90a 90 hopper libamdhip64.so.6 libcuda.so.1)
  hipsparselt_expect_backend(unsupported_amd_loaded gfx90a 90 HIPSPARSE_STATUS_ARCH_MISMATCH libamdhip64.so.6)
  hipsparselt_expect_backend(unsupported_nvidia_probed gfx942 75 amd hopper)
  hipsparselt_expect_backend(unsupported_nvidia_loaded gfx942 75 HIPSPARSE_STATUS_ARCH_MISMATCH libcuda.so.1)
  hipsparselt_expect_backend(both_unsupported gfx90a 75 HIPSPARSE_STATUS_ARCH_MISMATCH)
  hipsparselt_expect_backend(amd_probed_cuda_loaded gfx942 90 hopper amd libcuda.so.1)
endif()

hipsparselt_add_emulated_test(gfx942_pytorch_sequence gfx942 COMMAND hipsparselt-pytorch-sequence 200)

if(HIPSPARSELT_ENABLE_SAMPLES)
  hipsparselt_add_emulated_test(gfx942_sample gfx942 COMMAND example_spmm_strided_batched)
endif()
# The manual's C program, compiled against HIP's own headers.
set(hip_headers ${HIPSPARSELT_TOOLS_DIR}/hip-debian)
if(IS_DIRECTORY ${hip_headers})
  add_executable(minimal-gpu ${PROJECT_SOURCE_DIR}/docs/examples/minimal_gpu.c)
  target_include_directories(minimal-gpu SYSTEM PRIVATE ${hip_headers})
  target_compile_definitions(minimal-gpu PRIVATE __HIP_PLATFORM_AMD__)
  target_link_libraries(minimal-gpu PRIVATE roc::hipsparselt emulator)
  hipsparselt_add_emulated_test(gfx942_minimal_gpu gfx942 COMMAND minimal-gpu)
endif()
if(TARGET hipsparselt-tensor-parallel-mlp)
  hipsparselt_add_emulated_test(gfx942_two_ranks gfx942,gfx942 COMMAND ${on_two_ranks}
                                $<TARGET_FILE:hipsparselt-tensor-parallel-mlp>)
endif()

# HIP 5.7 has another soname and another layout of the device's properties.
add_library(emulator-hip5 SHARED $<TARGET_OBJECTS:emulator-core>)
target_link_libraries(emulator-hip5 PRIVATE emulator-core)
set_target_properties(emulator-hip5 PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 5 LINKER_LANGUAGE CXX)
add_test(NAME gfx942_hip5 COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:emulator-hip5>
                                  $<TARGET_FILE:hipsparselt-test> --gtest_list_tests)
set_tests_properties(gfx942_hip5 PROPERTIES PASS_REGULAR_EXPRESSION "Emulated gfx942, 304 compute units")

if(HIPSPARSELT_ENABLE_MARKER)
  add_library(roctx-mock SHARED roctx_mock.c)
  set_target_properties(roctx-mock PROPERTIES OUTPUT_NAME roctx64 SOVERSION 4)
  foreach(setting 0 1)
    add_test(NAME markers_${setting}
             COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:roctx-mock> HIPSPARSELT_ENABLE_MARKER=${setting}
                     $<TARGET_FILE:hipsparselt-test> --gtest_list_tests)
  endforeach()
  set_tests_properties(markers_0 PROPERTIES FAIL_REGULAR_EXPRESSION "\\[hipsparseLt")
  set_tests_properties(markers_1 PROPERTIES PASS_REGULAR_EXPRESSION "\\[hipsparseLtInit \\]")
endif()

# The suite's walk of one row must fail, with the right words, for each fault.
hipsparselt_emulate(planted-faults planted_faults.hip gfx942)
function(hipsparselt_plant fault expected)
  hipsparselt_add_emulated_test(planted_${fault} gfx942 ${suite} --gtest_filter=quick_kernel_f16.*256x256_kk)
  set_property(TEST planted_${fault} APPEND PROPERTY ENVIRONMENT PLANTED_FAULT=${fault}
                                                     HIPSPARSELT_EMULATOR_KERNELS=$<TARGET_FILE:gfx942-planted-faults>)
  set_tests_properties(planted_${fault} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()
hipsparselt_plant(nothing "PASSED  . 1 test")
hipsparselt_plant(wrong_lane "wrong.*FAILED")
hipsparselt_plant(wrong_nibble "wrong.*FAILED")
hipsparselt_plant(descending_nibble "positions do not ascend.*FAILED")
hipsparselt_plant(missing_barrier "missing barrier.*FAILED")
hipsparselt_plant(missing_wait "missing wait.*FAILED")
hipsparselt_plant(divergent_barrier "divergent barrier.*FAILED")
hipsparselt_plant(uninitialised_read "uninitialised LDS.*FAILED")
hipsparselt_plant(lds_overrun "LDS access is out of bounds.*FAILED")
hipsparselt_plant(wild_read "a read of 16 bytes is out of bounds.*FAILED")
hipsparselt_plant(wild_write "a write of 16 bytes is out of bounds.*FAILED")
