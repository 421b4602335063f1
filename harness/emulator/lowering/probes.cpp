// Marks the basic blocks of the source, before the pipeline copies and merges them. A probe is a
// call of `llvm.pseudoprobe`, which LLVM's utilities carry along and leave out of sizes.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>

#include <map>
#include <set>
#include <string>
#include <utility>

#include "harness/emulator/lowering/globals.hpp"
#include "harness/emulator/lowering/pipeline.hpp"
#include "harness/emulator/lowering/source_files.hpp"

namespace wavecheck::emulator {
namespace {

/// Any reader of JSON holds a number of this many bits exactly.
constexpr unsigned kIdBits = 53;

using Blocks = llvm::SmallPtrSet<const llvm::BasicBlock*, 16>;
/// Lines and columns.
using Places = std::set<std::pair<unsigned, unsigned>>;

llvm::Function* callee_of(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr ? call->getCalledFunction() : nullptr;
}

/// Finds the blocks that a lane can run without stopping the launch.
class SoundBlocks {
 public:
  /// Those that the entry leads to, less those from which every way ends in a trap.
  const Blocks& of(llvm::Function& function) {
    const auto [known, is_new] = known_.try_emplace(&function);
    if (!is_new) return known->second;
    materialize(function);
    Blocks& sound = known->second;
    sound.insert(&function.getEntryBlock());  // What a recursive call finds meanwhile.
    const Blocks doomed = doomed_blocks(function);
    sound.clear();
    for (std::vector<const llvm::BasicBlock*> open{&function.getEntryBlock()}; !open.empty();) {
      const llvm::BasicBlock* block = open.back();
      open.pop_back();
      if (!doomed.contains(block) && sound.insert(block).second)
        llvm::append_range(open, llvm::successors(block));
    }
    return sound;
  }

 private:
  bool traps(const llvm::Instruction& instruction) {
    llvm::Function* callee = callee_of(instruction);
    if (callee == nullptr) return llvm::isa<llvm::UnreachableInst>(instruction);
    const llvm::StringRef name = callee->getName();
    if (name == kAssertFunction || name == "llvm.trap" || name == "llvm.debugtrap") return true;
    return !callee->isDeclaration() && of(*callee).empty();
  }

  Blocks doomed_blocks(llvm::Function& function) {
    Blocks doomed;
    const auto is_doomed = [&](const llvm::BasicBlock* block) { return doomed.contains(block); };
    for (const llvm::BasicBlock* block : llvm::post_order(&function)) {
      if (llvm::any_of(*block, [&](const llvm::Instruction& each) { return traps(each); }) ||
          (!llvm::succ_empty(block) && llvm::all_of(llvm::successors(block), is_doomed)))
        doomed.insert(block);
    }
    return doomed;
  }

  std::map<const llvm::Function*, Blocks> known_;
};

void add_place(Places& places, const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc().get();
  if (location != nullptr && location->getLine() != 0 &&
      location->getFilename() == instruction.getFunction()->getSubprogram()->getFilename())
    places.emplace(location->getLine(), location->getColumn());
}

/// Where a block's code is. It has none if it only joins other blocks, or ends variables' lives.
Places places_of(const llvm::BasicBlock& block) {
  Places places;
  if (block.isEntryBlock()) places.emplace(block.getParent()->getSubprogram()->getLine(), 0);
  for (const llvm::Instruction& instruction : block) {
    const bool is_jump = instruction.isTerminator() && instruction.getNumSuccessors() <= 1;
    if (!is_jump && !instruction.isLifetimeStartOrEnd()) add_place(places, instruction);
  }
  // An arm of a branch counts even if it only jumps, as `if (done) break;` does.
  const auto chooses = [](const llvm::BasicBlock* before) {
    return before->getUniqueSuccessor() == nullptr;
  };
  if (!places.empty() || !llvm::all_of(llvm::predecessors(&block), chooses)) return places;
  add_place(places, *block.getTerminator());
  if (!places.empty()) return places;
  for (const llvm::BasicBlock* before : llvm::predecessors(&block))
    add_place(places, *before->getTerminator());
  return places;
}

void add_probe(llvm::BasicBlock& block, BlockId id) {
  llvm::IRBuilder<> builder(&block, block.getFirstNonPHIOrDbgOrAlloca());
  builder.SetCurrentDebugLocation({});
  builder.CreateIntrinsic(llvm::Intrinsic::pseudoprobe, {},
                          {builder.getInt64(id), builder.getInt64(0), builder.getInt32(0),
                           builder.getInt64(llvm::PseudoProbeFullDistributionFactor)});
}

SourceFunction probe_function(llvm::Function& function, const Blocks& sound) {
  llvm::StringRef file = function.getSubprogram()->getFilename();
  file.consume_front("./");
  SourceFunction source{.symbol = function.getName().str(),
                        .name = short_name(function.getName().str()),
                        .file = file.str(),
                        .line = function.getSubprogram()->getLine(),
                        .is_kernel = function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL};
  // A block goes by its places and not by its number, which code for one target would shift.
  std::map<Places, unsigned> namesakes;
  for (llvm::BasicBlock& block : function) {
    const Places places = sound.contains(&block) ? places_of(block) : Places();
    if (places.empty()) continue;
    std::string key = source.symbol + " " + source.file + " " + llvm::utostr(namesakes[places]++);
    SourceBlock& added = source.blocks.emplace_back();
    for (const auto& [line, column] : places) {
      key += " " + llvm::utostr(line) + ":" + llvm::utostr(column);
      if (added.lines.empty() || added.lines.back() != line) added.lines.push_back(line);
    }
    added.id = llvm::xxh3_64bits(key) & llvm::maskTrailingOnes<BlockId>(kIdBits);
    add_probe(block, added.id);
  }
  return source;
}

bool is_authors(const llvm::Function& function) {
  const llvm::DISubprogram* source = function.getSubprogram();
  return source != nullptr && source->getLine() != 0 && !is_system_header(source->getFilename()) &&
         !is_library_header(source->getFilename());
}

}  // namespace

std::vector<SourceFunction> add_probes(llvm::Module& module) {
  llvm::SetVector<llvm::Function*> used;
  for (llvm::Function& function : module) {
    if (function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL && !function.isDeclaration())
      used.insert(&function);
  }
  SoundBlocks sound_blocks;
  std::vector<SourceFunction> functions;
  for (std::size_t next = 0; next < used.size(); ++next) {  // NOLINT(*-loop-convert): it grows.
    llvm::Function& function = *used[next];
    const Blocks& sound = sound_blocks.of(function);
    for (const llvm::BasicBlock& block : function) {
      if (!sound.contains(&block)) continue;
      for (const llvm::Instruction& instruction : block) {
        llvm::Function* callee = callee_of(instruction);
        if (callee != nullptr && !callee->isDeclaration()) used.insert(callee);
      }
    }
    if (!sound.empty() && is_authors(function))
      functions.push_back(probe_function(function, sound));
  }
  return functions;
}

}  // namespace wavecheck::emulator
