# A C++ sample checks its own results, so it is also a test.
function(hipsparselt_add_sample program source)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE hipsparselt-clients-common)
  set_target_properties(${program} PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
  install(TARGETS ${program})
  cmake_path(GET source STEM name)
  add_test(NAME sample_${name} COMMAND ${ARGN} $<TARGET_FILE:${program}>)
  set_tests_properties(sample_${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

hipsparselt_add_sample(hipsparselt-demo demo.cpp)
foreach(name example_compress example_prune_strip example_spmm_strided_batched)
  hipsparselt_add_sample(${name} ${name}.cpp)
endforeach()

hipsparselt_add_sample(hipsparselt-quantised-layer quantised_layer.cpp)

foreach(name coo_to_csr linear_layer portable_weights training_pass)
  string(REPLACE _ - program hipsparselt-${name})
  hipsparselt_add_sample(${program} ${name}.cpp)
endforeach()

find_library(HIPSPARSELT_ROCSPARSE rocsparse HINTS ${ROCM_PATH}/lib)
find_library(HIPSPARSELT_HIPSPARSE hipsparse HINTS ${ROCM_PATH}/lib)
find_library(HIPSPARSELT_HIP_RUNTIME amdhip64 HINTS ${ROCM_PATH}/lib)
find_path(HIPSPARSELT_ROCSPARSE_INCLUDE rocsparse/rocsparse.h HINTS ${ROCM_PATH}/include)
if(HIPSPARSELT_ROCSPARSE AND HIPSPARSELT_HIPSPARSE AND HIPSPARSELT_HIP_RUNTIME AND HIPSPARSELT_ROCSPARSE_INCLUDE)
  add_executable(hipsparselt-rocsparse-interop rocsparse_interop.cpp)
  # Unlike the rest of the tree, it takes its types from HIP.
  target_compile_options(hipsparselt-rocsparse-interop PRIVATE -UHIPSPARSELT_STANDALONE -D__HIP_PLATFORM_AMD__)
  target_include_directories(hipsparselt-rocsparse-interop SYSTEM PRIVATE ${HIPSPARSELT_ROCSPARSE_INCLUDE})
  target_link_libraries(hipsparselt-rocsparse-interop PRIVATE roc::hipsparselt ${HIPSPARSELT_ROCSPARSE}
                                                              ${HIPSPARSELT_HIPSPARSE} ${HIPSPARSELT_HIP_RUNTIME})
  add_test(NAME sample_rocsparse_interop COMMAND hipsparselt-rocsparse-interop)
  set_tests_properties(sample_rocsparse_interop PROPERTIES SKIP_RETURN_CODE 77)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  # Open MPI keeps to loopback, and starts in a container too: as root, and on a single core.
  set(on_two_ranks ${CMAKE_COMMAND} -E env OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
                   OMPI_MCA_oob_tcp_if_include=lo OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
                   OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
                   ASAN_OPTIONS=detect_leaks=0 ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
  set(on_two_ranks ${on_two_ranks} PARENT_SCOPE)
  hipsparselt_add_sample(hipsparselt-tensor-parallel-mlp tensor_parallel_mlp.cpp ${on_two_ranks})
  target_link_libraries(hipsparselt-tensor-parallel-mlp PRIVATE MPI::MPI_CXX)
  set_tests_properties(sample_tensor_parallel_mlp PROPERTIES ENVIRONMENT HIPSPARSELT_BACKEND=cpu TIMEOUT 120)
endif()

add_executable(hipsparselt-minimal minimal.c)
set_target_properties(hipsparselt-minimal PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(hipsparselt-minimal PRIVATE roc::hipsparselt)

add_executable(hipsparselt-saved-tuning saved_tuning.c)
target_link_libraries(hipsparselt-saved-tuning PRIVATE roc::hipsparselt)

install(TARGETS hipsparselt-minimal hipsparselt-saved-tuning)

if(NOT HIPSPARSELT_BUILD_TESTING)
  return()
endif()
add_test(NAME sample_minimal COMMAND hipsparselt-minimal)
add_test(NAME sample_saved_tuning COMMAND sh -c "rm -f tuning.txt && \"$0\" && \"$0\"" $<TARGET_FILE:hipsparselt-saved-tuning>)
set_tests_properties(sample_saved_tuning PROPERTIES ENVIRONMENT HIPSPARSELT_TUNING_FILE=tuning.txt
                                                    PASS_REGULAR_EXPRESSION "search found.*tuning file names")

set(python ${HIPSPARSELT_TOOLS_DIR}/python/bin/python)
add_test(NAME sample_real_layer
         COMMAND ${python} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_real_layer.py)
set_tests_properties(sample_real_layer PROPERTIES ENVIRONMENT HIPSPARSELT_LIBRARY=$<TARGET_FILE:hipsparselt>)
if(NOT EXISTS ${python} OR NOT HIPSPARSELT_BUILD_SHARED_LIBS OR HIPSPARSELT_SANITIZERS)
  set_tests_properties(sample_real_layer PROPERTIES DISABLED ON)
endif()
