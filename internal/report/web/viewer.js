// The tree on the page. It scrolls natively, and only the rows in view are
// drawn, so the cost of a frame hardly depends on the size of the tree.

const MAX_ROW = 32, MAX_STRETCH = 64;

class TreeViewer {
  constructor(figure) {
    this.part = selector => figure.querySelector(selector);
    this.viewport = this.part(".viewport");
    this.data = dataOf(figure);
    this.data.Supports ??= [];
    this.nodes = readNewick(this.data.Newick);
    measure(this.nodes, this.data.Supports);
    colour(this.nodes, this.data.Colouring);
    this.matches = new Set();
    this.stretch = 1;
    this.readOptions();

    // A small tree shows whole; a large one starts as its outline.
    const tips = this.tree.tips.length;
    this.readable = this.values ? 20 : 16;
    const tallest = tips <= 45 ? Infinity : Math.max(innerHeight - 190, 420);
    this.row = tips <= 30 ? 26 : tips <= 250 ? this.readable : 0;
    this.viewport.style.height = `${Math.min(tips * (this.row || this.readable) + 2 * MARGIN, tallest)}px`;
    this.listen(figure);
    this.fit();
  }

  readOptions() {
    const checked = name => this.part(`[name=${name}]`)?.checked;
    this.values = checked("values") ?? this.nodes.some(node => node.values.length);
    this.tree = arrange(this.nodes, {lengths: checked("lengths"), ladder: checked("ladder")});
    this.outline = null;
  }

  listen(figure) {
    const {viewport} = this, search = this.part("[type=search]"), overview = this.part(".overview");
    const actions = {
      in: () => this.zoom(this.row * 1.6),
      out: () => this.zoom(this.row / 1.6),
      whole: () => { this.setStretch(1); this.zoom(0); },
      names: () => this.zoom(this.readable),
      next: () => this.visit(1),
      previous: () => this.visit(-1),
      svg: () => downloadPicture(".tree", wholePicture(this.tree, this.data, this)),
      newick: () => download(".nwk", "text/plain", this.data.Newick.trim() + "\n"),
    };
    onButtons(figure, actions);
    for (const box of figure.querySelectorAll("[type=checkbox]")) {
      box.addEventListener("change", () => { this.readOptions(); this.fit(); this.search(search.value); });
    }
    this.part("[type=range]").addEventListener("input", event => this.widen(2 ** event.target.value));
    search.addEventListener("input", () => this.search(search.value));
    search.addEventListener("keydown", event => event.key === "Enter" && this.visit(event.shiftKey ? -1 : 1));

    const pointer = event => {
      const box = viewport.getBoundingClientRect();
      return {x: event.clientX - box.left, y: event.clientY - box.top};
    };
    viewport.addEventListener("scroll", () => this.draw(true));
    viewport.addEventListener("keydown", event => {
      if (!event.ctrlKey && !event.metaKey) actions[{"+": "in", "=": "in", "-": "out", "0": "whole"}[event.key]]?.();
    });
    viewport.addEventListener("wheel", event => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch sets ctrlKey too
      event.preventDefault();
      this.zoom(this.row * Math.exp(-clamp(event.deltaY, -30, 30) / 100), pointer(event).y);
    }, {passive: false});
    viewport.addEventListener("pointermove", event => this.describe(pointer(event)));
    viewport.addEventListener("pointerleave", () => this.describe(null));
    viewport.addEventListener("click", event => {
      const node = this.nodeAt(pointer(event));
      if (node && getSelection().isCollapsed) this.show(node);
    });
    const drag = event => {
      if (!event.buttons) return;
      overview.setPointerCapture(event.pointerId);
      viewport.scrollTop = event.offsetY / overview.clientHeight * this.at.height - viewport.clientHeight / 2;
    };
    overview.addEventListener("pointerdown", drag);
    overview.addEventListener("pointermove", drag);
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(this.part(".stage"));
  }

  // fit lays the tree out again, after a change of size, zoom or options.
  fit() {
    const {viewport, tree} = this;
    const lowest = Math.min((viewport.offsetHeight - 2 * MARGIN) / tree.tips.length, MAX_ROW);
    this.row = clamp(this.row, lowest, MAX_ROW);
    const scrolls = this.row > lowest * 1.001;
    this.part(".overview").hidden = !scrolls;
    viewport.style.overflowY = scrolls ? "scroll" : "hidden";
    const at = this.at = new Frame(tree, {width: viewport.clientWidth, row: this.row, values: this.values});
    this.part(".extent").style.height = `${Math.floor(at.height)}px`;
    this.part(".key").replaceChildren(...(this.values ? supportKey(this.data.Supports) : []), ...colourKey(this.data.Colouring));
    this.part(".hint").textContent = (at.named ? "" : `Only some of the ${count(tree.tips.length)} names show. `) +
      (scrolls ? "The scale follows the rows in view. " : "") + (scrolls || !at.named ? "Click a branch, or Ctrl+scroll, to zoom." : "");
    this.draw();
  }

  // scale widens the branches until the rows in view fill the viewport, so that
  // long branches elsewhere do not crush them. It goes in steps, to change
  // seldom, and while the user scrolls it glides there.
  scale(tips, glide) {
    const {at} = this, steps = Math.floor(2 * Math.log2(at.spanFor(tips) / at.wholeSpan));
    const wanted = at.wholeSpan * 2 ** (steps / 2) * this.stretch;
    const arrived = !glide || Math.abs(Math.log(wanted / at.span)) < 0.01;
    at.setSpan(arrived ? wanted : at.span * (wanted / at.span) ** 0.25, tips);
    if (!arrived) at.width = Math.max(at.room, this.part(".extent").offsetWidth);
    cancelAnimationFrame(this.gliding);
    if (!arrived) this.gliding = requestAnimationFrame(() => this.draw(true));
    this.part(".extent").style.width = `${at.width}px`;
    this.part(".scale").replaceChildren(this.tree.depth ? scaleBar(this.tree, at, this.data.Unit) : "Branch lengths are not shown.");
  }

  draw(glide = false) {
    const {viewport, at, matches, current} = this;
    const top = viewport.scrollTop, height = viewport.clientHeight;
    this.scale(at.tipsBetween(this.tree, top, top + height), glide);
    this.highlight = svg("rect", {class: "highlight"});
    const drawing = picture(at.width, height, this.highlight, drawTree(this.tree, at, {top, bottom: top + height, matches, current}));
    drawing.setAttribute("viewBox", `0 ${top} ${at.width} ${height}`);
    this.part(".extent").replaceChildren(drawing);
    this.describe(null);
    this.drawOverview(top / at.height, height / at.height);
  }

  // drawOverview draws the whole tree small, with the matches and the share in view.
  drawOverview(from, share) {
    const canvas = this.part(".overview"), {clientWidth: width, clientHeight: height} = canvas;
    if (!width) return;
    const y = node => node.y / this.tree.tips.length * height;
    const style = getComputedStyle(canvas), colour = name => style.getPropertyValue(name);
    const look = [width, height, devicePixelRatio, colour("--muted")].join();
    if (this.outline?.look !== look) {
      const image = new OffscreenCanvas(width * devicePixelRatio, height * devicePixelRatio), pen = image.getContext("2d");
      pen.scale(devicePixelRatio, devicePixelRatio);
      Object.assign(pen, {strokeStyle: colour("--muted"), lineWidth: 0.6});
      pen.stroke(new Path2D(branchPath(this.nodes, {x: node => 8 + node.x * (width - 22), y})));
      this.outline = {look, image};
    }
    Object.assign(canvas, {width: this.outline.image.width, height: this.outline.image.height});
    const pen = canvas.getContext("2d");
    pen.drawImage(this.outline.image, 0, 0);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.fillStyle = colour("--found");
    for (const tip of this.matches) pen.fillRect(width - 10, y(tip) - 1, 10, 2);
    const box = [0.5, from * height + 0.5, width - 1, Math.max(share * height - 1, 3)];
    Object.assign(pen, {fillStyle: colour("--wash"), strokeStyle: colour("--accent")});
    pen.fillRect(...box);
    pen.strokeRect(...box);
  }

  // zoom sets the row height, keeping still what is at a height in the viewport.
  zoom(row, y = this.viewport.clientHeight / 2, anchor = this.at.rowAt(this.viewport.scrollTop + y)) {
    this.row = row;
    this.fit();
    this.viewport.scrollTop = MARGIN + anchor * this.row - y;
    this.draw();
  }

  setStretch(stretch) {
    this.stretch = clamp(stretch, 1, MAX_STRETCH);
    this.part("[type=range]").value = Math.log2(this.stretch);
  }

  // widen stretches the branches, keeping the middle row's tip in view.
  widen(stretch) {
    const {viewport, tree} = this;
    const tip = tree.tips[clamp(Math.floor(this.at.rowAt(viewport.scrollTop + viewport.clientHeight / 2)), 0, tree.tips.length - 1)];
    const x = clamp(this.at.x(tip) - viewport.scrollLeft, 0, viewport.clientWidth * 0.7);
    this.setStretch(stretch);
    this.fit();
    viewport.scrollLeft = this.at.x(tip) - x;
  }

  // show brings a tip into the middle, or fills the viewport with a clade.
  show(node) {
    const {viewport} = this, fills = (viewport.clientHeight - 2 * MARGIN) / node.size;
    const row = Math.min(fills, Math.max(this.row, this.readable));
    this.zoom(row, viewport.clientHeight / 2, node.first + node.size / 2);
    viewport.scrollLeft = this.at.x(node) - viewport.clientWidth * (node.isTip ? 0.5 : 0.15);
  }

  // search marks the tips whose names hold a text, in any letter case, with
  // spaces and underscores alike, and goes to the tip if there is only one.
  search(text) {
    const plain = s => s.toLowerCase().replaceAll("_", " "), wanted = plain(text).trim();
    this.searching = wanted !== "";
    this.matches = new Set(this.searching ? this.tree.tips.filter(tip => plain(tip.label).includes(wanted)) : []);
    this.current = undefined;
    this.visit(this.matches.size === 1 || this.at.named ? 1 : 0);
  }

  // visit moves by a step through the matches.
  visit(step) {
    const found = [...this.matches];
    if (step && found.length) {
      const now = this.current ? found.indexOf(this.current) : Math.min(-step, 0);
      this.current = found.at((now + step) % found.length);
      this.show(this.current);
    }
    this.part("output").textContent = !this.searching ? ""
      : this.current ? `${count(found.indexOf(this.current) + 1)} of ${count(found.length)}`
      : found.length ? `${count(found.length)} found` : "none found";
    this.draw();
  }

  // nodeAt returns the node whose branch or name is nearest a point, if any is near.
  nodeAt({x, y}) {
    const {at, viewport} = this;
    x += viewport.scrollLeft;
    y += viewport.scrollTop;
    let best, nearest = 8;
    for (const node of within(this.tree.root, at.rowAt(y - nearest), at.rowAt(y + nearest))) {
      const end = at.x(node) + (node.isTip && at.named ? node.width * at.size + 6 : 0);
      let distance = Math.hypot(x - clamp(x, at.x(node.parent ?? node), end), y - at.y(node));
      if (!node.isTip) {
        const offFork = Math.hypot(x - end, y - clamp(y, at.y(node.shown[0]), at.y(node.shown.at(-1))));
        distance = Math.min(distance, offFork + 1);
      }
      if (distance < nearest) [best, nearest] = [node, distance];
    }
    return best;
  }

  // describe shows what is known of the branch under the pointer.
  describe(point) {
    const node = point && this.nodeAt(point), tooltip = this.part(".tooltip"), {at, viewport} = this;
    tooltip.hidden = !node;
    viewport.style.cursor = node ? "pointer" : "";
    const box = node ? {x: at.x(node), y: MARGIN + node.first * at.row, width: at.width, height: node.size * at.row} : {height: 0};
    for (const [key, value] of Object.entries(box)) this.highlight.setAttribute(key, value);
    if (!node) return;
    const lines = node.support ? this.data.Supports.map((support, i) => `${support.Name} ${node.values[i]}`) : node.values;
    const length = node.length === null ? [] : [`Branch length ${Number(node.length.toPrecision(4))}`];
    if (node.colour) length.push(`${this.data.Colouring.Name} ${node.share.toFixed(3)}`);
    tooltip.replaceChildren(html("b", node.isTip ? node.label : `${count(node.size)} taxa`), ...[...lines, ...length].map(line => html("div", line)));
    tooltip.style.left = `${clamp(point.x + 14, 0, viewport.clientWidth - tooltip.offsetWidth)}px`;
    tooltip.style.top = `${point.y + (point.y > viewport.clientHeight / 2 ? -tooltip.offsetHeight - 12 : 18)}px`;
  }
}
