#include "harness/case/layout.hpp"

#include "harness/tests/support/errors.hpp"

namespace wavecheck {
namespace {

using testing::ElementsAre;

TEST(Layout, GivesTheStridesOfTheMatchingPyTorchViews) {
  const Integers shape{2, 3, 4};
  EXPECT_THAT(strides_of({}, shape), ElementsAre(12, 4, 1));
  EXPECT_THAT(strides_of({{0, 2, 1}, {}}, shape), ElementsAre(12, 1, 3));
  EXPECT_THAT(strides_of({{}, {{}, {}, {.pad = 2}}}, shape), ElementsAre(18, 6, 1));
  EXPECT_THAT(strides_of({{}, {{}, {.step = 2}, {}}}, shape), ElementsAre(24, 8, 1));
  EXPECT_THAT(strides_of({{}, {{}, {.expanded = true}, {}}}, shape), ElementsAre(4, 0, 1));
}

TEST(Layout, AUnitStrideHoldsOnlyWhileTheExtentIsOne) {
  const Layout layout{{}, {{}, {.unit_stride = 77}, {}}};
  EXPECT_THAT(strides_of(layout, {2, 1, 4}), ElementsAre(4, 77, 1));
  EXPECT_THAT(strides_of(layout, {2, 3, 4}), ElementsAre(12, 4, 1));
}

TEST(Layout, AFarAxisGoesOutermost) {
  const Integers shape{2, 3, 4};
  const Integers strides = strides_of({{}, {{}, {.far_stride = 1LL << 31}, {}}}, shape);
  EXPECT_THAT(strides, ElementsAre(4, 1LL << 31, 1));
  EXPECT_EQ(span_of(shape, strides), (1LL << 32) + 8);
}

TEST(Layout, ARecipeThatChangesNothingIsDense) {
  EXPECT_TRUE(canonical({{0, 1}, {{.pad = 3}, {}}}, {2, 3}).is_dense());
  EXPECT_FALSE(canonical({{0, 1}, {{}, {.pad = 3}}}, {2, 3}).is_dense());
}

TEST(Layout, DroppingAnAxisKeepsTheOrderOfTheRest) {
  EXPECT_THAT(without_axis({{2, 0, 1}, {}}, 1).order, ElementsAre(1, 0));
}

TEST(Layout, NamesItself) {
  EXPECT_THAT(layout_words({{1, 0, 2}, {}, 4}, 4), ElementsAre("transposed", "offset"));
  EXPECT_THAT(layout_words({{1, 2, 0}, {}, 4}, 2), ElementsAre("permuted", "misaligned"));
}

TEST(Layout, RefusesARecipeThatDoesNotFit) {
  const auto strides = [](const Layout& layout) {
    return [layout] { strides_of(layout, {4, 4}); };
  };
  EXPECT_THAT(strides({{0, 0}, {}}), refuses_with("each of 2 axes once"));
  EXPECT_THAT(strides({{}, {{}}}), refuses_with("1 axes, not 2"));
  EXPECT_THAT(strides({{}, {{.step = 0}, {}}}), refuses_with("step is below 1"));
  EXPECT_THAT(strides({{}, {{.step = 1LL << 49}, {}}}), refuses_with("more than 2^50"));
}

}  // namespace
}  // namespace wavecheck
