/* Puts the report's data into the page. page.c writes the rows, and flame.h numbers the shades. */

const numbered = (...keys) => Object.fromEntries(keys.map((key, index) => [key, index]));
const CALL = numbered("count", "isFixable", "shade", "callee", "host", "caller", "place", "verb",
                      "why", "remedy", /* filled in here: */ "frame");
const FUNCTION = numbered("name", "place", "state", "phase", "samples", "lost", "before", "after",
                          "budget", "spent", "inlined", "promoted", "overBudget",
                          /* filled in here: */ "used");
const SHADES = [
  ["inlined", "inlined"],
  ["promoted", "promoted"],
  ["too-costly", "too costly"],
  ["over-budget", "over the budget"],
  ["other-file", "in another file"],
  ["not-inlinable", "cannot be inlined"],
  ["other-reason", "other reason"],
  ["lost", "samples lost"],
  ["absent", "in no record"],
  ["unjudged", "no verdict"],
];
const LAST_DONE_SHADE = 1;
const UNJUDGED = SHADES.length - 1;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { texts } = data;
const tree = new FrameTree(data.frames);
const unit = data.no_profile ? "calls" : "samples";

const figure = (number) => number.toLocaleString("en");
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
const frameName = (frame) => (frame ? texts[tree.name[frame]] : "all");
const frameShade = (frame) => (frame ? tree.shade[frame] : UNJUDGED);

function swatch(shade) {
  const made = element("span", { className: "swatch", title: SHADES[shade][1] });
  made.style.background = `var(--${SHADES[shade][0]})`;
  return made;
}

function showActions(address) {
  for (const { stake, setting, why, caveat, calls, tag } of data.actions) {
    const onclick = () => {
      address.change({ tab: "", search: `"${tag}"`, sort: "", page: "" });
      byId("tables").scrollIntoView();
      byId("table").focus({ preventScroll: true });
    };
    const aside = element("span", { className: "quiet" }, caveat);
    const words = element("div", {}, element("p", {}, element("code", {}, setting)),
                          element("p", {}, why, " ", aside));
    const label = `Show ${figure(calls)} call${calls > 1 ? "s" : ""}`;
    const parts = [element("strong", {}, stake), words, element("button", { onclick }, label)];
    byId("actions").querySelector("ol").append(element("li", {}, ...parts));
  }
  byId("about-actions").append(data.about_actions);
}

function showSummary() {
  const records = Object.entries(data.records).filter(([, count]) => count);
  const phases = records.map(([phase, count]) => `${figure(count)} ${phase}`).join(", ");
  const profile = data.profile.split("/").pop();
  document.title = `afdo report: ${profile}`;
  byId("subject").title = data.profile;
  byId("subject").append(`${profile} \u00b7 hot from a count of ${figure(data.hot_count)}`,
                         ` \u00b7 records: ${phases}`);
  for (const { problem, remedy } of data.findings)
    byId("findings").append(
      element("p", { className: "finding" }, element("strong", {}, problem), remedy));
  const card = (value, meaning) =>
    byId("summary").append(element("div", {}, element("strong", {}, value), meaning));
  const { samples } = data;
  if (samples) {
    card(percent(samples.applied, samples.total), "of samples applied");
    card(percent(samples.recovered, samples.total), "recovered");
    card(percent(samples.lost, samples.total), "lost");
    card(percent(samples.unmatched, samples.total), "in no record");
  } else {
    card("unknown", "share of samples applied");
  }
  const tallies = { inlined: data.inlined, promoted: data.promoted, "left alone": data.refused };
  for (const [meaning, { calls, hot }] of Object.entries(tallies))
    card(figure(calls), `${meaning}, ${figure(hot)} hot`);
}

function describeRest(spot) {
  const NAMED = 3;
  const frames = tree.framesOf(spot);
  const weight = tree.weightOf(spot);
  const names = frames.slice(0, NAMED).map(frameName).concat(frames.length > NAMED ? "\u2026" : []);
  return [
    [element("strong", {}, `${figure(frames.length)} narrow frames`),
     ` ${figure(weight)} ${unit} (${percent(weight, tree.total[0])}) together`],
    [`Below ${frameName(tree.parent[spot.frame])}: ${names.join(", ")}`],
    ["Click to spread them out, and go through them with the arrow keys."],
  ];
}

function describeFrame(frame) {
  const call = data.calls[tree.call[frame]];
  const text = (cell) => texts[call[cell]];
  const share = percent(tree.total[frame], tree.total[0]);
  const [total, self] = [tree.total[frame], tree.self[frame]].map((count) => figure(count));
  const weight = ` ${total} ${unit} (${share}), ${self} self`;
  const lines = [[swatch(frameShade(frame)), element("strong", {}, frameName(frame)), weight]];
  if (call) {
    const verdict = `${text(CALL.verb)} in ${text(CALL.host)}`;
    lines.push([`${text(CALL.place)}: ${verdict}: ${text(CALL.why)}`]);
    if (text(CALL.remedy)) lines.push([`Fix: ${text(CALL.remedy)}`]);
  } else {
    lines.push([frame ? SHADES[frameShade(frame)][1]
                      : "Point at a frame for its verdict, and click to zoom."]);
  }
  return lines;
}

/* The panel never shrinks, or the tables would move as the pointer goes from the graph to them. */
function describe(spot) {
  byId("detail").style.minHeight = `${byId("detail").offsetHeight}px`;
  const lines = spot.isRest ? describeRest(spot) : describeFrame(spot.frame);
  byId("detail").replaceChildren(...lines.map((line) => element("p", {}, ...line)));
}

function showLegend() {
  const used = new Set(tree.shade);
  SHADES.forEach(([, meaning], shade) => {
    if (used.has(shade)) byId("legend").append(element("li", {}, swatch(shade), meaning));
  });
  byId("legend").append(
    element("li", {}, element("span", { className: "swatch comb" }), "narrow frames"));
  byId("no-profile").hidden = !data.no_profile;
  byId("no-profile").append(element("strong", {}, data.no_profile ?? ""),
    "The graph shows the records' own contexts instead, each function with the calls judged in " +
    "it, by their counts. Name the build's profile with --profile.");
}

/* The graph with its controls. In the address, `find` is the search, and `zoom` is a frame's
 * number, with "-on" after it for a box of narrow frames. */
class Graph {
  constructor(address, mark) {
    Object.assign(this, { address, mark, word: "", found: null });
    this.flame = new FlameGraph(byId("flame"), tree, {
      label: frameName,
      shade: (frame) => SHADES[frameShade(frame)][0],
      point: describe,
      zoom: (spot, gesture) => this.zoom(spot, gesture),
    });
    const search = byId("flame-search");
    search.oninput = () => address.change({ find: search.value }, "find");
    search.onkeydown = ({ key, shiftKey }) => {
      if (key === "Enter") this.step(shiftKey ? -1 : 1);
    };
    byId("next-match").onclick = () => this.step(1);
    byId("previous-match").onclick = () => this.step(-1);
    byId("reset").onclick = () => this.jumpTo(0);
  }

  zoom({ frame, isRest }, gesture) {
    this.address.change({ zoom: isRest ? `${frame}-on` : frame }, gesture);
  }

  /* The keys then act on the graph. */
  jumpTo(frame) {
    this.zoom({ frame });
    byId("flame").parentNode.scrollIntoView({ block: "nearest" });
    byId("flame").focus({ preventScroll: true });
  }

  /* The place of the zoomed frame among the matches, or -1. */
  matchInFocus() {
    const { frame, isRest } = this.flame.focus;
    return isRest ? -1 : this.found.frames.indexOf(frame);
  }

  step(by) {
    const frames = this.found?.frames;
    if (!frames?.length) return;
    const at = this.matchInFocus();
    const next = at < 0 ? Math.min(by, 0) : (at + by) % frames.length;
    this.zoom({ frame: frames.at(next) }, "matches");
  }

  describeMatches() {
    const { frames, weight } = this.found;
    if (!frames.length) return "no match";
    const at = this.matchInFocus();
    const count = at >= 0 ? `match ${figure(at + 1)} of ${figure(frames.length)}`
                          : `${figure(frames.length)} match${frames.length > 1 ? "es" : ""}`;
    return `${count}, with ${percent(weight, tree.total[0])} of ${unit}`;
  }

  describeFocus() {
    const { focus } = this.flame;
    if (!focus.frame) return `${figure(tree.count - 1)} frames`;
    const name = focus.isRest ? `${figure(tree.framesOf(focus).length)} narrow frames`
                              : frameName(focus.frame);
    return `${name}, at depth ${tree.depth[focus.frame]}`;
  }

  show({ zoom = "", find = "" }) {
    if (byId("flame-search").value !== find) byId("flame-search").value = find;
    if (find.trim() !== this.word) {
      this.word = find.trim();
      this.found = this.word ? tree.find(this.mark(this.word)) : null;
    }
    const frame = tree.total[parseInt(zoom)] ? parseInt(zoom) : 0;
    const focus = { frame, isRest: zoom.endsWith("-on") && tree.next[frame] >= 0 };
    this.flame.show(focus, this.found);
    byId("focus").textContent = this.describeFocus();
    byId("matches").textContent = this.found ? this.describeMatches() : "";
    byId("next-match").hidden = byId("previous-match").hidden = !this.found?.frames.length;
    byId("reset").disabled = !frame;
    describe(focus);
  }
}

function callSheets(graph) {
  const frames = tree.framesByCall(data.calls.length);
  data.calls.forEach((call, index) => (call[CALL.frame] = frames[index]));
  const button = (frame, text) =>
    element("button", { title: "Show in the graph", onclick: () => graph.jumpTo(frame) }, text);
  const link = (row, text) => [row[CALL.frame] ? button(row[CALL.frame], text) : text];
  const count = { title: "Count", cell: CALL.count, width: 8, isNumber: true };
  const callee = { title: "Callee", cell: CALL.callee, width: 20, decorate: link };
  const host = { title: "Function", cell: CALL.host, width: 17 };
  const caller = { title: "Written in", cell: CALL.caller, width: 17 };
  const place = { title: "Source", cell: CALL.place, width: 17 };
  const shaded = (row, text) => [swatch(row[CALL.shade]), text];
  const verb = { title: "Verdict", cell: CALL.verb, width: 9, decorate: shaded };
  const why = { title: "Why", cell: CALL.why, width: 18 };
  const remedy = { title: "Fix", cell: CALL.remedy, width: 20 };
  const refusal = [count, callee, host, place, { ...why, decorate: shaded }, remedy];
  return [
    { title: "Fixable", rows: data.calls.filter((call) => call[CALL.isFixable]), columns: refusal },
    { title: "Left alone", rows: data.calls.filter((call) => call[CALL.shade] > LAST_DONE_SHADE),
      columns: refusal },
    { title: "Inlined and promoted",
      rows: data.calls.filter((call) => call[CALL.shade] <= LAST_DONE_SHADE),
      columns: [count, callee, host, caller, place, verb, { ...why, width: 12 }] },
    { title: "All verdicts", rows: data.calls,
      columns: [count, callee, host, place, { ...verb, width: 11 }, { ...why, width: 27 }] },
  ];
}

function decisionSheets() {
  const columns = [["Count", 8], ["Transformation", 12], ["Subject", 17], ["Function", 17],
                   ["Source", 15], ["Verdict", 7], ["Why", 24]]
    .map(([title, width], cell) => ({ title, cell, width, isNumber: cell === 0 }));
  return data.decisions.length ? [{ title: "Other decisions", rows: data.decisions, columns }] : [];
}

function functionSheet() {
  const number = (title, cell, decorate) => ({ title, cell, width: 6, isNumber: true, decorate });
  const ifInlinerRan = (row, text) => [row[FUNCTION.budget] ? text : "\u2013"];
  const ifKnown = (row, text) => [data.samples ? text : "\u2013"];
  for (const row of data.functions)
    row[FUNCTION.used] = row[FUNCTION.budget] ? row[FUNCTION.spent] / row[FUNCTION.budget] : -1;
  const asShare = (row) =>
    ifInlinerRan(row, `${Math.floor((100 * row[FUNCTION.spent]) / row[FUNCTION.budget])}%`);
  return {
    title: "Functions",
    rows: data.functions,
    columns: [
      { ...number("Samples", FUNCTION.samples, ifKnown), width: 9 },
      { title: "Function", cell: FUNCTION.name, width: 15 },
      { title: "Source", cell: FUNCTION.place, width: 13 },
      { title: "Profile", cell: FUNCTION.state, width: 7 },
      number("Lost", FUNCTION.lost, ifKnown),
      { title: "Phase", cell: FUNCTION.phase, width: 7, decorate: ifInlinerRan },
      number("Size before", FUNCTION.before, ifInlinerRan),
      number("Size after", FUNCTION.after, ifInlinerRan),
      number("Budget", FUNCTION.budget, ifInlinerRan),
      number("Budget used", FUNCTION.used, asShare),
      number("Inlined", FUNCTION.inlined),
      { ...number("Promoted", FUNCTION.promoted), width: 8 },
      number("Over budget", FUNCTION.overBudget),
    ],
  };
}

/* Returns what shows the address's `tab`. The search goes on to the next one. */
function makeTabs(address, table, sheets) {
  const tabs = sheets.map((sheet, index) => {
    const tab = index ? slug(sheet.title) : "";
    const onclick = () => address.change({ tab, sort: "", page: "" });
    return element("button", { onclick }, `${sheet.title} (${figure(sheet.rows.length)})`);
  });
  byId("tabs").append(...tabs);
  return (state) => {
    const chosen = Math.max(0, sheets.findIndex((sheet) => slug(sheet.title) === state.tab));
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === chosen));
    table.show(sheets[chosen], state);
  };
}

function followTheme(flame) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const choose = (isDark) => {
    document.documentElement.classList.toggle("dark", isDark);
    flame.draw();
  };
  system.onchange = () => choose(system.matches);
  byId("theme").onclick = () => choose(!document.documentElement.classList.contains("dark"));
  choose(system.matches);
}

function start() {
  const parts = { table: byId("table"), search: byId("table-search"), status: byId("rows"),
                  previous: byId("previous"), next: byId("next") };
  const address = new Address((state) => {
    graph.show(state);
    showTab(state);
  });
  const table = new Table(parts, texts, address);
  const graph = new Graph(address, (word) => table.mark(word));
  const sheets = [...callSheets(graph), ...decisionSheets(), functionSheet()];
  const showTab = makeTabs(address, table, sheets);
  showActions(address);
  showSummary();
  showLegend();
  followTheme(graph.flame);
  address.follow();
}

start();
