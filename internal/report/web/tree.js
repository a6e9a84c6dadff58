// Drawing a tree, for the screen and for downloads alike.

const MARGIN = 22;    // above and below the tree
const NAMED_ROW = 11; // the lowest row that a name can be read in
const VALUE_SIZE = 10;

// Frame maps a tree's nodes to pixels, fitting it into a width. Where rows are
// too low for every name, some of the names stand in a column on the right.
class Frame {
  constructor(tree, {width, row, values}) {
    Object.assign(this, {row, values, room: width, named: row >= NAMED_ROW, left: 24});
    this.size = this.named ? clamp(row * 0.8, 10, 14) : 11;
    this.height = tree.tips.length * row + 2 * MARGIN;
    this.widestName = tree.tips.reduce((most, tip) => Math.max(most, tip.width), 0);
    // Labels end at their nodes, so those near the root reach out to the left.
    for (const node of values ? tree.nodes : []) {
      if (!node.isTip) this.left = Math.max(this.left, Math.min(node.width * VALUE_SIZE + 16, 120) - node.x * width / 2);
    }
    this.wholeSpan = this.spanFor(tree.tips);
    this.setSpan(this.wholeSpan, tree.tips);
  }

  // nameRoom is the width kept for a name; a longer one needs scrolling to.
  nameRoom(tip) {
    return 24 + (this.named ? Math.min(tip.width * this.size, this.room * 0.45) : Math.min(this.widestName * this.size, this.room * 0.25));
  }

  // spanFor returns the widest that the whole tree can be with some tips still fitting.
  spanFor(tips) {
    const limit = tip => (this.room - this.left - this.nameRoom(tip)) / Math.max(tip.x, 0.02);
    return Math.max(tips.reduce((least, tip) => Math.min(least, limit(tip)), this.room * 50), 40);
  }

  // setSpan sets the width from the root to the farthest tip, and makes room for some tips.
  setSpan(span, tips) {
    this.span = span;
    this.farthest = tips.reduce((most, tip) => Math.max(most, this.x(tip)), 0);
    const end = tip => this.named ? this.x(tip) + tip.width * this.size + 23 : this.farthest + this.nameRoom(tip);
    this.width = Math.floor(tips.reduce((most, tip) => Math.max(most, end(tip)), this.room));
  }

  x(node) { return this.left + node.x * this.span; }
  y(node) { return MARGIN + node.y * this.row; }
  rowAt(y) { return (y - MARGIN) / this.row; }

  // tipsBetween returns the tips that show between two heights.
  tipsBetween(tree, top, bottom) {
    return tree.tips.slice(Math.max(this.rowAt(top - 20), 0), Math.ceil(this.rowAt(bottom + 20)));
  }
}

function branchPath(nodes, at) {
  let path = "";
  for (const node of nodes) {
    const x = round(at.x(node));
    if (node.parent) path += `M${round(at.x(node.parent))} ${round(at.y(node))}H${x}`;
    if (!node.isTip) path += `M${x} ${round(at.y(node.shown[0]))}V${round(at.y(node.shown.at(-1)))}`;
  }
  return path;
}

// Branches run from blue at a colouring's least value, through grey, to orange at its greatest.
const SHADES = ["#1764ab", "#3f86bf", "#6f9fc0", "#9a9a9a", "#d49a63", "#e07b22", "#c94f00"];

const rangeOf = values => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

function colour(nodes, colouring) {
  const [low, high] = rangeOf(colouring?.Values ?? []);
  colouring?.Values.forEach((share, i) => {
    const place = high > low ? (share - low) / (high - low) : 0.5;
    Object.assign(nodes[i], {share, colour: SHADES[Math.round(place * (SHADES.length - 1))]});
  });
}

function colourKey(colouring) {
  if (!colouring) return [];
  const [low, high] = rangeOf(colouring.Values), words = `${colouring.Name}, from ${low.toFixed(2)} to ${high.toFixed(2)}`;
  return [picture(SHADES.length * 9 + textWidth(words) * 12 + 10, 16,
    ...SHADES.map((fill, i) => svg("rect", {x: i * 9, y: 3, width: 9, height: 10, fill})),
    svg("text", {class: "name", x: SHADES.length * 9 + 6, y: 12, fill: INK, "font-size": 12}, words))];
}

// spaceKeeper returns a function that takes a box if it overlaps none taken before.
function spaceKeeper() {
  const boxes = [];
  return (left, right, y, height) => {
    const free = boxes.every(box => box.right <= left || box.left >= right || Math.abs(box.y - y) >= (height + box.height) / 2);
    if (free) boxes.push({left, right, y, height});
    return free;
  };
}

function drawNames(tips, at, matches, current) {
  const group = svg("g", {class: "names", fill: INK, "font-size": at.size});
  const take = spaceKeeper();
  if (!at.named) {
    // Matches have the first claim on the column; the rest are evenly spaced.
    const every = Math.ceil(18 / at.row), rank = tip => tip === current ? 0 : matches.has(tip) ? 1 : 2;
    tips = tips.filter(tip => matches.has(tip) || tip.first % every === 0).sort((a, b) => rank(a) - rank(b));
    tips = tips.filter(tip => take(0, 1, at.y(tip), 15));
  }
  for (const tip of tips) {
    const y = at.y(tip), x = at.named ? at.x(tip) + 6 : at.farthest + 14;
    const state = tip === current ? "match current" : matches.has(tip) ? "match" : "";
    if (!at.named) group.append(svg("path", {class: `leader ${state}`, d: `M${round(at.x(tip) + 4)} ${round(y)}H${round(x - 5)}`}));
    if (state) {
      const height = at.size + 3;
      group.append(svg("rect", {class: state, x: x - 3, y: y - height / 2, width: tip.width * at.size + 6, height, rx: 3}));
    }
    group.append(svg("text", {class: state || (at.named ? "name" : "sample"), x, y: y + at.size * 0.35}, tip.label));
  }
  return group;
}

function supportMark(support, cx, cy, r) {
  const colours = {strong: [ACCENT, ACCENT], mixed: [PAPER, ACCENT], weak: [PAPER, CAUTION]}[support];
  const mark = svg("g", {class: `mark ${support}`}, svg("circle", {cx, cy, r, fill: colours[0], stroke: colours[1], "stroke-width": 1.2}));
  if (support === "mixed") mark.append(svg("path", {d: `M${round(cx)} ${round(cy - r)}a${r} ${r} 0 0 0 0 ${2 * r}z`, fill: ACCENT}));
  return mark;
}

// drawSupports labels inner nodes. Unless complete, larger clades go first and
// a label that would cover another is left out.
function drawSupports(inner, at, complete) {
  const marks = svg("g"), halos = svg("g", {class: "halos", fill: PAPER, opacity: 0.85});
  const texts = svg("g", {class: "values", "font-size": VALUE_SIZE, "text-anchor": "end"});
  const take = complete ? () => true : spaceKeeper();
  inner = inner.filter(node => at.named || node.size * at.row >= 16).sort((a, b) => b.size - a.size);
  for (const node of inner.filter(node => node.support)) {
    const x = at.x(node), y = at.y(node);
    if (take(x - 3, x + 3, y, 7) || at.named) marks.append(supportMark(node.support, x, y, at.named ? 3 : 2.3));
  }
  for (const node of inner.filter(node => at.named || !node.support)) {
    const x = at.x(node), width = node.width * VALUE_SIZE;
    const middle = [node.side, -node.side].map(side => at.y(node) + side * 7).find(y => take(x - 5 - width, x - 4, y, 9.5));
    if (middle === undefined) continue;
    halos.append(svg("rect", {x: x - 5 - width, y: middle - 4.5, width: width + 2, height: 9}));
    texts.append(svg("text", {class: node.support ?? "", x: x - 4, y: middle + 3.5, fill: node.support === "strong" ? ACCENT : MUTED}, node.label));
  }
  return svg("g", {}, halos, texts, marks);
}

// drawTree draws the part of a tree between two heights, or all of it.
function drawTree(tree, at, {top = -Infinity, bottom = Infinity, matches = new Set(), current} = {}) {
  const from = at.rowAt(top - 20), to = at.rowAt(bottom + 20);
  const nodes = within(tree.root, from, to);
  const tips = at.tipsBetween(tree, top, bottom);
  const group = svg("g", {}, svg("path", {
    class: "branches", d: branchPath(nodes, at), fill: "none", stroke: INK,
    "stroke-width": clamp(at.row / 3, 0.7, 1.2), "stroke-linecap": "square",
  }));
  for (const stroke of tree.root.colour ? SHADES : []) {
    const d = branchPath(nodes.filter(node => node.colour === stroke), at);
    group.append(svg("path", {d, fill: "none", stroke, "stroke-width": clamp(at.row / 3, 1, 3), "stroke-linecap": "square"}));
  }
  if (at.values) {
    const inner = nodes.filter(node => !node.isTip && node.label && node.y >= from && node.y <= to);
    group.append(drawSupports(inner, at, bottom === Infinity));
  }
  if (!at.named) {
    const dots = tips.filter(tip => matches.has(tip)).map(tip => `M${round(at.x(tip))} ${round(at.y(tip))}h0`);
    group.append(svg("path", {class: "found", d: dots.join("")}));
  }
  group.append(drawNames(tips, at, matches, current));
  return group;
}

// scaleBar returns a picture of a round length, with its unit.
function scaleBar(tree, at, unit) {
  const step = roundStep(130 * tree.depth / at.span), width = step / tree.depth * at.span;
  const text = `${step} ${unit || "substitutions per site"}`;
  return picture(width + textWidth(text) * 12 + 12, 16,
    svg("path", {class: "branches", d: `M1 4v8m0-4h${round(width)}m0-4v8`, fill: "none", stroke: INK, "stroke-width": 1.2}),
    svg("text", {class: "name", x: width + 9, y: 12, fill: INK, "font-size": 12}, text));
}

// supportKey returns a picture for each kind of mark, saying what it means.
function supportKey(supports) {
  const rule = supports.map(support => `${support.Name} ≥ ${support.Strong}`).join(" and ");
  const entries = [[], [["strong", rule], ["weak", "less"]], [["strong", rule], ["mixed", "one of these"], ["weak", "neither"]]][supports.length]
    ?? [["strong", rule], ["mixed", "some of these"], ["weak", "none"]];
  return entries.map(([support, text]) => picture(textWidth(text) * 12 + 18, 16,
    supportMark(support, 5, 8, 3.5), svg("text", {class: "name", x: 14, y: 12, fill: INK, "font-size": 12}, text)));
}

// wholePicture draws every name and support, with the scale and key below.
function wholePicture(tree, data, {stretch, values}) {
  const at = new Frame(tree, {width: 1000, row: values ? 20 : 16, values});
  at.setSpan(at.span * stretch, tree.tips);
  const notes = [...(tree.depth ? [scaleBar(tree, at, data.Unit)] : []), ...(values ? supportKey(data.Supports) : []), ...colourKey(data.Colouring)];
  let x = at.left;
  const foot = notes.map(note => {
    const placed = svg("g", {transform: `translate(${round(x)} ${at.height})`}, ...note.children);
    x += Number(note.getAttribute("width")) + 20;
    return placed;
  });
  const drawing = picture(Math.max(at.width, x), at.height + 32, drawTree(tree, at), ...foot);
  drawing.setAttributeNS("http://www.w3.org/XML/1998/namespace", "xml:space", "preserve");
  return drawing;
}
