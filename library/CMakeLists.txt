if(HIPSPARSELT_BUILD_SHARED_LIBS)
  add_library(hipsparselt SHARED)
else()
  add_library(hipsparselt STATIC)
endif()
add_library(roc::hipsparselt ALIAS hipsparselt)
set_target_properties(hipsparselt PROPERTIES VERSION 0.2 SOVERSION 0 CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON)
target_include_directories(hipsparselt PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(hipsparselt PRIVATE ${CMAKE_DL_LIBS} -pthread)
# Worker threads and GPU modules outlive every handle, so dlclose must not unmap the code. A static library passes the
# flag on to the plug-in that contains it.
target_link_options(hipsparselt PRIVATE LINKER:-z,nodelete)
if(NOT HIPSPARSELT_BUILD_SHARED_LIBS)
  target_link_options(hipsparselt INTERFACE LINKER:-z,nodelete)
endif()

execute_process(COMMAND git --git-dir=${PROJECT_SOURCE_DIR}/.git rev-parse --short=12 HEAD
                OUTPUT_VARIABLE HIPSPARSELT_REVISION OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(HIPSPARSELT_REVISION STREQUAL "")
  set(HIPSPARSELT_REVISION unknown)
endif()

add_subdirectory(src/api)
add_subdirectory(src/serialization)
add_subdirectory(src/tuning)
add_subdirectory(src/backends)
if(HIPSPARSELT_BUILD_SHARED_LIBS)
  add_subdirectory(src/compat)
  hipsparselt_anchor_runpath(cusparseLt-preload ${CMAKE_CURRENT_BINARY_DIR}/compat)
endif()
# Under LD_PRELOAD the system's libstdc++ would load first, and hide a newer one that the program ships. The version
# scripts keep the static copy private. A sanitizer's runtime must intercept the shared one.
if(HIPSPARSELT_BUILD_SHARED_LIBS AND NOT HIPSPARSELT_SANITIZERS)
  foreach(target hipsparselt cusparseLt-preload)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
  endforeach()
endif()

set(version_header hipsparselt-version.h)
file(READ include/hipsparselt/${version_header} text)
string(REPLACE "Tweak unknown" "Tweak ${HIPSPARSELT_REVISION}" text "${text}")
file(GENERATE OUTPUT ${version_header} CONTENT "${text}")

install(TARGETS hipsparselt EXPORT hipsparselt-targets
        LIBRARY NAMELINK_COMPONENT development
        ARCHIVE COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/hipsparselt TYPE INCLUDE COMPONENT development PATTERN ${version_header} EXCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${version_header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hipsparselt
        COMPONENT development)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE.md TYPE DOC)
