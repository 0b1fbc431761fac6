target_sources(hipsparselt PRIVATE choice.cpp file_format.cpp numbering.cpp saved.cpp search.cpp
                                   shared_file.cpp stopwatch.cpp table.cpp token_range.cpp)
