target_sources(hipsparselt PRIVATE backend.cpp cusparselt_format.cpp interchange.cpp multiply.cpp processor.cpp thread_settings.cpp threads.cpp
                                   weights.cpp)
set(has_threads 0)
if(HIPSPARSELT_ENABLE_OPENMP)
  find_path(HIPSPARSELT_EIGEN_INCLUDE_DIR unsupported/Eigen/CXX11/ThreadPool PATH_SUFFIXES eigen3
            DOC "The directory of Eigen's headers")
  if(HIPSPARSELT_EIGEN_INCLUDE_DIR)
    set(has_threads 1)
    target_sources(hipsparselt PRIVATE thread_team.cpp)
    target_include_directories(hipsparselt SYSTEM PRIVATE ${HIPSPARSELT_EIGEN_INCLUDE_DIR})
    # In a static link, the program's own release of Eigen must not replace our inline functions.
    set_source_files_properties(thread_team.cpp TARGET_DIRECTORY hipsparselt
                                PROPERTIES COMPILE_DEFINITIONS "Eigen=hipsparselt_eigen;EIGEN_MPL2_ONLY")
  else()
    message(WARNING "hipSPARSELt's CPU backend will use one thread, because Eigen's headers were not found. Install "
                    "libeigen3-dev (./install.sh -d does), or set HIPSPARSELT_EIGEN_INCLUDE_DIR. "
                    "-DHIPSPARSELT_ENABLE_OPENMP=OFF silences this warning.")
  endif()
endif()
set_source_files_properties(threads.cpp TARGET_DIRECTORY hipsparselt
                            PROPERTIES COMPILE_DEFINITIONS HSL_HAS_THREADS=${has_threads})

# From the narrowest to the widest. processor.cpp asks the processor for what the flags allow.
set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags ${avx2_flags} -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vnni -mavx512bf16
                 -mprefer-vector-width=512)

foreach(set IN LISTS instruction_sets)
  set(kernels hipsparselt-cpu-${set})
  add_library(${kernels} OBJECT kernels/routines.cpp kernels/weight_routines.cpp)
  set_target_properties(${kernels} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${kernels} PRIVATE ${PROJECT_SOURCE_DIR}/library/src)
  target_compile_definitions(${kernels} PRIVATE HSL_CPU_ISA=${set})
  # Optimised in every build: an inline function left out of line could be chosen by the linker for all its callers,
  # wide instructions and all. Loops with a floating-point comparison vectorise only if that cannot trap.
  target_compile_options(${kernels} PRIVATE -O3 -fno-trapping-math -ffp-contract=fast ${${set}_flags})
  target_sources(hipsparselt PRIVATE $<TARGET_OBJECTS:${kernels}>)
endforeach()

if(HIPSPARSELT_ENABLE_CLIENT AND HIPSPARSELT_BUILD_TESTING)
  file(READ /proc/cpuinfo processor)
  set(portable_feature processor)
  set(avx2_feature avx2)
  set(avx512_feature avx512vbmi)
  foreach(set IN LISTS instruction_sets)
    if(processor MATCHES ${${set}_feature})
      add_test(NAME cpu_${set} COMMAND hipsparselt-test --gtest_brief=1 --gtest_filter=quick_*:pre_checkin_cpu*:pre_checkin_kernel*)
      set_tests_properties(cpu_${set} PROPERTIES ENVIRONMENT "HIPSPARSELT_BACKEND=cpu;HIPSPARSELT_CPU_ISA=${set}")
    endif()
    add_test(NAME cpu_${set}_symbols
             COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DSET=${set} "-DOBJECTS=$<TARGET_OBJECTS:hipsparselt-cpu-${set}>"
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckSymbols.cmake)
  endforeach()
endif()
