#include <bit>

#include "harness/base/names.hpp"
#include "harness/generate/draw.hpp"
#include "harness/generate/parts.hpp"

namespace wavecheck::draw {
namespace {

constexpr std::int64_t kMostAxes = 4;

double real(const Attribute& attribute) {
  const double from = std::get<double>(one_of(attribute.choices));
  if (chance(70)) return from;
  const double to = std::get<double>(one_of(attribute.choices));
  const auto sixteenths = static_cast<double>(between(1, 15));
  return (from * (16 - sixteenths) + to * sixteenths) / 16;
}

std::int64_t integer(const Attribute& attribute) {
  if (chance(75)) return std::get<std::int64_t>(one_of(attribute.choices));
  const std::int64_t bits = between(1, std::bit_width<std::uint64_t>(attribute.magnitude));
  return between(0, std::min(attribute.magnitude, (std::int64_t{1} << bits) - 1));
}

Integers axis_set(std::int64_t rank) {
  if (chance(35)) return {0};
  Integers all = consecutive(0, rank);
  shuffle(all);
  all.resize(between(1, rank));
  std::ranges::sort(all);
  return all;
}

Integers axes(std::int64_t rank) {
  if (rank == 0 || chance(15)) return {};
  Integers list(chance(45) ? 1 : between(2, kMostAxes));
  for (std::int64_t& axis : list) axis = between(-rank, rank - 1);
  return list;
}

/// An integer that a kernel will reduce modulo `extent`.
std::int64_t around(std::int64_t extent, std::int64_t magnitude) {
  enum class Way : std::uint8_t { inside, small, whole_vectors, near_multiple, power, any };
  std::int64_t size = 0;
  switch (weighted<Way>({{30, Way::inside},
                         {15, Way::small},
                         {15, Way::whole_vectors},
                         {15, Way::near_multiple},
                         {15, Way::power},
                         {10, Way::any}})) {
    case Way::inside: size = between(0, extent); break;
    case Way::small: size = between(0, 3); break;
    case Way::whole_vectors: size = 16 * between(1, 4); break;
    case Way::near_multiple:
      size = extent * between(1, 3);
      size += between(-1, 1);
      break;
    case Way::power:
      size = one_of({std::int64_t{1} << 31, std::int64_t{1} << 32, magnitude});
      size += between(-1, 1);
      break;
    case Way::any: size = between(0, magnitude); break;
  }
  size = std::min(size, magnitude);
  return chance(50) ? size : -size;
}

}  // namespace

void shape_attributes(const Signature& signature, Case& subject) {
  for (const Attribute& attribute : signature.attributes) {
    Value& value = subject.attributes[attribute.name];
    if (subject.strength == Strength::timed && attribute.timed != Attribute::Timed::drawn) {
      value = attribute.choices.empty() ? Integers{0} : attribute.choices.front();
      continue;
    }
    switch (attribute.kind) {
      case Attribute::Kind::choice: value = one_of(attribute.choices); break;
      case Attribute::Kind::real: value = real(attribute); break;
      case Attribute::Kind::axes: value = axes(std::ssize(subject.list(attribute.of))); break;
      case Attribute::Kind::integer: value = integer(attribute); break;
      case Attribute::Kind::axis_set:
        value = axis_set(std::ssize(subject.list(attribute.of)));
        break;
      case Attribute::Kind::per_axis:
      case Attribute::Kind::formula: break;
    }
  }
}

void axis_attributes(const Signature& signature, Case& subject) {
  for (const Attribute& attribute : signature.attributes) {
    if (attribute.kind != Attribute::Kind::per_axis) continue;
    const Integers& shape =
        subject.list(find_named(signature.attributes, "attribute", attribute.of).of);
    Integers values;
    for (const std::int64_t axis : subject.list(attribute.of)) {
      values.push_back(
          around(shape.at(axis < 0 ? axis + shape.size() : axis), attribute.magnitude));
    }
    if (values.empty()) values.push_back(around(element_count(shape), attribute.magnitude));
    subject.attributes[attribute.name] = values;
  }
}

}  // namespace wavecheck::draw
