/* A sortable, searchable table that shows one page of its rows at a time. */

const PAGE_ROWS = 50;

const slug = (title) => title.toLowerCase().replaceAll(" ", "-");

/* Strings become text nodes. Nothing on the page is ever parsed as HTML. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/* A sheet has `rows` and `columns`. A column has a `title`, a `width` in percent and a `cell`, the
 * index of its value in a row. That is an index into `texts` unless the column `isNumber`. It may
 * have decorate(row, text), which returns the nodes to show.
 *
 * The table asks for another `search`, `sort` or `page` by changing the address. */
class Table {
  constructor(parts, texts, address) {
    Object.assign(this, { parts, texts, address });
    this.lowered = texts.map((text) => text.toLowerCase());
    parts.search.oninput = () => address.change({ search: parts.search.value, page: "" }, "search");
    parts.previous.onclick = () => this.turn(-1, parts.previous, parts.next);
    parts.next.onclick = () => this.turn(1, parts.next, parts.previous);
  }

  /* A disabled button would drop the focus. */
  turn(step, button, other) {
    this.address.change({ page: this.page + step > 1 ? this.page + step : "" });
    if (button.disabled) other.focus();
  }

  /* For each text, whether it holds the word. */
  mark(word) {
    const wanted = word.toLowerCase();
    return Uint8Array.from(this.lowered, (text) => text.includes(wanted));
  }

  /* Each text's place in the alphabet, with line 9 before line 10. */
  ranks() {
    if (!this.textRanks) {
      const { compare } = new Intl.Collator("en", { numeric: true });
      const order = Array.from(this.texts.keys());
      order.sort((a, b) => compare(this.texts[a], this.texts[b]));
      this.textRanks = new Uint32Array(order.length);
      order.forEach((text, rank) => (this.textRanks[text] = rank));
    }
    return this.textRanks;
  }

  /* `sort` is a column's title in lower case, after a minus sign for the largest first. A sheet's
   * rows come sorted so by its first column. What in an address does not fit is ignored. */
  show(sheet, { search = "", sort = "", page = "" }) {
    const wanted = JSON.stringify([sheet.title, search, sort, page]);
    if (wanted === this.shown) return;
    this.shown = wanted;
    this.sheet = sheet;
    const column = sheet.columns.find((each) => slug(each.title) === sort.replace(/^-/, ""));
    this.order = column ? { column, sign: sort.startsWith("-") ? -1 : 1 }
                        : { column: sheet.columns[0], sign: -1 };
    if (this.parts.search.value !== search) this.parts.search.value = search;
    const rows = this.sorted(this.select(search));
    this.page = Math.max(1, Math.min(parseInt(page) || 1, Math.ceil(rows.length / PAGE_ROWS)));
    this.draw(rows);
  }

  /* A row stays if each word of the search, or each phrase in quotes, is in one of its texts. */
  select(search) {
    const cells = this.sheet.columns.filter((column) => !column.isNumber).map(({ cell }) => cell);
    const terms = search.matchAll(/"([^"]+)"|[^\s"]+/g);
    const marks = Array.from(terms, ([word, phrase]) => this.mark(phrase ?? word));
    const holdsAll = (row) => marks.every((holds) => cells.some((cell) => holds[row[cell]]));
    return this.sheet.rows.filter(holdsAll);
  }

  sorted(rows) {
    const { column, sign } = this.order;
    const ranks = column.isNumber ? null : this.ranks();
    const key = ranks ? (row) => ranks[row[column.cell]] : (row) => row[column.cell];
    return rows.sort((a, b) => sign * (key(a) - key(b)));
  }

  sortBy(column) {
    const descends = this.order.column === column ? this.order.sign > 0 : column.isNumber;
    this.address.change({ sort: `${descends ? "-" : ""}${slug(column.title)}`, page: "" });
    this.parts.table.querySelector("[aria-sort] button").focus();
  }

  heading(column) {
    const { order } = this;
    const button = element("button", { onclick: () => this.sortBy(column) }, column.title);
    const heading = element("th", { className: column.isNumber ? "number" : "" }, button);
    heading.style.width = `${column.width}%`;
    if (order.column === column)
      heading.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    return heading;
  }

  cell(column, row) {
    const value = row[column.cell];
    const text = column.isNumber ? value.toLocaleString("en") : this.texts[value];
    const content = column.decorate?.(row, text) ?? [text];
    const cell = element("td", { className: column.isNumber ? "number" : "" }, ...content);
    cell.dataset.title = column.title;
    return cell;
  }

  draw(selected) {
    const { parts, sheet } = this;
    const first = (this.page - 1) * PAGE_ROWS;
    const rows = selected.slice(first, first + PAGE_ROWS);
    const line = (make) => element("tr", {}, ...sheet.columns.map(make));
    parts.table.replaceChildren(
      element("thead", {}, line((column) => this.heading(column))),
      element("tbody", {}, ...rows.map((row) => line((column) => this.cell(column, row)))),
    );
    parts.status.textContent = rows.length
      ? `${first + 1}\u2013${first + rows.length} of ${selected.length.toLocaleString("en")}`
      : "no rows";
    parts.previous.disabled = first === 0;
    parts.next.disabled = first + PAGE_ROWS >= selected.length;
  }
}
