// Between hipDataType's numbers and our types.
#pragma once

#include <optional>

#include "core/backend.hpp"
#include "core/types.hpp"
#include "hipsparselt/hipsparselt.h"

namespace hipsparselt::api {

std::optional<Type> find_type(int number);
// Throws not_supported for a number that names none of our types.
Type type_numbered(int number);
hipDataType number_of(Type type);

// A device has one flavour of FP8, or both, or neither.
bool has_type(const DeviceInfo& device, Type type);
bool is_input_type(Type type);
// Whether C, D, a bias or a gate may be of the type in a product of `input`.
bool is_side_type(Type type, Type input);

}  // namespace hipsparselt::api
