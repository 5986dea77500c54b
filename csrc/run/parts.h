// Executes a plan whose source is made of parts.
#pragma once

#include <functional>

#include "plan/parts.h"

namespace pixfeed::run {

// Executes a plan on one of the sample's pictures.
using RunOnPicture = std::function<void(const plan::Plan& plan, size_t picture, const View& canvas)>;

void execute_parts(const plan::Plan& plan, const std::vector<plan::Part>& parts, const RunOnPicture& run_on_picture, const View& canvas);

}  // namespace pixfeed::run
