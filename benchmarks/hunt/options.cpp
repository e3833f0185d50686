#include "hunt/options.hpp"

#include <charconv>
#include <sstream>
#include <stdexcept>

namespace bench::hunt {
namespace {

template <class Number>
Number number_from(const std::string& text, Number least, Number most) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc{} && stop == end && least <= value && value <= most) {
    return value;
  }
  std::ostringstream message;
  message << '\'' << text << "' is not a number from " << least << " to " << most;
  throw std::invalid_argument{message.str()};
}

contestant contestant_from(const std::string& name) {
  for (const contestant who : {contestant::objmon, contestant::standard}) {
    if (name == name_of(who)) {
      return who;
    }
  }
  throw std::invalid_argument{"no contestant is called '" + name + "'"};
}

}  // namespace

options parse_options(const std::vector<std::string>& arguments) {
  options chosen;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string& word = *next++;
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const auto value = [&] {
      if (equals != std::string::npos) {
        return word.substr(equals + 1);
      }
      if (next == arguments.end()) {
        throw std::invalid_argument{name + " needs a value"};
      }
      return *next++;
    };
    if (name == "--seed") {
      chosen.seed = number_from<std::uint32_t>(value(), 0, UINT32_MAX);
    } else if (name == "--replay") {
      chosen.replay = number_from<std::uint32_t>(value(), 0, UINT32_MAX);
    } else if (name == "--only") {
      chosen.only = contestant_from(value());
    } else if (name == "--seconds") {
      chosen.seconds = number_from(value(), 0.001, 600.0);
    } else if (name == "--patience") {
      chosen.patience = number_from(value(), 0.001, 86'400.0);
    } else if (word == "--list") {
      chosen.list = true;
    } else if (word == "--help" || word == "-h") {
      chosen.help = true;
    } else if (word.starts_with('-')) {
      throw std::invalid_argument{"no option is called '" + word + "'"};
    } else {
      chosen.count = number_from<std::uint32_t>(word, 1, 1'000'000);
    }
  }
  if (chosen.only && !chosen.replay) {
    throw std::invalid_argument{"--only needs --replay"};
  }
  return chosen;
}

}  // namespace bench::hunt
