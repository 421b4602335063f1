// The five rotary embeddings. A head has `pairs` rotating pairs and `rest` channels that are
// copied, or, in the two image forms, four groups of `quarter` channels. A table has `spare` unused
// rows.
#include "harness/check/properties/batch.hpp"
#include "harness/check/properties/laws.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace {

const TypeVariable kStorage{"T", {DType::f32, DType::f16, DType::bf16}};
const TypeVariable kTable{"Table", {DType::f32}, "T"};

// Heads reach a little past 1024 channels, the most threads in a block.
const Dimension kPairs{.name = "pairs", .usual_most = 513, .typical = Interval{16, 128}};
const Dimension kRest{.name = "rest", .usual_most = 257, .zero_percent = 50};
const Dimension kQuarter{.name = "quarter", .usual_most = 257, .typical = Interval{8, 64}};

const Expression kHead = "2 * pairs + rest";
const Expression kTableWidth = "pairs * (2 - reuse_freqs)";

constexpr Interval kBatches{1, 16};
constexpr Interval kTokens{64, 8192};
constexpr Interval kHeads{4, 64};
constexpr Interval kImageSides{8, 128};

Dimension outer(std::string name, Interval typical) {
  return {.name = std::move(name), .grows = true, .typical = typical};
}

Dimension spare(std::string name) {
  return {.name = std::move(name), .usual_most = 4, .zero_percent = 60};
}

std::vector<Attribute> pairing_options() {
  return {flag_option("style"), flag_option("reuse_freqs"), flag_option("nope_first")};
}

/// Adds what all five share: a result and a gradient that are shaped like the main tensor.
Operator rotation(const std::string& batch, Signature signature,
                  std::shared_ptr<const Oracle> reference) {
  const TensorParameter main = signature.tensors.front();
  signature.tensors.push_back(
      {.name = "grad", .type = "T", .shape = main.shape, .gradient_of = "y"});
  signature.results = {{"y", "T", main.shape}};
  signature.gradients = {{"dx", "T", main.shape, main.name}};
  return {std::move(signature), std::move(reference), {adjoint_law()}, batch_along(batch)};
}

/// The two forms on [s,b,h,d], which differ in their tables.
Operator sequence_first(Signature signature, std::shared_ptr<const Oracle> reference) {
  signature.dims = {outer("s", kTokens), outer("b", kBatches), outer("h", kHeads), kPairs, kRest,
                    spare("spare")};
  signature.attributes = pairing_options();
  signature.attributes.push_back(flag_option("transpose_output_memory"));
  signature.tensors.insert(signature.tensors.begin(), {"t", "T", {"s", "b", "h", kHead}});
  Operator op = rotation("b", std::move(signature), std::move(reference));
  for (ResultParameter* result : {op.signature.results.data(), op.signature.gradients.data()}) {
    result->strides_when = "transpose_output_memory";
    result->strides = {"h * (2 * pairs + rest)", "s * h * (2 * pairs + rest)", kHead, "1"};
  }
  return op;
}

const Shape kSequenceTable{"s + spare", "1", "1", kTableWidth};

const OperatorRegistration kRope(sequence_first(
    {.name = "rope",
     .summary = "rope(t, freqs): rotary embedding of [s,b,h,d] by a table of angles.",
     .dims = {},
     .types = {kStorage},
     .tensors = {{"freqs", "fp32", kSequenceTable, Fill::angle}}},
    rope_reference()));

const OperatorRegistration kRopeCached(
    sequence_first({.name = "rope_cached",
                    .summary = "rope_cached(t, cos, sin): the same by tables of cosines and sines.",
                    .dims = {},
                    .types = {kStorage, kTable},
                    .tensors = {{"cos", "Table", kSequenceTable, Fill::unit},
                                {"sin", "Table", kSequenceTable, Fill::unit}}},
                   rope_cached_reference()));

const OperatorRegistration kRopeThd(rotation(
    "lengths",
    {.name = "rope_thd",
     .summary = "rope_thd(t, cu_seqlens, freqs): the same for sequences packed as [total,h,d].",
     .dims = {{.name = "lengths",
               .grows = true,
               .zero_percent = 15,
               .entries = Interval{1, 9},
               .typical = kTokens},
              outer("h", kHeads),
              kPairs,
              kRest,
              spare("spare")},
     .types = {kStorage},
     .attributes = pairing_options(),
     .tensors = {{"t", "T", {"sum(lengths)", "h", kHead}},
                 {"cu_seqlens", "int32", {"len(lengths) + 1"}, Fill::offsets, "lengths"},
                 {"freqs", "fp32", {"max(lengths) + spare", "1", "1", kTableWidth}, Fill::angle}},
     .limits = {{"sum(lengths)", INT32_MAX}}},
    rope_thd_reference()));

const Shape kRowTable{"1", "img_h + spare_h", "1", "2 * quarter"};
const Shape kColumnTable{"1", "img_w + spare_w", "1", "2 * quarter"};

const OperatorRegistration kRope2d(rotation(
    "b",
    {.name = "rope_2d",
     .summary =
         "rope_2d(t, img_h, img_w, cos_h, sin_h, cos_w, sin_w): [b,s,h,d] by image row and column.",
     .dims = {outer("b", kBatches), outer("img_h", kImageSides), outer("img_w", kImageSides),
              outer("h", kHeads), kQuarter, spare("spare_h"), spare("spare_w")},
     .types = {kStorage, kTable},
     .tensors = {{"t", "T", {"b", "img_h * img_w", "h", "4 * quarter"}},
                 {"cos_h", "Table", kRowTable, Fill::unit},
                 {"sin_h", "Table", kRowTable, Fill::unit},
                 {"cos_w", "Table", kColumnTable, Fill::unit},
                 {"sin_w", "Table", kColumnTable, Fill::unit}}},
    rope_2d_reference()));

Operator curope() {
  Operator op = rotation(
      "B",
      {.name = "curope",
       .summary = "curope(tokens, positions, base, f0): [B,N,H,D] in place, by 2-D positions.",
       .dims = {outer("B", kBatches), outer("N", kTokens), outer("H", kHeads), kQuarter},
       .types = {kStorage},
       .attributes = {{"base", Attribute::Kind::real, {100.0, 10000.0, 1.0, 2.0, 1e6}},
                      {"f0", Attribute::Kind::real, {1.0, -1.0, 0.0, 0.1, 2.0, -2.0}}},
       .tensors = {{"tokens", "T", {"B", "N", "H", "4 * quarter"}},
                   {"positions", "int64", {"B", "N", "2"}, Fill::position}}},
      curope_reference());
  op.signature.results.front().of = "tokens";
  op.laws.push_back(
      inverse_law([](Case& subject) { subject.attributes["f0"] = -subject.real("f0"); }));
  return op;
}

const OperatorRegistration kCurope(curope());

}  // namespace
}  // namespace wavecheck
