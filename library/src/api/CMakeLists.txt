target_sources(hipsparselt PRIVATE data_type.cpp entry.cpp handle.cpp introspection.cpp log.cpp matmul.cpp
                                   matmul_attributes.cpp matmul_descriptor.cpp matmul_overlap.cpp matrix.cpp
                                   plan.cpp scale_attributes.cpp selection.cpp weights.cpp)
target_sources(hipsparselt PRIVATE weights_entries.cpp weights_interchange.cpp weights_job.cpp)
set_source_files_properties(handle.cpp TARGET_DIRECTORY hipsparselt
                            PROPERTIES COMPILE_DEFINITIONS HIPSPARSELT_REVISION="${HIPSPARSELT_REVISION}")
target_sources(hipsparselt PRIVATE marker.cpp matmul_arguments.cpp tuning_file.cpp)
set_source_files_properties(marker.cpp TARGET_DIRECTORY hipsparselt
                            PROPERTIES COMPILE_DEFINITIONS HSL_HAS_MARKERS=$<BOOL:${HIPSPARSELT_ENABLE_MARKER}>)

# Hidden visibility alone would still export the standard library's templates.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(hipsparselt PRIVATE LINKER:--version-script=${exports})
set_property(TARGET hipsparselt APPEND PROPERTY LINK_DEPENDS ${exports})
