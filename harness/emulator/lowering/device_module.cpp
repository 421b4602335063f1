#include "harness/emulator/lowering/device_module.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "harness/emulator/lowering/globals.hpp"
#include "harness/emulator/lowering/library.hpp"
#include "harness/emulator/lowering/lowering.hpp"
#include "harness/emulator/lowering/pipeline.hpp"
#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {
namespace {

/// The length of the LLVM bitcode file at `image`, which the compiler embeds without one. Nothing
/// if it is not bitcode.
std::optional<std::size_t> bitcode_size(const std::byte* image) {
  // After its magic number a file is a series of blocks, of which the string table is the last.
  // Each starts with a word that gives its kind and a word that counts the words of its body.
  constexpr std::uint32_t kMagic = 0xdec04342;
  constexpr std::uint32_t kEnterBlock = 1;
  constexpr std::uint32_t kStringTable = 23;
  const auto word = [image](std::size_t index) {
    std::uint32_t value = 0;
    std::memcpy(&value, image + (index * sizeof value), sizeof value);
    return value;
  };
  if (image == nullptr || word(0) != kMagic) return std::nullopt;
  for (std::size_t at = 1; (word(at) & 3) == kEnterBlock;) {
    const std::uint32_t kind = (word(at) >> 2) & 0xff;
    at += 2 + std::size_t{word(at + 1)};
    if (kind == kStringTable) return at * sizeof(std::uint32_t);
  }
  return std::nullopt;
}

}  // namespace

struct DeviceModule::Parsed {
  explicit Parsed(GlobalMemory& memory) : globals(memory) {}

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  std::string target;
  Pipeline pipeline;
  Globals globals;
  /// Settled before the first kernel is prepared, since kernels share their callees.
  std::optional<std::vector<SourceFunction>> functions;
};

DeviceModule::DeviceModule(const std::byte* image, GlobalMemory& memory)
    : image_(image), memory_(memory) {}

DeviceModule::~DeviceModule() = default;

DeviceModule::Parsed& DeviceModule::parsed() {
  if (parsed_) return *parsed_;
  const auto size = bitcode_size(image_);
  if (!size) throw ModuleError("the device code is not LLVM bitcode: it was built for a real GPU");
  auto parsed = std::make_unique<Parsed>(memory_);
  const llvm::MemoryBufferRef buffer({reinterpret_cast<const char*>(image_), *size}, "device code");
  auto module = llvm::getLazyBitcodeModule(buffer, parsed->context);
  if (!module) {
    throw ModuleError("cannot read the device code: " + llvm::toString(module.takeError()));
  }
  parsed->module = std::move(*module);
  for (const llvm::Function& function : *parsed->module) {
    parsed->target = function.getFnAttribute("target-cpu").getValueAsString().str();
    if (!parsed->target.empty()) break;
  }
  for (llvm::Function& function : *parsed->module) {
    if (function.getName().starts_with("__ocml_") && computes_itself(function.getName()))
      function.deleteBody();
  }
  parsed_ = std::move(parsed);
  return *parsed_;
}

const std::string& DeviceModule::target() {
  return parsed().target;
}

void DeviceModule::probe() {
  if (!is_probed_ && parsed_ && parsed_->functions)
    throw std::logic_error("blocks can be counted only from before the first use of a kernel");
  is_probed_ = true;
}

const std::vector<SourceFunction>& DeviceModule::source_functions() {
  Parsed& unit = parsed();
  if (!unit.functions)
    unit.functions = is_probed_ ? add_probes(*unit.module) : std::vector<SourceFunction>();
  return *unit.functions;
}

std::shared_ptr<const Program> DeviceModule::lower(const std::string& mangled_name) {
  source_functions();
  Parsed& unit = parsed();
  const Profile* profile = find_profile(unit.target);
  if (profile == nullptr) throw ModuleError("the emulator has no profile for " + unit.target);
  llvm::Function* kernel = unit.module->getFunction(mangled_name);
  if (kernel == nullptr || kernel->isDeclaration()) {
    throw ModuleError("the device code has no kernel " + short_name(mangled_name));
  }
  try {
    unit.pipeline.prepare_kernel(*kernel, *profile);
    return std::make_shared<Program>(lower_kernel(*kernel, unit.globals, *profile));
  } catch (const Unsupported& what) {
    throw Inexecutable("the emulator cannot execute " + short_name(mangled_name) + ", which has " +
                       what.what());
  }
}

Allocation& DeviceModule::variable(const std::string& mangled_name) {
  Parsed& unit = parsed();
  const llvm::GlobalVariable* variable = unit.module->getNamedGlobal(mangled_name);
  if (variable == nullptr) {
    throw ModuleError("the device code has no variable " + short_name(mangled_name));
  }
  try {
    return unit.globals.of(*variable);
  } catch (const Unsupported& what) {
    throw Inexecutable(std::string("the emulator cannot initialise ") + what.what());
  }
}

}  // namespace wavecheck::emulator
