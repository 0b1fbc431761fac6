# What lets other builds find an installed copy, and the packages. docs/installing.md describes both.
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hipsparselt)
configure_package_config_file(cmake/hipsparselt-config.cmake.in hipsparselt-config.cmake
                              INSTALL_DESTINATION ${config_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(hipsparselt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT hipsparselt-targets NAMESPACE roc:: DESTINATION ${config_dir} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/hipsparselt-config.cmake ${PROJECT_BINARY_DIR}/hipsparselt-config-version.cmake
        DESTINATION ${config_dir} COMPONENT development)

# Paths start from the file's own folder, so that the tree can be moved.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(HIPSPARSELT_BUILD_SHARED_LIBS)
  set(link_flags [[-Wl,-rpath,${libdir}]])
else()
  set(link_flags "-pthread -lstdc++ -lm -ldl -Wl,-z,nodelete")
endif()
file(GENERATE OUTPUT hipsparselt.pc CONTENT "\
libdir=\${pcfiledir}/..
includedir=\${libdir}/${include_from_lib}

Name: hipsparselt
Description: ${PROJECT_DESCRIPTION}
Version: ${PROJECT_VERSION}
Cflags: -I\${includedir}
Libs: -L\${libdir} -lhipsparselt ${link_flags}
")
install(FILES ${PROJECT_BINARY_DIR}/hipsparselt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# Neither the name nor the prefix is AMD's, so both libraries can be installed at once.
set(CPACK_PACKAGE_NAME hipsparselt-reimplemented)
set(CPACK_PACKAGE_CONTACT "The ${CPACK_PACKAGE_NAME} project" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION "An independent implementation of the hipSPARSELt interface, for GPUs and CPUs.")
set(CPACK_PACKAGE_FILE_NAME ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackagePrefix.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
# Whatever the builder's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)

set(CPACK_COMPONENTS_ALL runtime development)
set(CPACK_COMPONENT_DEVELOPMENT_DESCRIPTION "This package holds the headers, and the files for CMake and pkg-config.")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME ${CPACK_PACKAGE_NAME})
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME ${CPACK_PACKAGE_NAME}-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "${CPACK_PACKAGE_NAME} (= ${PROJECT_VERSION})")
include(CPack)
