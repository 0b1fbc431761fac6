# Device code is compiled by custom commands, which compile_commands.json leaves out. So it gets a list of its own,
# in device-lint/, of commands that make clang parse it.

# hipsparselt_lint_device_source(<source> <clang's flags>...)
function(hipsparselt_lint_device_source source)
  cmake_path(ABSOLUTE_PATH source)
  set(arguments clang++ ${ARGN} -idirafter${PROJECT_BINARY_DIR}/device-lint -c ${source})
  list(JOIN arguments [[", "]] arguments)
  set_property(GLOBAL APPEND PROPERTY HIPSPARSELT_DEVICE_COMMANDS
               "{\"directory\": \"${CMAKE_CURRENT_BINARY_DIR}\", \"file\": \"${source}\", \"arguments\": [\"${arguments}\"]}")
endfunction()

function(hipsparselt_write_device_commands)
  get_property(commands GLOBAL PROPERTY HIPSPARSELT_DEVICE_COMMANDS)
  list(JOIN commands ",\n" commands)
  file(WRITE ${PROJECT_BINARY_DIR}/device-lint/compile_commands.json "[\n${commands}\n]\n")
  # clang's CUDA mode includes this header of cuRAND's, which the nvcc that install.sh fetches comes without.
  file(TOUCH ${PROJECT_BINARY_DIR}/device-lint/curand_mtgp32_kernel.h)
endfunction()

cmake_language(DEFER CALL hipsparselt_write_device_commands)
