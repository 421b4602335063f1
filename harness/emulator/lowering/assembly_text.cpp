#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>

#include <set>
#include <string_view>

#include "harness/emulator/lowering/assembly.hpp"

namespace wavecheck::emulator {
namespace {

/// Writes "${1}" as "$1", and an immediate operand as its value.
std::string substitute_operands(llvm::StringRef text,
                                const std::vector<AssemblyOperand>& operands) {
  std::string result;
  for (std::size_t at = 0; (at = text.find('$')) != llvm::StringRef::npos;) {
    result += text.take_front(at);
    text = text.drop_front(at + 1);
    if (text.starts_with("|")) continue;  // Clang's escape for the bar.
    const bool braced = text.consume_front("{");
    unsigned number = 0;
    if (text.consumeInteger(10, number) || number >= operands.size()) {
      result += '$';
      continue;
    }
    if (braced) text = text.split('}').second;
    const auto* value = llvm::dyn_cast_or_null<llvm::ConstantInt>(operands[number].input);
    result += operands[number].is_immediate && value != nullptr
                  ? std::to_string(value->getSExtValue())
                  : "$" + std::to_string(number);
  }
  return result + text.str();
}

/// The assembler takes spaces for commas. Neither separates within brackets.
std::vector<std::string> words_of(llvm::StringRef line) {
  std::vector<std::string> words(1);
  int depth = 0;
  for (const char letter : line) {
    if (letter == '[' || letter == '(') ++depth;
    if (letter == ']' || letter == ')') --depth;
    if (!llvm::isSpace(letter) && (letter != ',' || depth > 0)) {
      words.back() += letter;
    } else if (depth == 0) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

AssemblyStatement parse_statement(llvm::StringRef line, const std::vector<std::string>& words) {
  static const std::set<std::string_view> kFlags = {
      "clamp",           "dlc",        "glc", "lds", "nt", "off",
      "row_half_mirror", "row_mirror", "sc0", "sc1", "slc"};
  llvm::StringRef mnemonic = words.front();
  for (const char* suffix : {"_dpp", "_e32", "_e64"}) mnemonic.consume_back(suffix);
  AssemblyStatement statement{line.str(), mnemonic.lower()};
  for (const llvm::StringRef word : llvm::drop_begin(words)) {
    if (word.contains(':') || kFlags.contains(word)) {
      const auto [name, value] = word.split(':');
      statement.modifiers[name.str()] = value.str();
    } else {
      statement.operands.push_back(word.str());
    }
  }
  return statement;
}

}  // namespace

std::vector<AssemblyOperand> assembly_operands(const llvm::CallInst& call) {
  std::vector<AssemblyOperand> operands;
  unsigned arguments = 0;
  unsigned outputs = 0;
  for (const auto& constraint :
       llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->ParseConstraints()) {
    if (constraint.Type == llvm::InlineAsm::isClobber) continue;
    AssemblyOperand operand;
    if (constraint.isIndirect) {
      ++arguments;
    } else if (constraint.Type == llvm::InlineAsm::isOutput) {
      operand.output = outputs++;
    } else {
      operand.input = call.getArgOperand(arguments++);
      const llvm::StringRef code = constraint.Codes.front();
      if (unsigned tied = 0; !code.getAsInteger(10, tied)) operand.output = operands[tied].output;
      operand.is_immediate = code.size() == 1 && llvm::StringRef("inIJABC").contains(code);
    }
    operands.push_back(operand);
  }
  return operands;
}

std::vector<AssemblyStatement> parse_assembly(const llvm::CallInst& call) {
  const std::string text =
      substitute_operands(llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->getAsmString(),
                          assembly_operands(call));
  std::vector<AssemblyStatement> statements;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    line = line.split(';').first.split("//").first.trim();
    const std::vector<std::string> words = words_of(line);
    if (!words.empty()) statements.push_back(parse_statement(line, words));
  }
  return statements;
}

std::optional<unsigned> operand_number(llvm::StringRef text) {
  unsigned number = 0;
  if (!text.consume_front("$") || text.getAsInteger(10, number)) return std::nullopt;
  return number;
}

}  // namespace wavecheck::emulator
