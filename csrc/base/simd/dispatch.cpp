#include "base/simd/dispatch.h"

#include <atomic>
#include <cstdint>
#include <stdexcept>

#if defined(PIXFEED_X86) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(PIXFEED_X86)
#include <cpuid.h>
#endif

namespace pixfeed::simd {
namespace {

constexpr const char* kNames[] = {"scalar", "avx2", "avx512", "neon"};

#if defined(PIXFEED_X86)
struct CpuId {
  uint32_t eax, ebx, ecx, edx;
};

CpuId cpu_id(uint32_t leaf) {
#if defined(_MSC_VER)
  int r[4];
  __cpuidex(r, static_cast<int>(leaf), 0);
  return {uint32_t(r[0]), uint32_t(r[1]), uint32_t(r[2]), uint32_t(r[3])};
#else
  CpuId r{};
  __cpuid_count(leaf, 0, r.eax, r.ebx, r.ecx, r.edx);
  return r;
#endif
}

// The registers that the operating system saves; without that, wide instructions fault.
uint32_t saved_registers() {
#if defined(_MSC_VER)
  return static_cast<uint32_t>(_xgetbv(0));
#else
  uint32_t low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

constexpr uint32_t kAvx512FDqBwVl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;

bool has_all(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

bool cpu_runs(Isa isa) {
  constexpr uint32_t kXsaveAvx = 1u << 27 | 1u << 28, kLzcnt = 1u << 5;
  constexpr uint32_t kBmiAvx2Bmi2 = 1u << 3 | 1u << 5 | 1u << 8;
  constexpr uint32_t kVbmiVbmi2Vnni = 1u << 1 | 1u << 6 | 1u << 11;  // these came with Ice Lake and Zen 4
  if (isa == Isa::scalar) return true;
  if (isa == Isa::neon || cpu_id(0).eax < 7 || !has_all(cpu_id(1).ecx, kXsaveAvx)) return false;
  const uint32_t features = cpu_id(7).ebx, saved = saved_registers();
  if (!has_all(features, kBmiAvx2Bmi2) || !has_all(cpu_id(0x80000001).ecx, kLzcnt) || !has_all(saved, 0x6)) return false;
  return isa == Isa::avx2 || (has_all(features, kAvx512FDqBwVl) && has_all(cpu_id(7).ecx, kVbmiVbmi2Vnni) && has_all(saved, 0xe6));
}
#elif defined(PIXFEED_ARM)
bool cpu_runs(Isa isa) { return isa == Isa::scalar || isa == Isa::neon; }
#else
bool cpu_runs(Isa isa) { return isa == Isa::scalar; }
#endif

Isa default_isa() {
  for (Isa isa : {Isa::avx512, Isa::avx2, Isa::neon})
    if (cpu_runs(isa)) return isa;
  return Isa::scalar;
}

std::atomic<Isa> active{default_isa()};

}  // namespace

Isa active_isa() { return active.load(std::memory_order_relaxed); }

std::string active_isa_name() { return kNames[static_cast<int>(active_isa())]; }

std::vector<std::string> supported_isas() {
  std::vector<std::string> names;
  for (Isa isa : {Isa::scalar, Isa::avx2, Isa::avx512, Isa::neon})
    if (cpu_runs(isa)) names.emplace_back(kNames[static_cast<int>(isa)]);
  return names;
}

void force_isa(const std::string& name) {
  for (Isa isa : {Isa::scalar, Isa::avx2, Isa::avx512, Isa::neon})
    if (name == kNames[static_cast<int>(isa)] && cpu_runs(isa)) return active.store(isa);
#if defined(PIXFEED_X86)
  // Scripts may name AVX-512 on its first CPUs, which lack some of the instructions. AVX2 gives the same bytes.
  if (name == "avx512" && cpu_runs(Isa::avx2) && has_all(cpu_id(7).ebx, kAvx512FDqBwVl)) return active.store(Isa::avx2);
#endif
  std::string choices;
  for (const std::string& choice : supported_isas()) choices += (choices.empty() ? "" : ", ") + choice;
  throw std::invalid_argument("PIXFEED_SIMD must be one that this CPU runs (" + choices + "), got '" + name + "'");
}

}  // namespace pixfeed::simd
