// The shape of a tree. Nothing recurses, so depth is no limit.

// readNewick returns the nodes of a tree as phylo writes it, parents first.
function readNewick(text) {
  const nodes = [];
  const add = parent => {
    const node = {parent, children: [], label: "", length: null};
    parent?.children.push(node);
    nodes.push(node);
    return node;
  };
  let node = add(null);
  for (const [token] of text.matchAll(/'(?:[^']|'')*'|\[[^\]]*\]|[(),;]|:?[^(),;:'[ \t\r\n]+/g)) {
    switch (token[0]) {
      case "(": node = add(node); break;
      case ",": node = add(node.parent); break;
      case ")": node = node.parent; break;
      case ":": node.length = Number(token.slice(1)); break;
      case "'": node.label = token.slice(1, -1).replaceAll("''", "'"); break;
      case "[": case ";": break;
      default: node.label = token;
    }
  }
  return nodes;
}

// measure gives each node what no way of drawing changes: its number of tips,
// its distance from the root, its level above the tips, its label's width, and
// whether its support is "strong", "mixed" or "weak".
function measure(nodes, supports) {
  for (const node of nodes) {
    node.isTip = node.children.length === 0;
    node.size = node.isTip ? 1 : 0;
    node.level = 0;
    node.distance = node.parent ? node.parent.distance + Math.max(node.length, 0) : 0;
    node.width = textWidth(node.label);
    node.values = node.isTip || !node.label ? [] : node.label.split("/");
    if (supports.length && node.values.length === supports.length) {
      const strong = supports.filter((support, i) => parseFloat(node.values[i]) >= support.Strong).length;
      node.support = strong === supports.length ? "strong" : strong ? "mixed" : "weak";
    }
  }
  for (let i = nodes.length - 1; i > 0; i--) {
    const node = nodes[i];
    node.parent.size += node.size;
    node.parent.level = Math.max(node.parent.level, node.level + 1);
  }
}

// arrange gives each node an x from 0 to 1, a y in rows, its first row, and the
// side of its branch (-1 above, 1 below) that its parent leaves free for a label.
function arrange(nodes, {lengths, ladder}) {
  const root = nodes[0], tips = new Array(root.size);
  const depth = lengths ? nodes.reduce((most, node) => Math.max(most, node.distance), 0) : 0;
  root.first = 0;
  root.side = -1;
  for (const node of nodes) {
    node.x = depth ? node.distance / depth : 1 - node.level / (root.level || 1);
    node.shown = ladder ? [...node.children].sort((a, b) => a.size - b.size) : node.children;
    let row = node.first;
    for (const child of node.shown) {
      child.first = row;
      row += child.size;
      child.side = child === node.shown.at(-1) ? 1 : -1;
    }
    if (node.isTip) tips[node.first] = node;
  }
  for (let i = nodes.length - 1; i >= 0; i--) {
    const node = nodes[i];
    node.y = node.isTip ? node.first + 0.5 : (node.shown[0].y + node.shown.at(-1).y) / 2;
  }
  return {root, nodes, tips, depth};
}

// within returns the nodes whose clades reach into the given rows, with their
// children, whose branches may cross those rows.
function within(root, fromRow, toRow) {
  const found = [root];
  for (const node of found) {
    if (node.first <= toRow && node.first + node.size >= fromRow) {
      for (const child of node.shown) found.push(child);
    }
  }
  return found;
}
