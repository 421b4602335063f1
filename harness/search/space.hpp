// The cases that a search may visit: those of one operator that a target takes, up to a size.
#pragma once

#include <functional>
#include <optional>

#include "harness/case/signature.hpp"
#include "harness/generate/slots.hpp"
#include "harness/targets/target.hpp"

namespace wavecheck {

class Space {
 public:
  /// Just past 500,000. A row as long as the next power of two is more than Triton can compile.
  static constexpr std::int64_t kLongestExtent = 1 << 19;

  /// A case of a size up to `most_ordinary` is an ordinary one, and a larger one has the strength
  /// `model`. The signature and the support must outlive it.
  Space(const Signature& signature, const Support& support, std::int64_t most_ordinary,
        std::int64_t most_size);

  [[nodiscard]] const Signature& signature() const { return signature_; }

  /// The case after the edit, settled. Nothing if it is empty or outside the space.
  [[nodiscard]] std::optional<Case> edited(Case subject,
                                           const std::function<void(Case&)>& edit) const;

  /// One of the generator's small cases, with normal values.
  [[nodiscard]] std::optional<Case> drawn(std::uint64_t seed, std::uint64_t index) const;

  /// Dense, as production would call it, with every extent at its least but for these.
  [[nodiscard]] std::optional<Case> thinned(const Case& subject, std::int64_t first,
                                            std::int64_t inner) const;

  /// The case in each dtype that the target takes.
  [[nodiscard]] std::vector<Case> in_each_dtype(const Case& subject) const;
  [[nodiscard]] std::string dtype_name(const Case& subject) const;

  /// Those worth varying: of a long list, only the entries at its ends.
  [[nodiscard]] std::vector<Slot> slots(const Case& subject) const;

  /// Its work, or the elements of its largest tensor or result.
  [[nodiscard]] std::int64_t size(const Case& subject) const;

 private:
  const Signature& signature_;
  const Support& support_;
  std::int64_t most_ordinary_;
  std::int64_t most_size_;
  const TypeVariable* main_type_ = nullptr;  ///< Null if every dtype is fixed.
};

/// "rows", "n[1]".
std::string name_of(const Slot& slot);

}  // namespace wavecheck
