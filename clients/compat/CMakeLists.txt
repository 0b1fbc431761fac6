# Tests of cuSPARSELt in both directions, and of PyTorch's calls. All but the last need no GPU.
find_package(GTest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(preload LD_PRELOAD=$<TARGET_FILE:cusparseLt-preload>)
set(porting ${PROJECT_SOURCE_DIR}/clients/samples/porting)

# add_test_in(<name> <environment, as a list> <command>...)
function(add_test_in name environment)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env OMP_NUM_THREADS=1 ${environment} ${ARGN})
endfunction()

add_executable(hipsparselt-pytorch-sequence pytorch_sequence.cpp)
target_link_libraries(hipsparselt-pytorch-sequence PRIVATE hipsparselt-clients-common)
add_test_in(pytorch_sequence HIPSPARSELT_BACKEND=cpu $<TARGET_FILE:hipsparselt-pytorch-sequence> 1000000)

add_custom_command(OUTPUT renamed_layer.cpp COMMAND sed -E -f ${porting}/rename.sed ${porting}/layer.cpp > renamed_layer.cpp
                   DEPENDS ${porting}/rename.sed ${porting}/layer.cpp VERBATIM)
add_executable(renamed-layer renamed_layer.cpp)
target_compile_definitions(renamed-layer PRIVATE ON_THE_CPU)
target_link_libraries(renamed-layer PRIVATE roc::hipsparselt)
add_test_in(porting_renamed HIPSPARSELT_BACKEND=cpu $<TARGET_FILE:renamed-layer>)

set(python ${HIPSPARSELT_TOOLS_DIR}/python/bin/python)
set(pytest ${python} -B -m pytest -q -rs -p no:cacheprovider)
if(EXISTS ${python} AND HIPSPARSELT_BUILD_SHARED_LIBS AND NOT HIPSPARSELT_SANITIZERS)
  add_test_in(upgrade_weights "HIPSPARSELT_BACKEND=cpu;PRELOAD_LIBRARY=$<TARGET_FILE:cusparseLt-preload>" ${pytest}
              ${CMAKE_CURRENT_SOURCE_DIR}/test_upgrade_weights.py)
endif()

get_target_property(toolkit hipsparselt CUDA_TOOLKIT)
if(NOT toolkit)
  return()
endif()

# The stand-ins for NVIDIA's driver and library. Each has a folder of its own, so that a test can go without one.
function(add_mock name version)
  add_library(mock-${name} SHARED mock/${ARGN})
  target_include_directories(mock-${name} PRIVATE .. ${PROJECT_SOURCE_DIR}/library/src)
  target_link_libraries(mock-${name} PRIVATE roc::hipsparselt ${CMAKE_DL_LIBS})
  set_target_properties(mock-${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${name})
endfunction()
add_mock(cuda 1 cuda.cpp)
target_include_directories(mock-cuda SYSTEM PRIVATE ${toolkit}/include)
add_mock(cusparseLt 0 cusparselt.cpp "$<FILTER:$<TARGET_OBJECTS:cusparseLt-preload>,EXCLUDE,routing[.]cpp>")
target_link_options(mock-cusparseLt PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/mock/exports.map)
set(driver LD_LIBRARY_PATH=$<TARGET_FILE_DIR:mock-cuda>)
set(mocks ${driver}:$<TARGET_FILE_DIR:mock-cusparseLt>)

add_executable(cusparselt-backend-test backend_test.cpp)
target_link_libraries(cusparselt-backend-test PRIVATE hipsparselt-clients-common mock-cusparseLt GTest::gtest)
target_compile_options(cusparselt-backend-test PRIVATE -O0)
add_test_in(cusparselt_backend ${mocks} $<TARGET_FILE:cusparselt-backend-test>)

# Each test needs a process in which no kernel has been loaded yet.
add_executable(hopper-driver-test driver_test.cpp)
target_link_libraries(hopper-driver-test PRIVATE hipsparselt-clients-common mock-cuda GTest::gtest)
target_compile_options(hopper-driver-test PRIVATE -O0)
foreach(test FailedLoad Initialize GreenContext Search Format)
  add_test_in(hopper_driver_${test} "${driver};MOCK_CUDA_DEVICES=90" $<TARGET_FILE:hopper-driver-test>
              --gtest_filter=${test}.*)
endforeach()

# The stand-in driver's graphs replay nothing.
set(suite $<TARGET_FILE:hipsparselt-test> --gtest_brief=1)
add_test_in(cusparselt_suite ${mocks} ${suite} --gtest_filter=-nightly_*:*_streams.*)
foreach(minor 6 7)
  add_test_in(cusparselt_0.${minor}_on_ampere "${mocks};MOCK_CUSPARSELT_MINOR=${minor};MOCK_CUDA_DEVICES=80" ${suite}
              --gtest_filter=smoke_matmul.*:*_cusparselt.*)
endforeach()

function(expect_no_start name environment reason)
  add_test_in(cusparselt_${name} "HIPSPARSELT_LOG_LEVEL=1;${environment}" ${suite} --gtest_list_tests)
  set_tests_properties(cusparselt_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${reason}.*ARCH_MISMATCH")
endfunction()
expect_no_start(too_old "${mocks};MOCK_CUSPARSELT_MINOR=5" "needs cuSPARSELt 0.6 or later")
expect_no_start(on_turing "${mocks};MOCK_CUDA_DEVICES=75" "sm_75, and sparse matrix units begin")
expect_no_start(missing ${driver} "libcusparseLt.so.0 is not on the library path")
find_file(HIPSPARSELT_SYSTEM_CUSPARSELT libcusparseLt.so.0 PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/local/cuda/lib64)
if(HIPSPARSELT_SYSTEM_CUSPARSELT)
  set_tests_properties(cusparselt_missing PROPERTIES DISABLED ON)
endif()

set(nvidia ${HIPSPARSELT_TOOLS_DIR}/cusparselt/nvidia/cu13)
if(NOT EXISTS ${nvidia}/include/cusparseLt.h)
  message(STATUS "The preload library's tests are left out: they need NVIDIA's header, which ./install.sh --test fetches")
  return()
endif()

add_test(NAME cusparselt_twins
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/twins.sh ${nvidia}/include/cusparseLt.h $<TARGET_FILE:cusparseLt-preload>
                 ${CMAKE_CXX_COMPILER} -DHIPSPARSELT_STANDALONE -I${PROJECT_SOURCE_DIR}/library/include
                 -I${PROJECT_SOURCE_DIR}/library/src -isystem ${toolkit}/include)

add_executable(original-layer ${porting}/layer.cpp)
target_compile_definitions(original-layer PRIVATE ON_THE_CPU)
add_executable(cusparselt-preload-test preload_test.cpp)
target_link_libraries(cusparselt-preload-test PRIVATE hipsparselt-clients-common GTest::gtest)
target_compile_options(cusparselt-preload-test PRIVATE -O0)
foreach(program original-layer cusparselt-preload-test)
  target_include_directories(${program} SYSTEM PRIVATE ${nvidia}/include ${toolkit}/include)
  target_link_libraries(${program} PRIVATE ${nvidia}/lib/libcusparseLt.so.0)
endforeach()
add_test_in(porting_original_preloaded "${preload};HIPSPARSELT_BACKEND=cpu" $<TARGET_FILE:original-layer>)

function(expect_library name library tests)
  add_test_in(preload_${name} "${preload};EXPECTED_LIBRARY=${library};${ARGN}" $<TARGET_FILE:cusparselt-preload-test>
              --gtest_filter=${tests})
endfunction()
expect_library(on_the_cpu ours * HIPSPARSELT_BACKEND=cpu)
expect_library(and_passed_through ours * ${mocks} HIPSPARSELT_BACKEND=cusparselt)
expect_library(on_ada nvidia * ${mocks})
set(hopper ${mocks} MOCK_CUDA_DEVICES=90 MOCK_CUSPARSELT_REAL_FORMAT=1)
expect_library(on_hopper ours Routing.* ${hopper})
expect_library(on_hopper_and_turing ours Routing.* ${hopper} MOCK_CUDA_DEVICES=90,75)
expect_library(on_hopper_and_ampere nvidia Routing.* ${hopper} MOCK_CUDA_DEVICES=90,80)
expect_library(with_another_format nvidia Routing.* ${hopper} MOCK_CUSPARSELT_REAL_FORMAT=changed)
expect_library(forced_with_another_format nvidia Routing.* ${mocks} MOCK_CUDA_DEVICES=90 HIPSPARSELT_BACKEND=hopper)
expect_library(with_0.6 ours Routing.* ${hopper} MOCK_CUSPARSELT_MINOR=6)
expect_library(before_0.6 nvidia Routing.* ${hopper} MOCK_CUSPARSELT_MINOR=5)

# pytest's status is 5 when the whole file was skipped, for want of PyTorch or a GPU.
add_test(NAME pytorch COMMAND ${pytest} ${PROJECT_SOURCE_DIR}/clients/pytorch)
set_tests_properties(pytorch PROPERTIES ENVIRONMENT ${preload} SKIP_RETURN_CODE 5)
