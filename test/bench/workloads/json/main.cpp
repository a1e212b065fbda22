// Parses JSON files, visits their values, and writes them out again. Usage: json ROUNDS FILE...
#include <cstdint>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>

using nlohmann::json;

static std::uint64_t summarise(const json &value) {
  std::uint64_t sum = value.size();
  if (value.is_object()) {
    for (const auto &[key, member] : value.items())
      sum = sum * 31 + key.size() + summarise(member);
  } else if (value.is_array()) {
    for (const json &element : value)
      sum = sum * 31 + summarise(element);
  } else if (value.is_string()) {
    sum += value.get_ref<const std::string &>().size();
  } else if (value.is_number()) {
    sum += value.get<std::int64_t>();
  }
  return sum;
}

static std::uint64_t process(const std::string &text) {
  json document = json::parse(text);
  json edited = document;
  for (json &record : edited)
    record["summary"] = summarise(record);
  return (edited == document) + std::hash<std::string>()(edited.dump());
}

int main(int argc, char **argv) {
  for (int i = 2; i < argc; i++) {
    std::ostringstream text;
    text << std::ifstream(argv[i]).rdbuf();
    std::uint64_t check = 0;
    for (int left = std::stoi(argv[1]); left > 0; left--)
      check += process(text.str());
    std::cout << argv[i] << ' ' << check << '\n';
  }
}
