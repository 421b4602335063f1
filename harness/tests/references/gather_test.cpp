#include "references/gather.hpp"

#include <ATen/ops/randint.h>
#include <ATen/ops/scalar_tensor.h>
#include <gtest/gtest.h>

namespace wavecheck::references {
namespace {

TEST(Gather, AgreesWithIndexing) {
  using Shapes = std::vector<std::vector<std::int64_t>>;
  const std::vector<Shapes> ways{{{2, 1, 1}, {1, 3, 1}, {1, 1, 4}},
                                 {{7}, {7}, {7}},
                                 {{3, 1, 1}, {40, 1}, {40}},
                                 {{2, 3, 1}, {4}, {4}},
                                 {{}, {}, {}},
                                 {{1, 4}, {}, {3, 1}},
                                 {{2, 1, 4}, {3, 4}, {2, 3, 1}},
                                 {{1, 1}, {5, 1}, {1}},
                                 {{0, 1}, {2}, {}}};
  for (const auto dtype : {at::kByte, at::kHalf, at::kFloat, at::kLong, at::kComplexDouble}) {
    const at::Tensor source = at::randint(0, 200, {5, 4, 6}, at::kLong).to(dtype).transpose(0, 2);
    for (const Shapes& shapes : ways) {
      Coordinates where;
      c10::List<std::optional<at::Tensor>> indices;
      for (std::int64_t axis = 0; axis < source.dim(); ++axis) {
        const std::int64_t extent = source.size(axis);
        const at::Tensor index = at::randint(-extent, extent, shapes[axis], at::kLong);
        where.push_back(index.dim() == 2 ? index.t().contiguous().t() : index);
        indices.push_back(index);
      }
      EXPECT_TRUE(gather(source, where).equal(source.index(indices)))
          << dtype << testing::PrintToString(shapes);
    }
  }
}

TEST(Gather, HasTheGradientOfIndexing) {
  const at::Tensor source = at::randint(0, 200, {4, 5}, at::kDouble).t().requires_grad_();
  const Coordinates where{at::randint(-5, 5, {7, 1}, at::kLong), at::randint(4, {6}, at::kLong)};
  const at::Tensor upstream = at::randint(1, 9, {7, 6}, at::kDouble);
  source.index(c10::List<std::optional<at::Tensor>>{where[0], where[1]}).backward(upstream);
  gather(source, where).backward(-upstream);
  EXPECT_EQ(source.grad().count_nonzero().item<std::int64_t>(), 0);
}

TEST(Gather, RefusesACoordinateOutsideTheTensor) {
  const at::Tensor source = at::randint(0, 9, {3}, at::kLong);
  EXPECT_THROW(gather(source, {at::scalar_tensor(3, at::kLong)}), std::out_of_range);
  EXPECT_THROW(gather(source, {at::scalar_tensor(-4, at::kLong)}), std::out_of_range);
}

}  // namespace
}  // namespace wavecheck::references
