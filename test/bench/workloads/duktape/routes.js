// For training: builds a road map, finds shortest routes in it, and describes them.
(function (seed, rounds) {
  var state = Number(seed);
  function random(limit) {
    state = (state * 48271) % 2147483647;
    return state % limit;
  }

  function Heap() { this.items = []; }
  Heap.prototype.push = function (item) {
    var items = this.items, at = items.length;
    while (at > 0 && items[(at - 1) >> 1].cost > item.cost) {
      items[at] = items[(at - 1) >> 1];
      at = (at - 1) >> 1;
    }
    items[at] = item;
  };
  Heap.prototype.pop = function () {
    var items = this.items, top = items[0], last = items.pop(), at = 0, child;
    if (!items.length) return top;
    while ((child = 2 * at + 1) < items.length) {
      if (child + 1 < items.length && items[child + 1].cost < items[child].cost) child++;
      if (last.cost <= items[child].cost) break;
      items[at] = items[child];
      at = child;
    }
    items[at] = last;
    return top;
  };

  function makeMap(size) {
    var towns = [];
    for (var i = 0; i < size; i++)
      towns.push({ name: "town " + i, x: random(1000), y: random(1000), roads: [] });
    towns.forEach(function (town, i) {
      [1, 2 + random(9), 11 + random(50)].forEach(function (step) {
        var to = towns[(i + step) % size], dx = to.x - town.x, dy = to.y - town.y;
        town.roads.push({ to: to, length: Math.round(Math.sqrt(dx * dx + dy * dy)) });
      });
    });
    return towns;
  }

  function route(from, goal) {
    var done = {}, open = new Heap();
    open.push({ town: from, cost: 0, before: null });
    for (;;) {
      var here = open.pop(), roads = here.town.roads;
      if (here.town === goal) return here;
      if (done[here.town.name]) continue;
      done[here.town.name] = true;
      for (var i = 0; i < roads.length; i++)
        open.push({ town: roads[i].to, cost: here.cost + roads[i].length, before: here });
    }
  }

  function describe(stop) {
    return (stop.before ? describe(stop.before) + " > " : "") + stop.town.name;
  }

  var check = 0;
  for (var round = 0; round < Number(rounds); round++) {
    var towns = makeMap(300);
    for (var trip = 0; trip < 4; trip++)
      check += describe(route(towns[random(300)], towns[random(300)])).length;
  }
  return check;
})
