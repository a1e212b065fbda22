/* Puts the report's data into the page. page.c writes the rows, and flame.h numbers the shades. */

const numbered = (...keys) => Object.fromEntries(keys.map((key, index) => [key, index]));
const CALL = numbered("count", "contexts", "shade", "callee", "host", "caller", "place", "verb",
                      "why", "remedy", /* filled in here: */ "frame");
const FUNCTION = numbered("name", "place", "state", "samples", "lost", "before", "after", "budget",
                          "inlined", "promoted", "overBudget");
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
  byId("detail").replaceChildren(...lines.map((line) => element("p", {}, ...line)));
}

function showFlame(table) {
  const flame = new FlameGraph(byId("flame"), tree, {
    label: frameName,
    shade: (frame) => SHADES[frameShade(frame)][0],
    point: describeFrame,
    zoomed(frame) {
      byId("focus").textContent = frame ? `${frameName(frame)}, at depth ${tree.depth[frame]}`
                                        : `${figure(tree.count - 1)} frames`;
      byId("reset").disabled = !frame;
      describeFrame(frame);
    },
  });
  const used = new Set(tree.shade);
  SHADES.forEach(([, meaning], shade) => {
    if (used.has(shade)) byId("legend").append(element("li", {}, swatch(shade), meaning));
  });
  byId("no-profile").hidden = !data.no_profile;
  byId("no-profile").append(element("strong", {}, data.no_profile ?? ""),
    "The graph shows the records' own contexts instead, each function with the calls judged in " +
    "it, by their counts. Name the build's profile with --profile.");
  byId("reset").onclick = () => flame.zoom(0);
  byId("flame-search").oninput = ({ target }) => {
    const marks = target.value ? table.mark(target.value) : null;
    byId("matches").textContent =
      marks ? `${percent(tree.weightOf(marks), tree.total[0])} of ${unit} match` : "";
    flame.highlight(marks);
  };
  flame.zoom(0);
  return flame;
}

function callSheets(flame) {
  const frames = tree.framesByCall(data.calls.length);
  data.calls.forEach((call, index) => (call[CALL.frame] = frames[index]));
  const reveal = (frame) => {
    flame.zoom(frame);
    byId("flame").scrollIntoView({ block: "nearest" });
  };
  const button = (frame, text) =>
    element("button", { title: "Show in the graph", onclick: () => reveal(frame) }, text);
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
  return [
    { title: "Left alone", rows: data.calls.filter((call) => call[CALL.contexts]),
      columns: [count, callee, host, place, { ...why, decorate: shaded }, remedy] },
    { title: "Inlined and promoted",
      rows: data.calls.filter((call) => call[CALL.shade] <= LAST_DONE_SHADE),
      columns: [count, callee, host, caller, place, verb, { ...why, width: 12 }] },
    { title: "All verdicts", rows: data.calls.slice(),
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
  const number = (title, cell, decorate) => ({ title, cell, width: 7, isNumber: true, decorate });
  const ifInlinerRan = (row, text) => [row[FUNCTION.budget] ? text : "\u2013"];
  const ifKnown = (row, text) => [data.samples ? text : "\u2013"];
  return {
    title: "Functions",
    rows: data.functions,
    columns: [
      { ...number("Samples", FUNCTION.samples, ifKnown), width: 9 },
      { title: "Function", cell: FUNCTION.name, width: 19 },
      { title: "Source", cell: FUNCTION.place, width: 17 },
      { title: "Profile", cell: FUNCTION.state, width: 7 },
      number("Lost", FUNCTION.lost, ifKnown),
      number("Size before", FUNCTION.before, ifInlinerRan),
      number("Size after", FUNCTION.after, ifInlinerRan),
      number("Budget", FUNCTION.budget, ifInlinerRan),
      { ...number("Inlined", FUNCTION.inlined), width: 6 },
      { ...number("Promoted", FUNCTION.promoted), width: 8 },
      { ...number("Over budget", FUNCTION.overBudget), width: 6 },
    ],
  };
}

function showTables(table, sheets) {
  const tabs = sheets.map((sheet) => {
    const onclick = () => {
      for (const other of tabs) other.setAttribute("aria-pressed", other === tab);
      table.show(sheet);
    };
    const tab = element("button", { onclick }, `${sheet.title} (${figure(sheet.rows.length)})`);
    return tab;
  });
  byId("tabs").append(...tabs);
  tabs[0].click();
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
  const table = new Table(parts, texts);
  showSummary();
  const flame = showFlame(table);
  showTables(table, [...callSheets(flame), ...decisionSheets(), functionSheet()]);
  followTheme(flame);
}

start();
