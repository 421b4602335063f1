#include "harness/search/corpus.hpp"

#include "harness/base/hash.hpp"
#include "harness/generate/draw.hpp"

namespace wavecheck {
namespace {

void vary_an_extent(const Space& space, Case& subject) {
  const std::vector<Slot> slots = space.slots(subject);
  if (slots.empty()) return;
  std::int64_t& extent = draw::one_of(slots).in(subject);
  const std::int64_t power = std::int64_t{1} << draw::between(1, 12);
  const std::int64_t any = draw::between(1, power);
  extent = draw::one_of({extent + 1, extent - 1, 2 * extent, extent / 2, extent + any, any, power});
}

void take_an_attribute(const Case& donor, Case& subject) {
  if (donor.attributes.empty()) return;
  const auto [name, value] = draw::one_of(donor.attributes);
  subject.attributes[name] = value;
}

void take_a_layout(const Case& donor, Case& subject) {
  const TensorSpec given = draw::one_of(donor.tensors);
  for (TensorSpec& tensor : subject.tensors) {
    if (tensor.name == given.name && tensor.shape.size() == given.shape.size())
      tensor.layout = given.layout;
  }
}

}  // namespace

bool Corpus::offer(const Case& subject, const Footprint& footprint) {
  const std::size_t known = reached_.size();
  for (const std::string& kernel : footprint.kernels) reached_.insert(hash_text(kernel));
  for (const auto& [block, line] : footprint.blocks) reached_.insert(block);
  if (footprint.blocks.empty()) {
    for (const std::string& shape : footprint.shapes) reached_.insert(hash_text(shape));
  }
  if (reached_.size() == known || footprint.ending == Footprint::Ending::declined) return false;
  cases_.push_back(subject);
  return true;
}

std::optional<Case> Corpus::varied(const Space& space, const std::vector<Case>& donors) const {
  enum class Way : std::uint8_t { extent, attribute, layout, dtypes };
  if (cases_.empty() || donors.empty()) return std::nullopt;
  const Case donor = draw::one_of(donors);
  return space.edited(draw::one_of(cases_), [&](Case& subject) {
    subject.data_seed = draw::between(0, UINT32_MAX);
    for (std::int64_t changes = draw::between(1, 2); changes > 0; --changes) {
      switch (draw::weighted<Way>(
          {{50, Way::extent}, {20, Way::attribute}, {20, Way::layout}, {10, Way::dtypes}})) {
        case Way::extent: vary_an_extent(space, subject); break;
        case Way::attribute: take_an_attribute(donor, subject); break;
        case Way::layout: take_a_layout(donor, subject); break;
        case Way::dtypes: subject.types = donor.types; break;
      }
    }
  });
}

}  // namespace wavecheck
