// Plans whose source is made of several samples' pictures: a mosaic's canvas, or a blend.
//
// That source is never made whole. Once the plan is finished, each part is cropped to what the plan reads of it.
#pragma once

#include "plan/draws.h"
#include "plan/plan.h"
#include "plan/settings.h"

namespace pixfeed::plan {

struct Part {
  Plan plan;                     // its result is the whole source of the plan above
  size_t picture;                // which of the sample's is its own source, unless it has parts
  std::vector<Part> parts = {};  // painted in turn
  Window place = {};             // where it is painted
  double share = 1;              // below 1, it is blended with what is there
};

// Resizes one picture or four as the Mosaic step says, and puts each on its canvas.
void arrange_mosaic(const Settings& step, std::vector<Part>& tiles, Draws& draws);

// Gives the second a share of at most a half: the smaller side of a draw from Beta(alpha, alpha).
void blend(Part& first, Part& second, int64_t alpha, Draws& draws);

// Crops the parts to what this finished plan reads, leaves out those that it does not show, and finishes their plans.
void crop_parts(Plan& plan, std::vector<Part>& parts);

}  // namespace pixfeed::plan
