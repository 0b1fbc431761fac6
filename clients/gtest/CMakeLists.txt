find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_executable(hipsparselt-test attributes_test.cpp concurrency_test.cpp cpu_test.cpp harness.cpp kernels_test.cpp large_test.cpp
                                lifetimes_test.cpp logging_test.cpp main.cpp
                                matmul_test.cpp scales_test.cpp selection_test.cpp special_values_test.cpp 
                                types_test.cpp validation_test.cpp weights_test.cpp)
target_sources(hipsparselt-test PRIVATE call_sequences_test.cpp far_test.cpp limits_test.cpp property.cpp random_problem.cpp
                                        random_products_test.cpp random_weights_test.cpp threads_test.cpp)
target_sources(hipsparselt-test PRIVATE weights_cases.cpp weights_entries_test.cpp weights_interchange_test.cpp)
target_sources(hipsparselt-test PRIVATE empty_test.cpp interleaved_test.cpp overlap_test.cpp)
target_sources(hipsparselt-test PRIVATE accuracy_test.cpp cusparselt_format_test.cpp log_capture.cpp)
target_sources(hipsparselt-test PRIVATE cusparselt_test.cpp pass_through.cpp)
target_sources(hipsparselt-test PRIVATE serialize_test.cpp)
target_sources(hipsparselt-test PRIVATE cpp_owners_test.cpp last_error_test.cpp token_count_test.cpp)
target_link_libraries(hipsparselt-test PRIVATE hipsparselt-clients-common GTest::gtest rapidcheck)
# The time goes into the common code, and GoogleTest's macros are slow to optimise.
target_compile_options(hipsparselt-test PRIVATE -O0)
set_target_properties(hipsparselt-test PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

foreach(category smoke quick pre_checkin HMM)
  add_test(NAME ${category} COMMAND hipsparselt-test --gtest_brief=1 --gtest_filter=${category}_*)
endforeach()
# Only `ctest -C nightly` runs this one.
add_test(NAME nightly CONFIGURATIONS nightly COMMAND hipsparselt-test --gtest_brief=1 --gtest_filter=nightly_*:quick_property.*)
set_tests_properties(nightly PROPERTIES ENVIRONMENT "RC_PARAMS=seed=2 max_success=100000" TIMEOUT 7200)
