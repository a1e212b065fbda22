/* The flame graph, callers above callees. Only the rows in view and the frames wide enough to see
 * are drawn, and nothing recurses, so neither the number of contexts nor their depth matters. */

const ROW_HEIGHT = 17;
const MIN_FRAME_WIDTH = 1;
const MIN_WIDTH_FOR_GAP = 4;
const MIN_WIDTH_FOR_LABEL = 28;
const LABEL_MARGIN = 3;
const DIM_BOX_ALPHA = 0.45;
const DIM_LABEL_ALPHA = 0.75;

/* Frame 0 stands for the whole profile. Each frame comes before those below it. */
class FrameTree {
  constructor(cells) {
    const CELLS_PER_FRAME = 5;
    this.count = cells.length / CELLS_PER_FRAME + 1;
    for (const key of ["depth", "name", "shade", "call", "parent", "child", "next", "previous"])
      this[key] = new Int32Array(this.count).fill(-1);
    for (const key of ["self", "total"]) this[key] = new Float64Array(this.count);
    const path = [0];
    this.depth[0] = 0;
    for (let frame = 1, cell = 0; frame < this.count; frame++) {
      const depth = (this.depth[frame] = cells[cell++] + 1);
      this.name[frame] = cells[cell++];
      this.self[frame] = this.total[frame] = cells[cell++];
      this.shade[frame] = cells[cell++];
      this.call[frame] = cells[cell++];
      this.parent[frame] = path[depth - 1];
      path[depth] = frame;
    }
    for (let frame = this.count - 1; frame > 0; frame--)
      this.total[this.parent[frame]] += this.total[frame];
    this.linkWidestFirst();
  }

  linkWidestFirst() {
    const order = Uint32Array.from({ length: this.count - 1 }, (_, index) => index + 1);
    order.sort((a, b) => this.total[a] - this.total[b] || b - a);
    this.rows = 1;
    for (const frame of order) {
      if (!this.total[frame]) continue;
      const sibling = (this.next[frame] = this.child[this.parent[frame]]);
      if (sibling >= 0) this.previous[sibling] = frame;
      this.child[this.parent[frame]] = frame;
      this.rows = Math.max(this.rows, this.depth[frame] + 1);
    }
  }

  /* The frames whose names are marked, the widest first; their weight, once under recursion; and
   * for each frame, whether it leads to one of them. */
  find(marks) {
    const [covered, leads] = [new Uint8Array(this.count), new Uint8Array(this.count)];
    const frames = [];
    let weight = 0;
    for (let frame = 1; frame < this.count; frame++) {
      const above = covered[this.parent[frame]];
      const matches = this.total[frame] > 0 && marks[this.name[frame]];
      covered[frame] = above || matches;
      if (matches) frames.push(frame);
      if (matches && !above) weight += this.total[frame];
    }
    for (const match of frames)
      for (let frame = match; frame >= 0 && !leads[frame]; frame = this.parent[frame])
        leads[frame] = 1;
    frames.sort((a, b) => this.total[b] - this.total[a]);
    return { marks, frames, weight, leads };
  }

  /* The frames that a spot stands for. */
  framesOf({ frame, isRest }) {
    const frames = [frame];
    while (isRest && this.next[frames.at(-1)] >= 0) frames.push(this.next[frames.at(-1)]);
    return frames;
  }

  weightOf(spot) {
    return this.framesOf(spot).reduce((sum, frame) => sum + this.total[frame], 0);
  }

  /* For each call, its widest frame, or 0. */
  framesByCall(calls) {
    const frames = new Int32Array(calls);
    for (let frame = 1; frame < this.count; frame++) {
      const call = this.call[frame];
      if (call >= 0 && this.total[frame] > (frames[call] ? this.total[frames[call]] : 0))
        frames[call] = frame;
    }
    return frames;
  }
}

/* A spot is a `frame`; or if it `isRest`, that frame and all its narrower siblings, which share a
 * box where they are too narrow to see.
 *
 * `host` has label(frame), shade(frame), point(spot) and zoom(spot, gesture). It answers the last
 * with show(). */
class FlameGraph {
  constructor(view, tree, host) {
    Object.assign(this, { view, tree, host, focus: { frame: 0 }, found: null, boxes: [] });
    this.canvas = view.querySelector("canvas");
    this.canvas.parentNode.style.height = `${tree.rows * ROW_HEIGHT}px`;
    this.canvas.onmousemove = (event) => host.point(this.spotAt(event));
    this.canvas.onmouseleave = () => host.point(this.focus);
    this.canvas.onclick = (event) => host.zoom(this.spotAt(event));
    view.onscroll = () => this.draw();
    view.onkeydown = (event) => this.press(event);
    new ResizeObserver(() => this.draw()).observe(view);
  }

  spotAt({ offsetX: x, offsetY: y }) {
    const holds = (box) =>
      x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + ROW_HEIGHT;
    return this.boxes.find(holds) ?? this.focus;
  }

  /* With Alt, an arrow is the browser's Back or Forward. */
  press(event) {
    const { parent, child, previous, next } = this.tree;
    const links = { ArrowUp: parent, ArrowDown: child, ArrowLeft: previous, ArrowRight: next };
    const frame = event.key === "Escape" ? 0 : links[event.key]?.[this.focus.frame];
    if (frame === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (this.focus.isRest && event.key === "ArrowDown") this.host.zoom({ frame: this.focus.frame });
    else if (frame >= 0) this.host.zoom({ frame }, event.key === "Escape" ? null : "arrows");
  }

  /* `found` is from FrameTree.find(), or null. */
  show(focus, found) {
    const CALLERS_IN_VIEW = 4;
    if (focus.frame !== this.focus.frame)
      this.view.scrollTop = (this.tree.depth[focus.frame] - CALLERS_IN_VIEW) * ROW_HEIGHT;
    Object.assign(this, { focus, found });
    this.draw();
  }

  layOut(viewWidth, top, height) {
    const { tree, focus } = this;
    const scale = viewWidth / tree.weightOf(focus);
    const boxes = [];
    const place = (frame, x, width, isRest) => {
      const y = tree.depth[frame] * ROW_HEIGHT - top;
      if (y > -ROW_HEIGHT && y < height) boxes.push({ frame, x, y, width, isRest });
      return y < height;
    };
    const pending = [];
    const placeSiblings = (first, start, end) => {
      let [x, frame] = [start, first];
      for (; frame >= 0; frame = tree.next[frame]) {
        const width = tree.total[frame] * scale;
        if (width < MIN_FRAME_WIDTH && tree.next[frame] >= 0) break;
        pending.push([frame, x, width]);
        x += width;
      }
      if (frame >= 0) place(frame, x, end - x, true);
    };
    for (let frame = tree.parent[focus.frame]; frame >= 0; frame = tree.parent[frame])
      place(frame, 0, viewWidth, false);
    if (focus.isRest) placeSiblings(focus.frame, 0, viewWidth);
    else pending.push([focus.frame, 0, viewWidth]);
    while (pending.length) {
      const [frame, x, width] = pending.pop();
      if (place(frame, x, width, false) && width >= MIN_FRAME_WIDTH)
        placeSiblings(tree.child[frame], x, x + width - tree.self[frame] * scale);
    }
    return boxes;
  }

  /* A box of narrow frames is lit if a match is hidden in it. */
  isDim(box) {
    const { tree, found } = this;
    if (!found) return tree.depth[box.frame] < tree.depth[this.focus.frame];
    return box.isRest ? !tree.framesOf(box).some((frame) => found.leads[frame])
                      : !found.marks[tree.name[box.frame]];
  }

  draw() {
    const { canvas, view, tree } = this;
    const { clientWidth: viewWidth, clientHeight: height } = view;
    canvas.style.height = `${height}px`;
    canvas.width = viewWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const style = getComputedStyle(view);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    this.boxes = this.layOut(viewWidth, view.scrollTop, height);
    for (const box of this.boxes) {
      const { frame, x, y, width, isRest } = box;
      const isDim = this.isDim(box);
      pen.globalAlpha = isDim ? DIM_BOX_ALPHA : 1;
      if (isRest) {
        pen.fillStyle = colour(this.found && !isDim ? "link" : "absent");
        drawComb(pen, box);
        continue;
      }
      pen.fillStyle = colour(this.host.shade(frame));
      pen.fillRect(x, y, width >= MIN_WIDTH_FOR_GAP ? width - 1 : width, ROW_HEIGHT - 1);
      if (width < MIN_WIDTH_FOR_LABEL) continue;
      pen.globalAlpha = isDim ? DIM_LABEL_ALPHA : 1;
      pen.fillStyle = colour(isDim ? "ink" : "frame-ink");
      const label = fitText(pen, this.host.label(frame), width - 1 - 2 * LABEL_MARGIN);
      pen.fillText(label, x + LABEL_MARGIN, y + ROW_HEIGHT / 2);
    }
  }
}

/* A plain box would pass for one function. */
function drawComb(pen, { x, y, width }) {
  const [BACK, TOOTH, PITCH] = [3, 2, 3];
  pen.fillRect(x, y, width, BACK);
  for (let along = 0; along < width; along += PITCH)
    pen.fillRect(x + along, y + BACK, Math.min(TOOTH, width - along), ROW_HEIGHT - 1 - BACK);
}

/* Cut off at the right, all the names of a C++ library would read the same. */
function unqualified(name) {
  const INNERMOST_BRACKETS = /(?<!operator<?)(<[^<>]*>|\([^()]*\)( const)?)/g;
  let bare = name;
  for (let longer; bare !== longer; ) [longer, bare] = [bare, bare.replace(INNERMOST_BRACKETS, "")];
  return bare.split("::").pop() || name;
}

function fitText(pen, name, width) {
  const NARROWEST_LETTER = 3;
  const text = pen.measureText(name).width > width ? unqualified(name) : name;
  let fitted = text.slice(0, Math.ceil(width / NARROWEST_LETTER));
  for (let need; fitted && (need = pen.measureText(fitted).width) > width; ) {
    const letters = Math.floor((fitted.length * width) / need) - 1;
    fitted = letters > 0 ? `${text.slice(0, letters)}\u2026` : "";
  }
  return fitted;
}
