// Counts the matches of patterns in a text. Usage: xpressive ROUNDS PATTERNS TEXT
//
// A regular expression that Boost.Xpressive compiles at run time is a graph of objects, and each
// step of a match is a virtual call.
#include "old_boost.hpp"

#include <boost/xpressive/xpressive_dynamic.hpp>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

using namespace boost::xpressive;

static std::vector<std::string> lines_of(const char *path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);)
    lines.push_back(line);
  return lines;
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  const std::vector<std::string> text = lines_of(argv[3]);
  for (const std::string &pattern : lines_of(argv[2])) {
    const sregex regex = sregex::compile(pattern);
    smatch match;
    long matches = 0, length = 0;
    for (int left = std::stoi(argv[1]); left > 0; left--) {
      for (const std::string &line : text) {
        if (regex_search(line, match, regex)) {
          matches++;
          length += match.length();
        }
      }
    }
    std::cout << matches << ' ' << length << ' ' << pattern << '\n';
  }
  return text.empty();
}
