// Laws that hold for the cases of every built-in operator.
#include <gmock/gmock.h>

#include <cstring>
#include <wavecheck/rapidcheck.hpp>

#include "harness/case/case_file.hpp"
#include "harness/case/token.hpp"
#include "harness/check/operator.hpp"
#include "harness/tests/support/laws.hpp"
#include "harness/tests/support/scratch.hpp"
#include "harness/worker/protocol/protocol.hpp"

namespace wavecheck {
namespace {

using CaseLaw = std::function<void(const Signature&, const Case&)>;

void expect_of_every_operator(int cases, const CaseLaw& law, Cap cap = {}) {
  for (const Operator& op : operators()) {
    EXPECT_TRUE(always(cases, [&] { law(op.signature, *gen::cases(op.signature, cap)); }))
        << op.signature.name;
  }
}

TEST(CaseLaws, MovesStayInTheContractAndChangeTheCase) {
  expect_of_every_operator(20, [](const Signature& signature, const Case& subject) {
    RC_ASSERT(subject.strength == Strength::ordinary);
    for (const Move& move : shrink_moves(signature, subject)) {
      RC_ASSERT(admit(signature, move.result) == move.result);
      RC_ASSERT(move.result != subject);
    }
  });
}

TEST(CaseLaws, SettlingASettledCaseChangesNothing) {
  expect_of_every_operator(50, [](const Signature& signature, const Case& subject) {
    RC_ASSERT(settle(signature, subject) == subject);
  });
}

TEST(CaseLaws, ATokenAFileAndAMessageEachGiveTheCaseBack) {
  const Scratch scratch;
  expect_of_every_operator(25, [&](const Signature& signature, const Case& subject) {
    RC_ASSERT(admit(signature, decode_token(encode_token({subject})).subject) == subject);
    scratch.write("case.json", case_file_text({subject}));
    RC_ASSERT(read_case_file(scratch / "case.json").subject == subject);
    const std::string line = protocol::encode(protocol::Response(subject));
    RC_ASSERT(std::get<Case>(protocol::decode_response(line)) == subject);
  });
}

TEST(CaseLaws, AStridedInputHoldsItsValuesWhereItsStridesSay) {
  const auto law = [](const Signature& signature, const Case& subject) {
    for (auto& [name, tensor] : strided_inputs(signature, subject)) {
      const HostTensor& values = tensor.values;
      if (values.count() == 0) continue;
      const std::size_t size = size_of(values.dtype);
      const std::size_t last = span_of(values.shape, tensor.strides) - 1;
      const std::byte* first = tensor.data<std::byte>();
      RC_ASSERT(std::memcmp(first, values.bytes.data(), size) == 0);
      RC_ASSERT(std::memcmp(first + last * size, values.element(values.count() - 1).data(), size) ==
                0);
    }
  };
  expect_of_every_operator(10, law, {.extent = 4, .rank = 3});
}

TEST(CaseLaws, ACounterexampleShrinksToADenseCaseOfFewElements) {
  const auto result = always(100, [] {
    const Case subject = *gen::cases(operator_named("roll").signature);
    RC_ASSERT(subject.largest_count() < 3);
  });
  EXPECT_FALSE(result);
  EXPECT_THAT(result.message(), testing::ContainsRegex(R"(x +fp32 \[(3|2,2)\] +dense)"));
}

}  // namespace
}  // namespace wavecheck
