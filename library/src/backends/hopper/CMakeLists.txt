target_sources(hipsparselt PRIVATE backend.cpp)

if(HIPSPARSELT_ENABLE_CUDA)
  find_program(HIPSPARSELT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
set(nvcc_version 0)
if(HIPSPARSELT_ENABLE_CUDA AND HIPSPARSELT_NVCC)
  execute_process(COMMAND ${HIPSPARSELT_NVCC} --version OUTPUT_VARIABLE nvcc_version)
  string(REGEX REPLACE ".*release ([0-9.]+).*" "\\1" nvcc_version "${nvcc_version}")
endif()
if(nvcc_version VERSION_LESS 12.4)
  message(STATUS "Hopper kernels are left out: they need HIPSPARSELT_ENABLE_CUDA and nvcc 12.4 or later")
  target_sources(hipsparselt PRIVATE no_kernels.cpp)
  return()
endif()
message(STATUS "Hopper kernels are built with ${HIPSPARSELT_NVCC}")

file(REAL_PATH ${HIPSPARSELT_NVCC} toolkit)
cmake_path(SET toolkit NORMALIZE ${toolkit}/../..)
target_include_directories(hipsparselt SYSTEM PRIVATE ${toolkit}/include)
target_sources(hipsparselt PRIVATE binding.cpp device.cpp driver.cpp driver_device.cpp hardware.cpp kernel_loader.cpp
                                   launch.cpp model.cpp modules.cpp routing.cpp scheduler.cpp tensor_map.cpp timer.cpp
                                   variants.cpp)
set_target_properties(hipsparselt PROPERTIES CUDA_TOOLKIT ${toolkit})

include(Embed)
include(Wgmma.cmake)
hipsparselt_write_wgmma_widths(${CMAKE_CURRENT_BINARY_DIR}/wgmma_widths.inc)
set(device_flags -std=c++20 -I${PROJECT_SOURCE_DIR}/library/src -I${CMAKE_CURRENT_BINARY_DIR})

# Kernels repeat themselves a good deal, so the driver's own compression shrinks a module many times over.
function(add_module name source)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${HIPSPARSELT_NVCC} -fatbin -gencode=arch=compute_90a,code=sm_90a -Xfatbin=-compress-all ${device_flags}
            ${ARGN} -MD -MF ${image}.d ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${source} -o ${image}
    DEPENDS kernels/${source}
    DEPFILE ${image}.d
    COMMENT "Compiling Hopper kernels: ${name}"
    VERBATIM)
  hipsparselt_embed(hopper_${name} ${image})
endfunction()

add_module(utilities utilities.cu)
add_module(gather gather.cu)
foreach(type bf16 e4m3 i8)
  add_module(${type} products.cu -DHSL_INPUT=${type} -DHSL_TRANSPOSING=0 -DHSL_PROMOTES=0)
endforeach()
add_module(bf16_transposing products.cu -DHSL_INPUT=bf16 -DHSL_TRANSPOSING=1 -DHSL_PROMOTES=0)
add_module(e4m3_promoting products.cu -DHSL_INPUT=e4m3 -DHSL_TRANSPOSING=0 -DHSL_PROMOTES=1)

foreach(source gather.cu products.cu utilities.cu)
  hipsparselt_lint_device_source(kernels/${source} -x cuda --cuda-device-only --cuda-gpu-arch=sm_90a -nocudalib
                                 --cuda-path=${toolkit} -Wno-unknown-cuda-version ${device_flags} -DHSL_INPUT=e4m3
                                 -DHSL_TRANSPOSING=0 -DHSL_PROMOTES=1)
endforeach()
