// The search, against made-up dispatch.
#include "harness/search/search.hpp"

#include <gmock/gmock.h>

#include "harness/case/token.hpp"

namespace wavecheck {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::UnorderedElementsAre;

struct Call {
  std::int64_t rows;
  std::int64_t n;
  DType dtype;
  std::int64_t offset;  ///< In bytes.
  Depth depth;
};

Footprint launching(const std::string& kernel, unsigned threads = 256, std::size_t shared = 0,
                    ReachedBlocks blocks = {}) {
  Footprint footprint;
  footprint.add({{{kernel, {threads}, shared}}, std::move(blocks)}, Pass::forward,
                Footprint::Ending::returned);
  return footprint;
}

class Seeking : public testing::Test {
 protected:
  void seek(const std::function<Footprint(const Call&)>& dispatch) {
    const Probe probe = [&](const Case& subject, Depth depth) {
      const TensorSpec& x = subject.tensors.front();
      return dispatch({x.shape[0], x.shape[1], x.dtype,
                       x.layout.offset * static_cast<std::int64_t>(size_of(x.dtype)), depth});
    };
    result = search_thresholds(signature, support, probe, options);
  }

  /// Each as "n 4999 5000 fp32".
  [[nodiscard]] std::set<std::string> found() const {
    std::set<std::string> all;
    for (const Threshold& t : result.thresholds)
      all.insert(t.along + " " + std::to_string(t.below) + " " + std::to_string(t.above) + " " +
                 t.dtype);
    return all;
  }

  /// The cases that it gives, each as "4999 fp32".
  [[nodiscard]] std::set<std::string> checked(const char* dim) const {
    std::set<std::string> all;
    for (const std::string& token : result.tokens) {
      const Case subject = admit(signature, decode_token(token).subject);
      all.insert(std::to_string(subject.integer(dim)) + " " +
                 std::string(name_of(subject.types.at("T"))));
    }
    return all;
  }

  Signature signature{.name = "op",
                      .summary = "",
                      .dims = {{.name = "rows", .grows = true}, {.name = "n", .grows = true}},
                      .types = {{"T", {DType::f32, DType::f16}}},
                      .tensors = {{"x", "T", {"rows", "n"}}},
                      .results = {{"y", "T", {"rows", "n"}}}};
  Support support;
  SearchOptions options{.seed = 1, .is_emulated = true};
  SearchResult result;
};

TEST_F(Seeking, SteadyDispatchCostsNoCase) {
  seek([](const Call&) { return launching("k"); });
  EXPECT_GT(result.probes, 100);
  EXPECT_EQ(result, SearchResult{.probes = result.probes});
}

TEST_F(Seeking, BothSidesOfAThresholdAreCasesInEachDtype) {
  for (const std::int64_t limit : {3000, 77777, 499999}) {
    seek([&](const Call& call) { return launching(call.rows <= limit ? "short" : "long"); });
    const std::string sides = "rows " + std::to_string(limit) + " " + std::to_string(limit + 1);
    const std::string below = std::to_string(limit);
    const std::string above = std::to_string(limit + 1);
    EXPECT_THAT(found(), UnorderedElementsAre(sides + " fp32", sides + " fp16"));
    EXPECT_THAT(checked("rows"),
                IsSupersetOf({below + " fp32", below + " fp16", above + " fp32", above + " fp16"}));
    EXPECT_EQ(result.thresholds.at(0).before, "short");
    EXPECT_EQ(result.thresholds.at(0).after, "long");
  }
}

TEST_F(Seeking, AThresholdInBytesLiesElsewhereInEachDtype) {
  seek(
      [](const Call& call) { return launching(call.n * size_of(call.dtype) < 48000 ? "a" : "b"); });
  EXPECT_THAT(found(), UnorderedElementsAre("n 11999 12000 fp32", "n 23999 24000 fp16"));
}

TEST_F(Seeking, AWindowOfOneDtypeHasTwoEdgesOnAGpuToo) {
  options.is_emulated = false;
  for (options.seed = 1; options.seed <= 3; ++options.seed) {
    seek([](const Call& call) {
      EXPECT_EQ(call.depth, Depth::whole);
      const bool is_tuned = call.dtype == DType::f16 && call.n >= 30000 && call.n < 40000;
      return launching("", is_tuned ? 192 : 256);
    });
    EXPECT_THAT(found(), UnorderedElementsAre("n 29999 30000 fp16", "n 39999 40000 fp16"));
  }
}

TEST_F(Seeking, AnExtentThatNoPathTakesIsACase) {
  seek([](const Call& call) {
    return call.n == 5000 ? Footprint{} : launching(call.n < 5000 ? "a" : "b");
  });
  EXPECT_THAT(checked("n"), IsSupersetOf({"4999 fp32", "5000 fp32", "5001 fp32"}));
}

TEST_F(Seeking, AlignmentIsNotTakenForAThresholdOnTheExtent) {
  seek([](const Call& call) {
    if (call.n % 4 != 0 || call.offset % 16 != 0) return launching("scalar");
    return launching(call.n > 10001 ? "wide" : "vector");
  });
  EXPECT_THAT(found(), UnorderedElementsAre("n 10003 10004 fp32", "n 10003 10004 fp16",
                                            "alignment of n 2 4 fp32", "alignment of n 2 4 fp16",
                                            "byte alignment of x 8 16 fp32",
                                            "byte alignment of x 8 16 fp16"));
}

TEST_F(Seeking, AShapeThatFollowsTheExtentDoesNotHideAThreshold) {
  seek([](const Call& call) {
    return launching(call.n < 12345 ? "staged" : "direct", std::min<unsigned>(call.n, 1024),
                     call.n < 12345 ? 4 * call.n : 0);
  });
  EXPECT_THAT(checked("n"), IsSupersetOf({"12344 fp32", "12345 fp32"}));
  EXPECT_LT(found().size(), 12);
}

TEST_F(Seeking, ABranchInsideAKernelIsAThreshold) {
  seek([](const Call& call) {
    ReachedBlocks blocks{{0, ""}};
    if (call.rows > 70000) blocks[1 + static_cast<int>(call.dtype)] = "k.hip:7";
    return launching("k", 256, 0, call.depth == Depth::none ? ReachedBlocks{} : blocks);
  });
  EXPECT_THAT(found(), UnorderedElementsAre("rows 70000 70001 fp32", "rows 70000 70001 fp16"));
  EXPECT_EQ(result.thresholds.at(0).after, "new code at k.hip:7");
}

TEST_F(Seeking, ItKeepsToWhatIsDeclaredAndChecksNothingThatIsDeclined) {
  signature.dims[0].usual_most = 900;
  signature.limits = {{"rows * n", 100000}};
  support.dtypes = {{DType::f16}};
  seek([](const Call& call) {
    EXPECT_TRUE(call.rows <= 900 && call.rows * call.n <= 100000 && call.dtype == DType::f16);
    Footprint declined;
    declined.add({}, Pass::forward, Footprint::Ending::declined);
    return call.n > 9000 ? declined : launching("k");
  });
  EXPECT_THAT(found(), UnorderedElementsAre("n 9000 9001 fp16"));
  EXPECT_THAT(checked("n"), UnorderedElementsAre("9000 fp16"));
}

TEST_F(Seeking, KernelsRunWhereTheHostActsOnTheirResults) {
  seek([](const Call& call) {
    if (call.depth == Depth::none) return launching("count");
    return launching(call.n < 3500 ? "a" : "b");
  });
  EXPECT_THAT(found(), Contains("n 3499 3500 fp32"));
  EXPECT_THAT(result.gap, HasSubstr("depends on values"));
}

TEST_F(Seeking, ATargetThatTunesEachNewSizeIsNotSwept) {
  std::set<std::pair<std::int64_t, std::int64_t>> tuned;
  options.is_emulated = false;
  signature.dims[1].least = 20;  // Past the small cases that are drawn first.
  seek([&](const Call& call) {
    return launching(tuned.emplace(call.rows, call.n).second ? "trial" : "best");
  });
  EXPECT_LT(result.probes, 50);
  EXPECT_THAT(result.gap, HasSubstr("launch different kernels"));
}

TEST_F(Seeking, ALongSearchVariesItsWayToWhatNoSweepReaches) {
  const auto dispatch = [](const Call& call) {
    ReachedBlocks blocks{{0, ""}};
    if (call.rows > 20) blocks[1] = "";
    if (call.rows > 20 && call.n > 20) blocks[2] = "";
    return launching("k", 256, 0, blocks);
  };
  const auto is_deep = [&](const std::string& token) {
    const Case subject = decode_token(token).subject;
    return subject.integer("rows") > 20 && subject.integer("n") > 20;
  };
  seek(dispatch);
  EXPECT_THAT(result.tokens, Not(IsEmpty()));
  EXPECT_FALSE(std::ranges::any_of(result.tokens, is_deep));
  options.is_long = true;
  seek(dispatch);
  EXPECT_TRUE(std::ranges::any_of(result.tokens, is_deep));
  const SearchResult first = result;
  seek(dispatch);
  EXPECT_EQ(result, first);
}

}  // namespace
}  // namespace wavecheck
