// How our objects live in the caller's structs: a mark that says what they hold, then the object's bytes.
// Programs built for older releases do not align the structs, so objects are copied in and out.
//
// An object type has `kMark`, which is never a plausible address, and `kName`. It owns nothing, because callers copy
// and abandon the structs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "api/entry.hpp"
#include "core/error.hpp"

namespace hipsparselt::api {

inline constexpr size_t kOpaqueBytes = 512;
using Mark = uint64_t;

template <class Value>
Value read_unaligned(const void* bytes) {
  static_assert(std::is_trivially_copyable_v<Value>);
  struct Raw {
    std::byte bytes[sizeof(Value)];
  } raw;
  std::memcpy(&raw, bytes, sizeof raw);
  return bit_cast<Value>(raw);
}

template <class Object>
bool holds(const void* opaque) {
  return opaque != nullptr && read_unaligned<Mark>(opaque) == Object::kMark;
}

template <class Object>
void require_live(const void* opaque, const char* name = Object::kName) {
  require_pointer(opaque, name);
  if (!holds<Object>(opaque)) fail(Status::invalid_value, name, " was never initialised, or has been destroyed");
}

template <class Object>
Object load(const void* opaque, const char* name = Object::kName) {
  require_live<Object>(opaque, name);
  return read_unaligned<Object>(static_cast<const std::byte*>(opaque) + sizeof(Mark));
}

template <class Object>
void store(void* opaque, const Object& object) {
  static_assert(sizeof(Mark) + sizeof(Object) <= kOpaqueBytes);
  std::memcpy(opaque, &Object::kMark, sizeof(Mark));
  std::memcpy(static_cast<std::byte*>(opaque) + sizeof(Mark), &object, sizeof object);
}

// The destroy calls take a const pointer, and must still leave the object dead.
template <class Object>
void destroy(const void* opaque) {
  require_live<Object>(opaque);
  std::memset(const_cast<void*>(opaque), 0, sizeof(Mark));
}

}  // namespace hipsparselt::api
