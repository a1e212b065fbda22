// For measuring: a spreadsheet that parses formulas, works them out, and saves the result.
// It avoids Array.prototype.sort, whose pivots Duktape seeds from the clock: counts must repeat.
(function (seed, rounds) {
  var state = Number(seed);
  function random(limit) {
    state = (state * 48271) % 2147483647;
    return state % limit;
  }

  var COLUMNS = "ABCDEFGH", ROWS = 40;
  function above(row) { return COLUMNS.charAt(random(8)) + random(row); }
  function formula(row) {
    switch (row ? random(5) : 0) {
    case 0: return String(random(1000));
    case 1: return above(row) + " + " + above(row) + " / " + (2 + random(7));
    case 2: return "(" + above(row) + " - " + above(row) + ") * 0." + (1 + random(9));
    case 3: return "max(" + above(row) + ", " + above(row) + ", " + random(500) + ")";
    default: return "mean(" + [above(row), above(row), above(row)].join(", ") + ")";
    }
  }

  var FUNCTIONS = {
    max: function (values) { return Math.max.apply(null, values); },
    mean: function (values) {
      return values.reduce(function (sum, value) { return sum + value; }) / values.length;
    }
  };

  function Parser(text) {
    this.tokens = text.match(/[A-H]\d+|[a-z]+|[\d.]+|\S/g);
    this.at = 0;
  }
  Parser.prototype.take = function (choices) {
    var token = this.tokens[this.at];
    return token !== undefined && choices.indexOf(token) >= 0 ? this.tokens[this.at++] : null;
  };
  Parser.prototype.chain = function (operators, operand) {
    var node = operand.call(this), operator;
    while ((operator = this.take(operators)))
      node = { kind: operator, parts: [node, operand.call(this)] };
    return node;
  };
  Parser.prototype.sum = function () { return this.chain("+-", this.product); };
  Parser.prototype.product = function () { return this.chain("*/", this.atom); };
  Parser.prototype.atom = function () {
    var token = this.tokens[this.at++], node;
    if (token === "(") {
      node = this.sum();
    } else if (this.take("(")) {
      node = { kind: "call", name: token, parts: [] };
      do node.parts.push(this.sum()); while (this.take(","));
    } else {
      return token < "A" ? { kind: "number", value: +token } : { kind: "cell", name: token };
    }
    this.take(")");
    return node;
  };

  function recalculate(cells) {
    var values = {};
    function evaluate(node) {
      if (node.kind === "number") return node.value;
      if (node.kind === "cell") return values[node.name];
      var parts = node.parts.map(evaluate);
      switch (node.kind) {
      case "+": return parts[0] + parts[1];
      case "-": return parts[0] - parts[1];
      case "*": return parts[0] * parts[1];
      case "/": return parts[0] / parts[1];
      default: return FUNCTIONS[node.name](parts);
      }
    }
    for (var name in cells) values[name] = Math.floor(evaluate(cells[name]));
    return values;
  }

  var check = 0;
  for (var round = 0; round < Number(rounds); round++) {
    var cells = {}, values;
    for (var row = 0; row < ROWS; row++)
      for (var column = 0; column < 8; column++)
        cells[COLUMNS.charAt(column) + row] = new Parser(formula(row)).sum();
    for (var edit = 0; edit < 5; edit++) {
      cells[above(1)] = { kind: "number", value: random(1000) };
      values = recalculate(cells);
      check += values["H" + (ROWS - 1)];
    }
    check += JSON.stringify(values).length;
  }
  return check;
})
