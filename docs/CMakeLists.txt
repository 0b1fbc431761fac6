find_program(HIPSPARSELT_SPHINX sphinx-build HINTS ${HIPSPARSELT_TOOLS_DIR}/python/bin REQUIRED)
# Read afresh each time, since Sphinx repeats no warning about a page that it has cached.
add_custom_target(
  doc ALL
  COMMAND ${HIPSPARSELT_SPHINX} -W --keep-going -E -q -d doctrees ${CMAKE_CURRENT_SOURCE_DIR} html
  COMMENT "Building the manual in ${CMAKE_CURRENT_BINARY_DIR}/html"
  VERBATIM)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/html TYPE DOC COMPONENT development)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME manual_samples COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_samples.py)
