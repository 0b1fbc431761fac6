# Its soname is its own: under NVIDIA's, the real library would never load, and calls could not go on to it.
add_library(cusparseLt-preload SHARED format_check.cpp own_library.cpp preload.cpp routing.cpp translated.cpp)
target_include_directories(cusparseLt-preload PRIVATE .. ${PROJECT_SOURCE_DIR}/library/include)
# Every child process of a preloaded shell loads it, so it opens libhipsparselt.so only at the first call.
target_link_libraries(cusparseLt-preload PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(cusparseLt-preload hipsparselt)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(cusparseLt-preload PRIVATE LINKER:--version-script=${exports})
set_target_properties(cusparseLt-preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/library/compat
                                                    INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})
install(TARGETS cusparseLt-preload)
