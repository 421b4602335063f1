// Attention over packed sequences. Each of `kv_heads` key heads serves `group` query heads, and the
// stated bounds on the lengths are `spare` too large.
#include <algorithm>
#include <cmath>

#include "harness/check/properties/batch.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace {

using Kind = Attribute::Kind;

/// So many multiply-adds cost about as much as an element of the other operators.
constexpr double kProductsPerElement = 16;
constexpr double kProductsPerMaskEntry = 4;

std::int64_t heads(const Case& subject) {
  return element_count({subject.integer("kv_heads"), subject.integer("group")});
}

std::int64_t work(const Case& subject) {
  const Integers& queries = subject.list("lengths_q");
  const Integers& keys = subject.list("lengths_k");
  double products = 0;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    products += static_cast<double>(
        element_count({queries[i], keys[i], heads(subject), subject.integer("d")}));
  }
  // The reference's one mask spans all sequences. With small heads, it is what a case costs.
  if (!subject.is_large()) {
    const auto mask =
        element_count({Expression("sum(lengths_q)").evaluate(subject),
                       Expression("sum(lengths_k)").evaluate(subject), heads(subject)});
    products = std::max(products, kProductsPerMaskEntry * static_cast<double>(mask));
  }
  return static_cast<std::int64_t>(std::min(std::ceil(products / kProductsPerElement), 0x1p62));
}

/// From [Hq,Tq] to [B,Hq,max_q].
Integers batched_places(const Case& subject) {
  const Integers& lengths = subject.list("lengths_q");
  Integers places;
  for (std::int64_t head = 0; head < heads(subject); ++head) {
    for (std::int64_t sequence = 0; sequence < std::ssize(lengths); ++sequence) {
      const std::int64_t start = (sequence * heads(subject) + head) * subject.integer("max_q");
      for (std::int64_t token = 0; token < lengths[sequence]; ++token)
        places.push_back(start + token);
    }
  }
  return places;
}

Dimension lengths(std::string name, std::string beside) {
  return {.name = std::move(name),
          .usual_most = 1025,
          .grows = true,
          .zero_percent = 12,
          .entries = Interval{1, 5},
          .beside = std::move(beside),
          .typical = Interval{32, 64},
          .typical_entries = Interval{16, 32},
          .model_most = 8200,
          .oversized_most = INT32_MAX};
}

/// -1 is no bound. Repeats make a choice more likely: (-1, 0) is causal attention.
Attribute window(std::string name, const Integers& favourites) {
  return {.name = std::move(name),
          .kind = Kind::integer,
          .choices = {favourites.begin(), favourites.end()},
          .magnitude = INT32_MAX,
          .is_option = true};
}

Signature signature() {
  const Shape queries{"sum(lengths_q)", "kv_heads * group", "d"};
  const Shape keys{"sum(lengths_k)", "kv_heads", "d"};
  const Shape offsets{"len(lengths_q) + 1"};
  return {
      .name = "varlen_attention",
      .summary =
          "varlen_attention(q, k, v, cu_q, cu_k, max_q, max_k): packed attention, and its "
          "log-sum-exp.",
      .dims = {lengths("lengths_q", ""),
               lengths("lengths_k", "lengths_q"),
               {.name = "kv_heads",
                .least = 1,
                .usual_most = 4,
                .typical = Interval{2, 64},
                .model_most = 64,
                .oversized_most = 1 << 25},
               {.name = "group", .least = 1, .usual_most = 4, .typical = Interval{1, 4}},
               {.name = "d", .least = 1, .usual_most = 256, .typical = Interval{32, 128}},
               {.name = "spare", .usual_most = 65, .zero_percent = 60}},
      .types = {{"T", {DType::f32, DType::f16, DType::bf16}}},
      .attributes =
          {{.name = "max_q", .kind = Kind::formula, .of = "max(lengths_q) + spare"},
           {.name = "max_k", .kind = Kind::formula, .of = "max(lengths_k) + spare"},
           // 0 stands for the default, 1 / sqrt(d). The largest make logits in the thousands.
           {.name = "scale",
            .kind = Kind::real,
            .choices = {0.0, 0.0, 0.0, 0.0, 0.0, 0.1, 0.25, 1.0, 100.0},
            .is_option = true},
           window("window_left", {-1, -1, -1, -1, -1, -1, -1, -1, 0, 1, 2, 15, 16, 31, 32, 64}),
           window("window_right", {-1, -1, -1, -1, 0, 0, 0, 0, 0, 1, 7, 32})},
      .tensors = {{"q", "T", queries},
                  {"k", "T", keys},
                  {"v", "T", keys},
                  {"cu_q", "int32", offsets, Fill::offsets, "lengths_q"},
                  {"cu_k", "int32", offsets, Fill::offsets, "lengths_k"},
                  {.name = "grad", .type = "T", .shape = queries, .gradient_of = "out"}},
      .results = {{"out", "T", queries},
                  {.name = "lse",
                   .type = "fp32",
                   .shape = {"kv_heads * group", "sum(lengths_q)"},
                   .form = "packed",
                   .other_forms = {{"batched",
                                    {"len(lengths_q)", "kv_heads * group", "max_q"},
                                    batched_places}},
                   .is_optional = true}},
      .gradients = {{"dq", "T", queries, "q"}, {"dk", "T", keys, "k"}, {"dv", "T", keys, "v"}},
      .limits = {{"d", 256},
                 {"sum(lengths_q) + spare", INT32_MAX},
                 {"sum(lengths_k) + spare", INT32_MAX}},
      .streams = false,
      .work = work,
  };
}

const OperatorRegistration kAttention(
    {signature(), varlen_attention_reference(), {}, batch_along("lengths_q")});

}  // namespace
}  // namespace wavecheck
