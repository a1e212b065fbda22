// The demo's workload: takes orders, prices them, and writes a report. Evaluates to its main function.
(function (seed, rounds) {
  var state = Number(seed);
  function random(limit) {
    state = (state * 48271) % 2147483647;
    return state % limit;
  }

  function Order(id) {
    this.id = id;
    this.customer = "customer-" + random(200);
    this.lines = [];
    for (var left = 1 + random(5); left > 0; left--)
      this.lines.push({ item: "item-" + random(500), count: 1 + random(9), cents: random(10000) });
  }
  Order.prototype.total = function () {
    return this.lines.reduce(function (sum, line) { return sum + line.count * line.cents; }, 0);
  };

  function report(orders) {
    var spent = {};
    orders.forEach(function (order) {
      spent[order.customer] = (spent[order.customer] || 0) + order.total();
    });
    return Object.keys(spent)
      .sort(function (a, b) { return spent[b] - spent[a] || (a < b ? -1 : 1); })
      .map(function (name) { return name.toUpperCase() + ": " + spent[name]; })
      .join("\n");
  }

  var check = 0;
  for (var round = 0; round < Number(rounds); round++) {
    var orders = [];
    for (var id = 0; id < 1000; id++) orders.push(new Order(id));
    check += report(orders).length + JSON.parse(JSON.stringify(orders.slice(0, 100))).length;
  }
  return check;
})
