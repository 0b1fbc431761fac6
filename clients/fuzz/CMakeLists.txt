# The fuzzers need clang, with fuzzer-no-link among HIPSPARSELT_SANITIZERS. Other builds only list them, for the linter.
set(HIPSPARSELT_FUZZ_SECONDS 5 CACHE STRING "How long CTest runs each fuzzer")
add_custom_target(fuzzers)

# The corpus grows in the build folder. Folders of seeds may follow the source.
function(hipsparselt_add_fuzzer name source)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz-${name} PRIVATE hipsparselt-clients-common -fsanitize=fuzzer)
  if(HIPSPARSELT_SANITIZERS MATCHES fuzzer-no-link)
    set_target_properties(fuzz-${name} PROPERTIES EXCLUDE_FROM_ALL OFF)
    add_dependencies(fuzzers fuzz-${name})
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_test(NAME fuzz_${name} COMMAND fuzz-${name} -seed=1 -max_total_time=${HIPSPARSELT_FUZZ_SECONDS} -timeout=60
                                       -print_final_stats=1 ${name} ${ARGN})
  endif()
endfunction()

hipsparselt_add_fuzzer(tuning_file tuning_file.cpp ${PROJECT_SOURCE_DIR}/clients/checks/golden)
target_include_directories(fuzz-tuning_file PRIVATE ${PROJECT_SOURCE_DIR}/library/src)
target_sources(fuzz-tuning_file PRIVATE ${PROJECT_SOURCE_DIR}/library/src/tuning/file_format.cpp)

hipsparselt_add_fuzzer(import import.cpp)
hipsparselt_add_fuzzer(deserialize deserialize.cpp)
hipsparselt_add_fuzzer(csr entries.cpp)
hipsparselt_add_fuzzer(coo entries.cpp)
target_compile_definitions(fuzz-csr PRIVATE AS_CSR=true)
target_compile_definitions(fuzz-coo PRIVATE AS_CSR=false)
