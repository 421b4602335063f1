// Reads the command line, and carries out the command that it names. docs/reference/commands.md
// describes it.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <sstream>

#include "harness/base/configured.hpp"
#include "harness/base/text.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/console.hpp"
#include "harness/runner/process.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

std::vector<Command>& commands() {
  static std::vector<Command> list;
  return list;
}

/// Puts an option's sentences under its name, and wraps them, which CLI11 does not.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() {
    constexpr std::size_t kCommandColumn = 12;
    column_width(kCommandColumn);
    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }

  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    constexpr std::size_t kWidth = 80;
    const std::string indent(5, ' ');
    std::string text = "  " + make_option_name(option, is_positional);
    if (!is_positional && option->get_type_size() != 0 && !option->get_type_name().empty())
      text += " " + option->get_type_name();
    std::string line = indent;
    std::istringstream words(option->get_description());
    for (std::string word; words >> word; line += " " + word) {
      if (line.size() + word.size() >= kWidth) text += "\n" + std::exchange(line, indent);
    }
    return text + "\n" + line + "\n";
  }
};

/// CLI11 would only say that the word was not expected.
void check_spelling(const CLI::App& app, const std::vector<std::string>& words) {
  if (words.empty() || words[0].starts_with('-')) return;
  std::vector<std::string> names = names_of(commands());
  names.emplace_back("test");
  index_of_name("command", words[0], names);
  if (words[0] == "test")
    throw UsageError("only the ./wavecheck script runs the tests; or use ctest");
  names.clear();
  for (const CLI::Option* option : app.get_subcommand(words[0])->get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const std::string& word : words) {
    if (word == "--") return;
    if (word.starts_with("--")) index_of_name("option", word.substr(0, word.find('=')), names);
  }
}

/// Before anything can fail, even the reading of the command line. The wavecheck script, which sets
/// the variable, does so before there is a program.
void clear_out_folder(std::vector<std::string> words) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread yet.
  if (std::getenv("WAVECHECK_OUT_IS_CLEAR") != nullptr) return;
  words.insert(words.begin(), std::string(kConfigured.source_folder) + "/scripts/clear-out-folder");
  if (!run_command(std::move(words))) throw Unavailable("cannot make way for this run's files");
}

Status dispatch(int count, char** words) {
  CLI::App app("wavecheck finds bugs in HIP and Triton kernels, with or without an AMD GPU.",
               "wavecheck");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_help_flag("-h,--help", "Print this help.");
  app.set_version_flag("--version", std::string("wavecheck ") + kConfigured.version,
                       "Print the version.");
  app.require_subcommand(0, 1);
  const std::vector<std::string> arguments(words + 1, words + count);
  // CLI11 would read a word in brackets as a list.
  std::vector<std::string> after_dashes;
  if (const auto dashes = std::ranges::find(arguments, "--");
      dashes != arguments.end() && arguments[0] == "exec") {
    after_dashes.assign(dashes + 1, arguments.end());
    count -= static_cast<int>(after_dashes.size()) + 1;
  }
  std::map<std::string, Action> actions;
  for (const Command& command : commands()) {
    actions[command.name] = command.declare(Options(
        app.add_subcommand(command.name, command.summary)->group("Commands"), after_dashes));
  }
  // Set last, since the commands would inherit it.
  app.footer(
      "`wavecheck COMMAND --help` prints the options of a command.\n"
      "`wavecheck --cmake-dir` prints the folder of the CMake package, for find_package.\n"
      "In a checkout, `./wavecheck test` builds everything and runs the project's own tests.\n"
      "The first command builds wavecheck for your PyTorch, which takes some minutes.");
  // Under `exec`, our own workers would get its device as well as theirs.
  unsetenv("WAVECHECK_EXEC");  // NOLINT(concurrency-mt-unsafe): no other thread yet.
  clear_out_folder(arguments);
  check_spelling(app, arguments);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::passed;
  } catch (const CLI::ParseError& error) {
    throw UsageError(printable(error.what()) + "; see --help");
  }
  if (app.get_subcommands().empty()) {
    throw UsageError(fmt::format("name a command: {} or test; see --help",
                                 fmt::join(names_of(commands()), ", ")));
  }
  catch_stop_signals();
  return actions.at(app.get_subcommands().front()->get_name())(
      {command_text(arguments), host_name(),
       fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)))});
}

int complain(const std::exception& error, Status status) {
  print(stderr, "wavecheck: " + printable(error.what()) + "\n");
  return static_cast<int>(status);
}

/// CLI11 would take an empty word for a value.
Options::Read needing_value(const std::string& name, const Options::Read& read) {
  return [name, read](const std::string& text) {
    if (text.empty()) throw UsageError(name + " needs a value");
    read(text);
  };
}

}  // namespace

CommandRegistration::CommandRegistration(Command command) {
  const auto place = std::ranges::upper_bound(commands(), command.rank, {}, &Command::rank);
  commands().insert(place, std::move(command));
}

// Options is defined here so that CLI11 is compiled once.

void Options::call(const std::string& name, const std::string& value, const std::string& help,
                   const Read& read) const {
  command_->add_option_function<std::string>(name, needing_value(name, read), help)
      ->type_name(value);
}

void Options::call_with_or_without(const std::string& name, const std::string& value,
                                   const std::string& help, const Read& read) const {
  command_->add_option_function<std::string>(name, read, help)->type_name(value)->expected(0, 1);
}

void Options::flag(const std::string& name, const std::string& help,
                   const std::function<void()>& set) const {
  command_->add_flag_callback(name, set, help);
}

void Options::text(const std::string& name, const std::string& value, const std::string& help,
                   std::string& into) const {
  call(name, value, help, [&into](const std::string& text) { into = text; });
}

void Options::texts(const std::string& name, const std::string& value, const std::string& help,
                    std::vector<std::string>& into) const {
  command_->add_option(name, into, help + " This option may be repeated.")
      ->type_name(value)
      ->allow_extra_args(false);
}

void Options::word(const std::string& name, const std::string& help, std::string& into) const {
  command_->add_option(name, into, help)->required();
}

void Options::words(const std::string& name, const std::string& help,
                    std::vector<std::string>& into) const {
  command_->add_option(name, into, help)->required();
}

bool Options::was_given(const std::string& name) const {
  return command_->count(name) > 0;
}

}  // namespace wavecheck

int main(int count, char** words) {
  using wavecheck::Status;
  wavecheck::survive_failed_writes();
  try {
    return static_cast<int>(wavecheck::dispatch(count, words));
  } catch (const wavecheck::UsageError& error) {
    return wavecheck::complain(error, Status::wrong_call);
  } catch (const std::exception& error) {
    return wavecheck::complain(error, Status::incomplete);
  }
}
