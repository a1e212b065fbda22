/// Writes JSON log events, parses them with std.json, and sends them through a pipeline of filters
/// (std.regex), expression trees and sinks, which are classes, interfaces and delegates.
///
/// Usage: logs train|measure|write|tabulate ROUNDS. The first two have different messages, rules and
/// formulas. The others only write events, or sort them and print a table.
module logs;

import std.algorithm, std.array, std.conv, std.format, std.json, std.random, std.range, std.regex;
import std.stdio;

struct Event {
  string level, service, message;
  long[string] numbers;
}

abstract class Formula {
  abstract long evaluate(ref const Event event);
}

final class Constant : Formula {
  long value;
  this(long value) { this.value = value; }
  override long evaluate(ref const Event) { return value; }
}

final class Field : Formula {
  string name;
  this(string name) { this.name = name; }
  override long evaluate(ref const Event event) { return event.numbers.get(name, 0); }
}

final class Binary : Formula {
  Formula left, right;
  long function(long, long) combine;
  this(Formula left, Formula right, long function(long, long) combine) {
    this.left = left, this.right = right, this.combine = combine;
  }
  override long evaluate(ref const Event event) {
    return combine(left.evaluate(event), right.evaluate(event));
  }
}

/// Reads reverse Polish notation.
Formula parseFormula(string text) {
  long function(long, long)[string] operators = [
    "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b,
    "/": (a, b) => b ? a / b : 0, "max": (a, b) => max(a, b),
  ];
  Formula[] stack;
  foreach (word; text.split) {
    if (auto combine = word in operators)
      stack = stack[0 .. $ - 2] ~ new Binary(stack[$ - 2], stack[$ - 1], *combine);
    else
      stack ~= word[0] <= '9' ? new Constant(word.to!long) : new Field(word);
  }
  return stack[0];
}

interface Stage {
  void accept(ref const Event event);
}

class Filter : Stage {
  bool delegate(ref const Event) passes;
  Stage next;
  this(bool delegate(ref const Event) passes, Stage next) { this.passes = passes, this.next = next; }
  void accept(ref const Event event) {
    if (passes(event))
      next.accept(event);
  }
}

class Tally : Stage {
  Regex!char pattern;
  long[string] counts;
  this(string pattern) { this.pattern = regex(pattern); }
  void accept(ref const Event event) {
    foreach (found; event.message.matchAll(pattern))
      counts[found[1]]++;
  }
}

class Sum : Stage {
  Formula formula;
  long total;
  this(string text) { formula = parseFormula(text); }
  void accept(ref const Event event) { total += formula.evaluate(event); }
}

struct Input {
  string[] messages, patterns, formulas;
  uint seed;
}

enum TRAIN = Input(
  ["GET /shop/item/%d from 10.0.%d.7 took long", "user ann%d@example.org signed in after %d tries",
   "cache miss for key session:%d:%d", "payment %d declined with code E%d"],
  [`(\w+)@\w+\.org`, `from (\d+\.\d+\.\d+)`, `(GET|POST) /\w+`, `code (E\d)`],
  ["bytes millis 1 + /", "millis 3 * retries 100 * +", "bytes 512 - 0 max retries +"], 1);

enum MEASURE = Input(
  ["job build-%d on node%d.example.net ended \"well\"", "disk /dev/sd%d is %d percent full",
   "PUT /api/v2/doc/%d?rev=%d stored", "mail to bob.%d@example.com queued as Q%d", "tick %d %d"],
  [`on (node\d+)\.\w+`, `(\d+) percent`, `[?&](rev|id)=\d+`, `to ([a-z]+)\.\d+@`],
  ["retries 1 + millis *", "bytes 1024 / millis max 7 -", "millis millis * bytes + 10 /"], 2);

string writeEvent(ref const Input input, ref Mt19937 random) {
  JSONValue event = [
    "level": ["debug", "info", "info", "info", "warning", "error"].choice(random),
    "service": ["front", "store", "mail"].choice(random),
    "message": format(input.messages[uniform(0, $, random)], uniform(0, 5000, random),
                      uniform(0, 100, random)),
  ];
  event["numbers"] = ["bytes": uniform(0, 99_999, random), "millis": uniform(0, 900, random),
                      "retries": uniform(0, 4, random)];
  return event.toString;
}

Event readEvent(string line) {
  auto json = parseJSON(line);
  auto event = Event(json["level"].str, json["service"].str, json["message"].str);
  foreach (string name, value; json["numbers"])
    event.numbers[name] = value.integer;
  return event;
}

size_t tabulate(Event[] events) {
  events.multiSort!((a, b) => a.service < b.service, (a, b) => a.message > b.message);
  auto table = appender!string;
  foreach (group; events.chunkBy!((a, b) => a.service == b.service))
    foreach (event; group)
      table.formattedWrite("%-8s|%10.3f|%-(%s/%)\n", event.service, event.numbers["bytes"] / 7.0,
                           event.message.splitter(' ').map!(word => word.retro.to!string));
  return table[].hashOf;
}

void main(string[] arguments) {
  const input = arguments[1] == "train" ? TRAIN : MEASURE;
  auto random = Mt19937(input.seed);
  string[] lines;
  foreach (i; 0 .. 2000)
    lines ~= writeEvent(input, random);

  if (arguments[1].among("write", "tabulate")) {
    auto events = lines.map!readEvent.array;
    foreach (round; 0 .. arguments[2].to!int)
      writeln(arguments[1] == "write" ? lines.map!(_ => writeEvent(input, random).length).sum
                                      : tabulate(events.dup));
    return;
  }

  auto tallies = input.patterns.map!(pattern => new Tally(pattern)).array;
  auto sums = input.formulas.map!(formula => new Sum(formula)).array;
  Stage[] stages;
  foreach (tally; tallies)
    stages ~= new Filter((ref const Event event) => event.level != "debug", tally);
  foreach (sum; sums)
    stages ~= new Filter((ref const Event event) => event.service != "mail", sum);

  foreach (round; 0 .. arguments[2].to!int)
    foreach (line; lines) {
      const event = readEvent(line);
      foreach (stage; stages)
        stage.accept(event);
    }
  writeln(tallies.map!(tally => [tally.counts.length, tally.counts.byValue.sum]),
          sums.map!(sum => sum.total));
}
