# Checks that hipsparselt-test cannot make through the library: tuning on a scripted device, Hopper's schedules,
# the headers, the symbols, and the effects on the host process.
find_package(GTest REQUIRED)
add_executable(hipsparselt-tuning-test scripted_device.cpp token_range_test.cpp tuning_file_faults_test.cpp
                                       tuning_file_test.cpp tuning_test.cpp)
target_compile_definitions(hipsparselt-tuning-test PRIVATE GOLDEN_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/golden")
target_include_directories(hipsparselt-tuning-test PRIVATE .. $<TARGET_PROPERTY:hipsparselt,INCLUDE_DIRECTORIES>)
target_compile_options(hipsparselt-tuning-test PRIVATE -O0)
target_link_libraries(hipsparselt-tuning-test PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS}
                      "$<FILTER:$<TARGET_OBJECTS:hipsparselt>,INCLUDE,/src/(api|tuning)/[^/]+$>")
add_dependencies(hipsparselt-tuning-test hipsparselt)
add_test(NAME tuning COMMAND hipsparselt-tuning-test)

# These sources need no CUDA header, so the test runs even where the Hopper kernels are left out.
set(hopper ${PROJECT_SOURCE_DIR}/library/src/backends/hopper)
add_executable(hipsparselt-hopper-schedule-test hopper_schedule_test.cpp ${hopper}/model.cpp ${hopper}/scheduler.cpp
                                                ${hopper}/variants.cpp)
target_include_directories(hipsparselt-hopper-schedule-test PRIVATE ${PROJECT_SOURCE_DIR}/library/src)
target_link_libraries(hipsparselt-hopper-schedule-test PRIVATE GTest::gtest_main)
add_test(NAME hopper_schedule COMMAND hipsparselt-hopper-schedule-test)

# Up to ROCm 7 the structs had 11024 bytes and no alignment. Programs of either kind must run on the same library.
file(GLOB public_headers ${PROJECT_SOURCE_DIR}/library/include/hipsparselt/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
foreach(header IN LISTS public_headers)
  file(READ ${header} text)
  string(REPLACE "data[512] __attribute__((aligned(16)))" "data[11024]" text "${text}")
  cmake_path(GET header FILENAME name)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/old-include/hipsparselt/${name} CONTENT "${text}")
endforeach()
set_source_files_properties(../samples/minimal.c PROPERTIES COMPILE_DEFINITIONS main=run_sample)
foreach(bytes 512 11024)
  add_executable(hipsparselt-structs-${bytes} struct_sizes.c ../samples/minimal.c)
  target_compile_definitions(hipsparselt-structs-${bytes} PRIVATE STRUCT_BYTES=${bytes})
  target_link_libraries(hipsparselt-structs-${bytes} PRIVATE roc::hipsparselt)
  add_test(NAME structs_of_${bytes}_bytes COMMAND hipsparselt-structs-${bytes})
endforeach()
target_include_directories(hipsparselt-structs-11024 BEFORE PRIVATE ${PROJECT_BINARY_DIR}/old-include)

add_test(NAME install_demo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_demo.sh ${PROJECT_SOURCE_DIR}/install.sh)
add_test(NAME runpaths COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/runpaths.sh ${PROJECT_BINARY_DIR}/library
                               ${PROJECT_BINARY_DIR}/clients)

if(NOT HIPSPARSELT_BUILD_SHARED_LIBS OR HIPSPARSELT_SANITIZERS)
  return()
endif()
set(headers ${PROJECT_SOURCE_DIR}/library/include)

add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:hipsparselt> ${headers}/hipsparselt)
add_test(NAME preload_side_effects COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/preload.sh $<TARGET_FILE:hipsparselt>
                                           $<TARGET_FILE:cusparseLt-preload>)

add_executable(hipsparselt-host-process-test host_process_test.cpp)
target_compile_definitions(hipsparselt-host-process-test PRIVATE LIBRARY_PATH="$<TARGET_FILE:hipsparselt>"
                                                                 HAS_THREADS=$<BOOL:${HIPSPARSELT_ENABLE_OPENMP}>)
target_include_directories(hipsparselt-host-process-test PRIVATE ${headers})
target_compile_options(hipsparselt-host-process-test PRIVATE -O0)
target_link_libraries(hipsparselt-host-process-test PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS})
add_dependencies(hipsparselt-host-process-test hipsparselt)
add_test(NAME host_process COMMAND hipsparselt-host-process-test)

# The test is listed as disabled if the folder is missing.
function(hipsparselt_check_headers name origin folder)
  add_test(NAME headers_${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/headers.sh ${PROJECT_SOURCE_DIR}/clients/samples/minimal.c
                   $<TARGET_FILE:hipsparselt> ${origin} -I${headers} -I${folder} ${ARGN})
  set_tests_properties(headers_${name} PROPERTIES ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}")
  if(NOT IS_DIRECTORY "${folder}")
    set_tests_properties(headers_${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

set(cuda missing)
if(HIPSPARSELT_NVCC)
  file(REAL_PATH ${HIPSPARSELT_NVCC} nvcc)
  cmake_path(SET cuda NORMALIZE ${nvcc}/../../include)
endif()
set(hip_debian ${HIPSPARSELT_TOOLS_DIR}/hip-debian)
set(hip_triton ${HIPSPARSELT_TOOLS_DIR}/hip-triton)

hipsparselt_check_headers(alone NOWHERE ${headers})
hipsparselt_check_headers(debian_hip HIP ${hip_debian})
hipsparselt_check_headers(triton_hip HIP ${hip_triton})
hipsparselt_check_headers(forced_alone NOWHERE ${hip_triton} -DHIPSPARSELT_STANDALONE)
hipsparselt_check_headers(cuda CUDA ${cuda})
hipsparselt_check_headers(both_for_amd HIP ${hip_triton} -I${cuda} -D__HIP_PLATFORM_AMD__)
hipsparselt_check_headers(both_for_nvidia CUDA ${cuda} -I${hip_triton} -D__HIP_PLATFORM_NVIDIA__)
