#include "harness/devices/gpu/redirect.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <utility>

#include "harness/case/errors.hpp"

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

  [[nodiscard]] bool holds(Address address) const {
    return std::ranges::any_of(segments, [&](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD && address - (base + segment.p_vaddr) < segment.p_memsz;
    });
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

std::uint64_t loads_so_far() {
  std::uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* count) {
        *static_cast<std::uint64_t*>(count) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

/// The table entries through which `image` reaches a symbol that it imports.
std::vector<Address> import_slots(const Image& image, const std::string& symbol) {
  const ElfW(Phdr)* dynamic = image.segment(PT_DYNAMIC);
  if (dynamic == nullptr) return {};
  std::map<ElfW(Sxword), Address> tags;
  for (const auto* entry = std::bit_cast<const ElfW(Dyn)*>(image.base + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    tags[entry->d_tag] = entry->d_un.d_val;
  }
  // The loader makes these absolute only where the section is writable.
  const auto table = [&](int tag) {
    return tags[tag] < image.base ? image.base + tags[tag] : tags[tag];
  };
  const auto* symbols = std::bit_cast<const ElfW(Sym)*>(table(DT_SYMTAB));
  const auto* names = std::bit_cast<const char*>(table(DT_STRTAB));

  std::vector<Address> slots;
  for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const ElfW(Rela) & relocation : std::span(std::bit_cast<const ElfW(Rela)*>(table(start)),
                                                   tags[size] / sizeof(ElfW(Rela)))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != kJumpSlot && type != kGlobalData) continue;
      const ElfW(Sym)& imported = symbols[ELF64_R_SYM(relocation.r_info)];
      if (imported.st_shndx == SHN_UNDEF && symbol == names + imported.st_name) {
        slots.push_back(image.base + relocation.r_offset);
      }
    }
  }
  return slots;
}

void overwrite(const Image& image, Address slot, void* value) {
  // The loader protects the whole pages of this segment once it has filled them.
  const auto page_size = static_cast<Address>(sysconf(_SC_PAGESIZE));
  const auto page_of = [&](Address address) { return address / page_size * page_size; };
  const ElfW(Phdr)* sealed = image.segment(PT_GNU_RELRO);
  const bool read_only = sealed != nullptr && slot >= page_of(image.base + sealed->p_vaddr) &&
                         slot < page_of(image.base + sealed->p_vaddr + sealed->p_memsz);

  void* page = std::bit_cast<void*>(page_of(slot));
  if (read_only && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) {
    throw Unavailable("cannot watch the launches of " + image.path);
  }
  *std::bit_cast<void**>(slot) = value;
  if (read_only) mprotect(page, page_size, PROT_READ);
}

}  // namespace

Redirector::Redirector(std::vector<Redirection> redirections)
    : redirections_(std::move(redirections)) {}

void Redirector::apply() {
  const std::uint64_t loads = loads_so_far();
  if (loads == loads_seen_) return;

  const std::vector<Image> images = loaded_images();
  const Image& self = *std::ranges::find_if(
      images, [](const Image& image) { return image.holds(std::bit_cast<Address>(&overwrite)); });
  for (const Redirection& redirection : redirections_) {
    const void* original = self.resolve(redirection.symbol);
    for (const Image& image : images) {
      if (&image == &self || image.resolve(redirection.symbol) != original) continue;
      for (const Address slot : import_slots(image, redirection.symbol)) {
        overwrite(image, slot, redirection.replacement);
      }
    }
  }
  loads_seen_ = loads;
}

}  // namespace wavecheck::devices
