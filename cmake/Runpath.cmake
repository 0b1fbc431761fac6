# CMake pads the build-tree RUNPATH of an installed target with ':' so that it can rewrite it later, and the loader reads
# an empty entry as the current directory. These targets are linked without padding, and rewritten by our own rule.

# The target has an INSTALL_RPATH, and its file is built in output_directory.
function(hipsparselt_anchor_runpath target output_directory)
  get_property(install_runpath TARGET ${target} PROPERTY INSTALL_RPATH)
  file(RELATIVE_PATH library_directory ${output_directory} ${PROJECT_BINARY_DIR}/library)
  # The installed entries are included so that the rewritten string fits.
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH $ORIGIN/${library_directory} ${install_runpath})
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  list(JOIN install_runpath : install_runpath)
  install(CODE "
    foreach(path IN LISTS CMAKE_INSTALL_MANIFEST_FILES)
      get_filename_component(name \"\${path}\" NAME)
      if(name STREQUAL [[$<TARGET_FILE_NAME:${target}>]])
        file(RPATH_SET FILE \"\$ENV{DESTDIR}\${path}\" NEW_RPATH [[${install_runpath}]])
      endif()
    endforeach()" ALL_COMPONENTS)
endfunction()

# Does so for the programs under source_directory that are built in the staging directory, as all installed ones are.
function(hipsparselt_anchor_program_runpaths source_directory)
  get_directory_property(targets DIRECTORY ${source_directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(output_directory ${target} RUNTIME_OUTPUT_DIRECTORY)
    if(type STREQUAL EXECUTABLE AND output_directory MATCHES "/staging$")
      hipsparselt_anchor_runpath(${target} ${output_directory})
    endif()
  endforeach()
  get_directory_property(subdirectories DIRECTORY ${source_directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    hipsparselt_anchor_program_runpaths(${subdirectory})
  endforeach()
endfunction()
