// For training: writes pages in a light mark-up, turns them into HTML, and indexes their words.
(function (seed, rounds) {
  var state = Number(seed);
  function random(limit) {
    state = (state * 48271) % 2147483647;
    return state % limit;
  }

  var SYLLABLES = "an be co di el fu go hi ka lo mi nu or pe ra si".split(" ");
  function word() {
    var text = "";
    for (var left = 1 + random(3); left > 0; left--) text += SYLLABLES[random(16)];
    return text;
  }

  function line() {
    var words = [["#", "-", "", ""][random(4)]];
    for (var left = 3 + random(9); left > 0; left--) {
      var style = random(12);
      words.push(style === 0 ? "*" + word() + "*" : style === 1 ? "[" + word() + "]" : word());
    }
    return words.join(" ");
  }

  function render(source) {
    var body = source.slice(1).trim()
      .replace(/\*(\w+)\*/g, "<b>$1</b>")
      .replace(/\[([a-z]+)\]/g, function (all, page) {
        return '<a href="' + page + '">' + page.charAt(0).toUpperCase() + page.substring(1) + "</a>";
      });
    switch (source.charAt(0)) {
    case "#": return "<h1>" + body + "</h1>";
    case "-": return "<li>" + body + "</li>";
    default: return "<p>" + body + "</p>";
    }
  }

  var check = 0;
  for (var round = 0; round < Number(rounds); round++) {
    var lines = [], index = {};
    while (lines.length < 100) lines.push(line());
    lines.forEach(function (source, number) {
      source.split(" ").forEach(function (term) { (index[term] = index[term] || []).push(number); });
    });
    var html = lines.map(render).join("\n");
    for (var i = 0; i < html.length; i++) check = (check * 31 + html.charCodeAt(i)) & 0xffffff;
    for (var term in index) check += index[term].length;
  }
  return check;
})
