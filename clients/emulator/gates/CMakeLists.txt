execute_process(COMMAND ${HIPSPARSELT_HIP_COMPILER} -dumpversion OUTPUT_VARIABLE release OUTPUT_STRIP_TRAILING_WHITESPACE)
if(release VERSION_LESS 22)
  message(STATUS "The AMD code-object checks are left out: they are set for clang 22, and this is ${release}")
  return()
endif()

# The disassembler must know the chips, so it is the one beside the compiler.
file(REAL_PATH ${HIPSPARSELT_HIP_COMPILER} compiler)
cmake_path(GET compiler PARENT_PATH tools)
find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND OR NOT EXISTS ${tools}/llvm-objdump OR NOT EXISTS ${tools}/llvm-readelf)
  message(STATUS "The AMD code-object checks are left out: they need Python 3.10, and llvm-objdump and llvm-readelf in ${tools}")
  return()
endif()

add_executable(amd-gates-driver driver.cpp)
target_link_libraries(amd-gates-driver PRIVATE hipsparselt-clients-common)
target_compile_options(amd-gates-driver PRIVATE -O0)
set_target_properties(amd-gates-driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(arch IN LISTS HIPSPARSELT_AMD_TARGETS)
  add_test(NAME ${arch}_gates
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/gates.py ${arch} --code-object
                   ${code_objects}/${arch}.co --sources ${kernel_sources} --objdump ${tools}/llvm-objdump --readelf
                   ${tools}/llvm-readelf --emulator $<TARGET_FILE_DIR:emulator> --driver $<TARGET_FILE:amd-gates-driver>)
endforeach()
