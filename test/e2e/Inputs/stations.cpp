// Takes weather reports through much of nlohmann/json: text, binary formats, pointers, patches and
// exceptions. Usage: stations DAYS
#include <cstdint>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <string>

using nlohmann::json;

static std::minstd_rand dice;

static json report(int station) {
  json result = {{"station", "S\u00f8r\t" + std::to_string(station)}, {"manned", dice() % 4 == 0}};
  for (int left = dice() % 8; left >= 0; left--) {
    json &reading = result["readings"].emplace_back();
    reading["celsius"] = static_cast<int>(dice() % 600) / 8.0 - 30;
    reading["wind"] = dice() % 5 ? json(dice() % 40) : json();
  }
  return result;
}

// A missing wind speed throws, from deep in the library.
static std::uint64_t first_winds(const json &reports) {
  const json::json_pointer wind("/readings/0/wind");
  std::uint64_t sum = 0;
  for (const json &each : reports) {
    try {
      sum += each.at(wind).get<unsigned>();
    } catch (const json::type_error &error) {
      sum += error.id;
    }
  }
  return sum;
}

static std::uint64_t damaged_at(const std::string &text) {
  try {
    return json::parse(text.substr(0, 1 + dice() % 500)).size();
  } catch (const json::parse_error &error) {
    return error.byte;
  }
}

int main(int, char **argv) {
  std::uint64_t check = 0;
  json yesterday = json::array();
  for (int days = std::stoi(argv[1]); days > 0; days--) {
    json today;
    for (int station = 0; station < 100; station++)
      today += report(station);
    std::string text = today.dump(days % 3 - 1);
    json received = json::from_msgpack(json::to_msgpack(json::parse(text)));
    json changes = json::diff(yesterday, received);
    check = check * 31 + text.size() + changes.size() + (received == today);
    check += first_winds(received) + damaged_at(text) + received.flatten().size();
    yesterday = std::move(received);
  }
  std::cout << check << '\n';
}
