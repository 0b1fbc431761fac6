target_sources(hipsparselt PRIVATE gpu_device.cpp)
