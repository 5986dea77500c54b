// Encodes seeded pictures with libjpeg-turbo and compares the fast path's result at every scale. Run it with .ci/fuzz.
//
// usage: jpeg_generated COUNT SEED_FOLDER    Some of the files are saved in the folder, as seeds for the fuzzer.
#include <cmath>
#include <fstream>
#include <string>

#include "jpeg_compare.h"

using namespace pixfeed;
using namespace pixfeed::testing;

namespace {

enum Content { kWaves, kNoise, kSaturated, kFlat, kStripes, kHalfFlat, kContents };

enum Coding { kBaseline, kUsualScans, kDrawnScans };

struct Recipe {
  int height, width, channels, across, down, quality, restart_interval;
  Content content;
  bool optimised;
  int with_luma_codes;  // how many chroma components, counting from Cr
  int quantizer_gain;   // above 1, the file's quantizers are larger than the encoder's, so that values overflow
  Coding coding;
};

Recipe draw_recipe(int number, std::mt19937& random) {
  constexpr int kEverySize = 34;  // past two MCUs of 4:2:0
  constexpr int kSamplings[4][3] = {{1, 1, 1}, {3, 1, 1}, {3, 2, 1}, {3, 2, 2}};
  const int* const sampling = kSamplings[number % 4];
  const int size = number / 4, longest = size % 16 == 0 ? 700 : 150;
  const bool small = size % 2 == 1 && size / 2 < kEverySize * kEverySize;
  const int intervals[] = {0, 0, 0, 1, between(random, 2, 9), between(random, 10, 400)};
  return {small ? size / 2 / kEverySize + 1 : between(random, 1, longest),
          small ? size / 2 % kEverySize + 1 : between(random, 1, longest),
          sampling[0],
          sampling[1],
          sampling[2],
          random() % 8 ? between(random, 1, 100) : 100,
          intervals[random() % 6],
          Content(random() % kContents),
          random() % 2 == 0,
          random() % 4 ? 0 : between(random, 1, 2),
          random() % 8 ? 1 : between(random, 2, 200),
          random() % 2   ? kBaseline
          : random() % 3 ? kDrawnScans
                         : kUsualScans};
}

Buffer paint(const Recipe& recipe, std::mt19937& random) {
  const int flat[3] = {between(random, 0, 255), between(random, 0, 1) * 255, between(random, 0, 255)};
  const int period = between(random, 1, 16);
  const auto sample = [&](int y, int x, int c) {
    switch (recipe.content) {
      case kWaves: return int(120 + 110 * std::sin((x + c * y) * 0.03 * period + y * 0.1)) + between(random, 0, period);
      case kNoise: return between(random, 0, 255);
      case kSaturated: return between(random, 0, 1) * 255;
      case kStripes: return (x / period + y / 8 + c) % 2 * 255;
      case kHalfFlat: return y / (8 * period) % 2 ? flat[c] : between(random, 0, 255);
      default: return flat[c];
    }
  };
  Buffer pixels;
  for (int y = 0; y < recipe.height; ++y)
    for (int x = 0; x < recipe.width; ++x)
      for (int c = 0; c < recipe.channels; ++c) pixels.push_back(uint8_t(sample(y, x, c)));
  return pixels;
}

// Any legal script: each scan takes a band whose coefficients have come equally far, and gives their next bits.
std::vector<jpeg_scan_info> draw_scans(int channels, std::mt19937& random) {
  std::vector<std::vector<int>> lowest_bits(channels, std::vector<int>(64, -1));
  const std::vector<int> complete(64, 0);
  std::vector<jpeg_scan_info> scans;
  while (std::count(lowest_bits.begin(), lowest_bits.end(), complete) < channels) {
    const int c = between(random, 0, channels - 1);
    std::vector<int>& bits = lowest_bits[c];
    int first = bits[0] < 0 || random() % 8 == 0 ? 0 : between(random, 1, 63), last = first;
    const int before = bits[first], cut = scans.size() < 20 && random() % 2 ? between(random, 1, 63) : 0;
    if (before == 0) continue;
    while (first > 1 && bits[first - 1] == before && first - 1 != cut) --first;
    while (first > 0 && last < 63 && bits[last + 1] == before && last != cut) ++last;
    const int shift = before > 0 ? before - 1 : between(random, 0, random() % 16 ? 2 : 10);
    jpeg_scan_info scan{1, {c}, first, last, std::max(before, 0), shift};
    for (int other = c + 1; first == 0 && other < channels; ++other)
      if (lowest_bits[other][0] == before && random() % 4) scan.component_index[scan.comps_in_scan++] = other;
    for (int i = 0; i < scan.comps_in_scan; ++i) std::fill_n(lowest_bits[scan.component_index[i]].begin() + first, last + 1 - first, shift);
    scans.push_back(scan);
  }
  return scans;
}

Buffer encode(const Recipe& recipe, Buffer pixels, std::mt19937& random) {
  jpeg_compress_struct encoder;
  jpeg_error_mgr errors;
  encoder.err = jpeg_std_error(&errors);
  jpeg_create_compress(&encoder);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&encoder, &bytes, &size);
  encoder.image_height = recipe.height;
  encoder.image_width = recipe.width;
  encoder.input_components = recipe.channels;
  encoder.in_color_space = recipe.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, recipe.quality, TRUE);
  encoder.comp_info[0].h_samp_factor = recipe.across;
  encoder.comp_info[0].v_samp_factor = recipe.down;
  for (int c = 3 - recipe.with_luma_codes; c < recipe.channels; ++c) encoder.comp_info[c].dc_tbl_no = encoder.comp_info[c].ac_tbl_no = 0;
  encoder.optimize_coding = recipe.optimised;
  encoder.restart_interval = recipe.restart_interval;
  const std::vector<jpeg_scan_info> scans = draw_scans(recipe.channels, random);
  if (recipe.coding == kUsualScans) jpeg_simple_progression(&encoder);
  if (recipe.coding == kDrawnScans) encoder.scan_info = scans.data(), encoder.num_scans = int(scans.size());
  if (recipe.coding != kBaseline && recipe.restart_interval == 2) encoder.restart_in_rows = 1;  // differs by scan
  jpeg_start_compress(&encoder, TRUE);
  // One big-endian directory, whose one entry is orientation 6.
  const char exif[] = "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0";
  if (recipe.quality % 4 == 0) jpeg_write_marker(&encoder, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif), sizeof exif);
  for (int y = 0; y < recipe.height; ++y) {
    JSAMPROW row = pixels.data() + size_t(y) * recipe.width * recipe.channels;
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  Buffer file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

void raise_luma_quantizers(Buffer& file, int gain) {
  const auto header = jpeg::parse_header({file.data(), file.size()});
  uint8_t* const quantizers = file.data() + (header->components[0].quantizers - file.data());
  for (int i = 0; i < 64; ++i) quantizers[i] = uint8_t(std::min(quantizers[i] * gain, 255));
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 3, "usage: jpeg_generated COUNT SEED_FOLDER");
  const int count = std::stoi(argv[1]);
  int extreme = 0, handed_over = 0;
  for (int number = 0; number < count; ++number) {
    std::mt19937 random(number);
    const Recipe recipe = draw_recipe(number, random);
    Buffer file = encode(recipe, paint(recipe, random), random);
    require(jpeg::parse_header({file.data(), file.size()}).has_value(), "a regular header is accepted");
    raise_luma_quantizers(file, recipe.quantizer_gain);
    for (int reduce : {1, 2, 4, 8}) {
      const bool accepted = compare({file.data(), file.size()}, reduce, random);
      require(accepted || recipe.quantizer_gain > 1, "a regular file is accepted");
      extreme += recipe.quantizer_gain > 1;
      handed_over += !accepted;
    }
    const size_t cut = between(random, 0, int(file.size()) - 1);
    require(!compare({file.data(), cut}, 1, random), "a file cut short is declined");
    if (number < 1200 && number % 3 == 0 && file.size() < (number % 45 == 0 ? 150'000 : 6'000))
      std::ofstream(argv[2] + ("/" + std::to_string(number) + ".jpg"), std::ios::binary)
          .write(reinterpret_cast<const char*>(file.data()), file.size());
  }
  std::printf("%d files agree at four scales; of %d decodes with raised quantizers, %d were handed over\n", count, extreme, handed_over);
}
