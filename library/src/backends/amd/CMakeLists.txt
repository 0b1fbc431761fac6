include(Embed)

# The host code is always built, so that a machine with an AMD GPU never falls to the CPU backend unawares.
target_sources(hipsparselt PRIVATE arguments.cpp backend.cpp hip.cpp model.cpp)

set(embedded "")
foreach(arch IN LISTS HIPSPARSELT_AMD_TARGETS)
  set(code_object ${CMAKE_CURRENT_BINARY_DIR}/${arch}.co)
  hipsparselt_compile_hip(${code_object} kernels/kernels.hip ${arch})
  hipsparselt_embed(hipsparselt_${arch} ${code_object})
  string(APPEND embedded " HSL_TARGET(${arch})")
endforeach()
set_source_files_properties(backend.cpp TARGET_DIRECTORY hipsparselt
                            PROPERTIES COMPILE_DEFINITIONS "HSL_AMD_TARGETS=${embedded}")
