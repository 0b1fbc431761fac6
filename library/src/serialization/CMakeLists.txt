target_sources(hipsparselt PRIVATE container.cpp crc32c.cpp fp8_conversion.cpp serialize.cpp transfer.cpp transpose.cpp)
# These loops reach memory speed only if they are vectorised, which GCC does not do at -O2.
set_source_files_properties(container.cpp fp8_conversion.cpp transpose.cpp TARGET_DIRECTORY hipsparselt
                            PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
