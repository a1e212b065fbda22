// Works on JSON files, and prints a checksum for each. Usage: json text|binary|patch ROUNDS FILE...
#include <cstdint>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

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

static std::uint64_t parse_and_print(const std::string &text) {
  json document = json::parse(text);
  json edited = document;
  for (json &record : edited)
    record["summary"] = summarise(record);
  return (edited == document) + std::hash<std::string>()(edited.dump());
}

static std::uint64_t encode_and_decode(const json &document) {
  std::vector<std::uint8_t> cbor = json::to_cbor(document);
  std::vector<std::uint8_t> packed = json::to_msgpack(json::from_cbor(cbor));
  return cbor.size() + packed.size() + json::from_msgpack(packed).back().dump().size();
}

static std::uint64_t diff_and_patch(const json &records) {
  std::uint64_t sum = 0;
  for (std::size_t i = 1; i < records.size(); i++) {
    json changes = json::diff(records[i - 1], records[i]);
    sum += changes.size() + records[i - 1].patch(changes).flatten().size();
  }
  return sum;
}

int main(int argc, char **argv) {
  for (int i = 3; i < argc; i++) {
    std::string kind = argv[1];
    std::ostringstream text;
    text << std::ifstream(argv[i]).rdbuf();
    json document = kind == "text" ? json() : json::parse(text.str());
    std::uint64_t check = 0;
    for (int left = std::stoi(argv[2]); left > 0; left--)
      check += kind == "text"     ? parse_and_print(text.str())
               : kind == "binary" ? encode_and_decode(document)
                                  : diff_and_patch(document);
    std::cout << argv[i] << ' ' << check << '\n';
  }
}
