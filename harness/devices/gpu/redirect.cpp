#include "harness/devices/gpu/redirect.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "harness/base/errors.hpp"

namespace wavecheck::devices {
namespace {

using Address = ElfW(Addr);

/// The relocations that put a function's address in a global offset table.
#if defined(__x86_64__)
constexpr unsigned kJumpSlot = R_X86_64_JUMP_SLOT;
constexpr unsigned kGlobalData = R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
constexpr unsigned kJumpSlot = R_AARCH64_JUMP_SLOT;
constexpr unsigned kGlobalData = R_AARCH64_GLOB_DAT;
#else
#error "Name this processor's relocation types here."
#endif

/// A program or library in memory.
struct Image {
  std::string path;  ///< Empty for the program.
  Address base = 0;
  std::span<const ElfW(Phdr)> segments;

  /// Null if the address is outside the image.
  [[nodiscard]] const ElfW(Phdr) * segment_at(Address address) const {
    const auto found = std::ranges::find_if(segments, [&](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD && address - (base + segment.p_vaddr) < segment.p_memsz;
    });
    return found == segments.end() ? nullptr : &*found;
  }

  [[nodiscard]] const ElfW(Phdr) * segment(unsigned type) const {
    const auto found = std::ranges::find(segments, type, &ElfW(Phdr)::p_type);
    return found == segments.end() ? nullptr : &*found;
  }

  /// What a symbol means to this image and the libraries that it links.
  [[nodiscard]] void* resolve(const std::string& symbol) const {
    void* handle = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return nullptr;
    void* definition = dlsym(handle, symbol.c_str());
    dlclose(handle);
    return definition;
  }
};

std::vector<Image> loaded_images() {
  std::vector<Image> images;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<std::vector<Image>*>(list)->push_back(
            {info->dlpi_name, info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}});
        return 0;
      },
      &images);
  return images;
}

/// What an image tells the loader.
class DynamicSection {
 public:
  explicit DynamicSection(const Image& image) : base_(image.base) {
    const ElfW(Phdr)* dynamic = image.segment(PT_DYNAMIC);
    if (dynamic == nullptr) return;
    for (const auto* entry = std::bit_cast<const ElfW(Dyn)*>(base_ + dynamic->p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      tags_[entry->d_tag] = entry->d_un.d_val;
    }
  }

  /// The table entries through which the image reaches a symbol that it imports.
  [[nodiscard]] std::vector<Address> import_slots(const std::string& symbol) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    std::vector<Address> slots;
    for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      for (const ElfW(Rela) & relocation :
           std::span(table<ElfW(Rela)>(start), value(size) / sizeof(ElfW(Rela)))) {
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (type != kJumpSlot && type != kGlobalData) continue;
        const ElfW(Sym)& imported = symbols[ELF64_R_SYM(relocation.r_info)];
        if (imported.st_shndx == SHN_UNDEF && symbol == names + imported.st_name) {
          slots.push_back(base_ + relocation.r_offset);
        }
      }
    }
    return slots;
  }

  /// The words from which the loader learns that `symbol` is at `definition`, as offsets from the
  /// image's base.
  [[nodiscard]] std::vector<Address> export_slots(const std::string& symbol,
                                                  Address definition) const {
    const auto* names = table<char>(DT_STRTAB);
    std::vector<Address> slots;
    for (const ElfW(Sym) & exported : std::span(table<ElfW(Sym)>(DT_SYMTAB), symbol_count())) {
      if (base_ + exported.st_value == definition && symbol == names + exported.st_name) {
        slots.push_back(std::bit_cast<Address>(&exported.st_value));
      }
    }
    return slots;
  }

 private:
  [[nodiscard]] Address value(ElfW(Sxword) tag) const {
    const auto found = tags_.find(tag);
    return found == tags_.end() ? 0 : found->second;
  }

  /// The loader makes these absolute only where the section is writable.
  template <typename Entry>
  [[nodiscard]] const Entry* table(ElfW(Sxword) tag) const {
    return std::bit_cast<const Entry*>(value(tag) < base_ ? base_ + value(tag) : value(tag));
  }

  /// Only the hash tables tell. In GNU's, the last symbol ends the chain that starts last.
  [[nodiscard]] std::size_t symbol_count() const {
    if (tags_.contains(DT_HASH)) return table<std::uint32_t>(DT_HASH)[1];
    struct Header {
      std::uint32_t buckets, first_symbol, filter_words, filter_shift;
    };
    const auto* header = table<Header>(DT_GNU_HASH);
    const auto* filter = reinterpret_cast<const Address*>(header + 1);
    const auto* buckets = reinterpret_cast<const std::uint32_t*>(filter + header->filter_words);
    const std::uint32_t* chains = buckets + header->buckets;
    std::uint32_t last = *std::max_element(buckets, chains);
    while ((chains[last - header->first_symbol] & 1U) == 0) ++last;
    return last + 1;
  }

  Address base_;
  std::map<ElfW(Sxword), Address> tags_;
};

void overwrite(const Image& image, Address slot, Address value) {
  // The loader protects the whole pages of this segment once it has filled them.
  const auto page_size = static_cast<Address>(sysconf(_SC_PAGESIZE));
  const auto page_of = [&](Address address) { return address / page_size * page_size; };
  const ElfW(Phdr)* sealed = image.segment(PT_GNU_RELRO);
  const bool is_sealed = sealed != nullptr && slot >= page_of(image.base + sealed->p_vaddr) &&
                         slot < page_of(image.base + sealed->p_vaddr + sealed->p_memsz);
  const ElfW(Word) flags = image.segment_at(slot)->p_flags;
  const bool read_only = is_sealed || (flags & PF_W) == 0;
  const int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0);

  void* page = std::bit_cast<void*>(page_of(slot));
  if (read_only && mprotect(page, page_size, protection | PROT_WRITE) != 0) {
    throw Unavailable("cannot watch the launches of " + image.path);
  }
  *std::bit_cast<Address*>(slot) = value;
  if (read_only) mprotect(page, page_size, protection);
}

}  // namespace

void redirect(const std::vector<Redirection>& redirections) {
  const std::vector<Image> images = loaded_images();
  const auto image_at = [&](Address address) -> const Image& {
    return *std::ranges::find_if(
        images, [&](const Image& image) { return image.segment_at(address) != nullptr; });
  };
  const Image& self = image_at(std::bit_cast<Address>(&overwrite));
  for (const Redirection& redirection : redirections) {
    const std::string& symbol = redirection.symbol;
    void* original = self.resolve(symbol);
    if (original == nullptr) continue;
    if (redirection.original != nullptr) *redirection.original = original;
    const auto replacement = std::bit_cast<Address>(redirection.replacement);
    for (const Image& image : images) {
      if (&image == &self || image.resolve(symbol) != original) continue;
      for (const Address slot : DynamicSection(image).import_slots(symbol)) {
        overwrite(image, slot, replacement);
      }
    }
    const auto definition = std::bit_cast<Address>(original);
    const Image& definer = image_at(definition);
    for (const Address slot : DynamicSection(definer).export_slots(symbol, definition)) {
      overwrite(definer, slot, replacement - definer.base);
    }
  }
}

}  // namespace wavecheck::devices
