// The data and dataSize of the calls that set and get attributes.
#pragma once

#include <cstddef>
#include <cstring>

#include "api/opaque.hpp"
#include "core/error.hpp"

namespace hipsparselt::api {

class AttributeSource {
 public:
  AttributeSource(const void* data, size_t size) : data_(data), size_(size) { require_pointer(data, "data"); }

  template <class Value>
  [[nodiscard]] Value read() const {
    if (size_ != sizeof(Value)) fail(Status::invalid_value, "dataSize is ", size_, "; expected ", sizeof(Value));
    return read_unaligned<Value>(data_);
  }

  [[nodiscard]] int read_at_least(int least, const char* name) const {
    const int value = read<int>();
    if (value < least) fail(Status::invalid_value, name, " is ", value, "; expected at least ", least);
    return value;
  }

 private:
  const void* data_;
  size_t size_;
};

class AttributeSink {
 public:
  AttributeSink(void* data, size_t size) : data_(data), size_(size) { require_pointer(data, "data"); }

  template <class Value>
  void write(Value value) const {
    if (size_ < sizeof value) fail(Status::invalid_value, "dataSize is ", size_, "; expected at least ", sizeof value);
    std::memcpy(data_, &value, sizeof value);
  }

  void write(bool flag) const { write<int>(flag); }

 private:
  void* data_;
  size_t size_;
};

[[noreturn]] inline void fail_unknown(const char* what, int number) {
  fail(Status::not_supported, "the ", what, " is ", number, "; expected one of its constants in the public headers");
}

}  // namespace hipsparselt::api
