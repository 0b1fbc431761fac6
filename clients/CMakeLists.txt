set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/staging)

if(HIPSPARSELT_ENABLE_SAMPLES)
  add_subdirectory(samples)
endif()
if(HIPSPARSELT_BUILD_TESTING)
  add_subdirectory(checks)
endif()
