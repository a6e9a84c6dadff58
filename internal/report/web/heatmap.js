// A square of p-values for pairs of taxa, with one test on either side of the diagonal.

const HEAT_LEVELS = [[0.05, "#fbd9a8"], [0.01, "#f2a154"], [1e-3, "#d9560b"], [1e-6, "#8c2408"]];

function drawHeatMap(data, width) {
  const n = data.Labels.length, widest = Math.min(Math.max(...data.Labels.map(textWidth)), 22);
  const cell = clamp((width - widest * 11 - 30) / n, 3, 26), size = Math.min(cell * 0.9, 12);
  const left = cell >= 7 ? widest * size + 10 : 0, top = 46, side = n * cell;
  const text = (words, x, y, attributes) => svg("text", {class: "sample", x, y, fill: MUTED, "font-size": 12, ...attributes}, words);
  const drawing = picture(Math.max(left + side + 2, 620), top + side + 2, text(`Above the diagonal: ${data.Upper}. Below: ${data.Lower}.`, 0, 12));
  HEAT_LEVELS.forEach(([level, fill], i) => {
    drawing.append(svg("rect", {x: i * 105, y: 22, width: 12, height: 12, fill}), text(`p < ${level}`, i * 105 + 17, 32));
  });
  data.P.forEach((row, i) => {
    if (left) drawing.append(text(data.Labels[i], left - 6, top + (i + 0.5) * cell + size * 0.35, {"text-anchor": "end", "font-size": size}));
    row.forEach((p, j) => {
      const level = p >= 0 && HEAT_LEVELS.findLast(([level]) => p < level);
      if (!level) return;
      drawing.append(svg("rect", {x: left + j * cell, y: top + i * cell, width: cell, height: cell, fill: level[1], "shape-rendering": "crispEdges"},
        svg("title", {}, `${data.Labels[i]}\n${data.Labels[j]}\n${j > i ? data.Upper : data.Lower}: p = ${p}`)));
    });
  });
  drawing.append(svg("path", {d: `M${round(left)} ${top}h${round(side)}v${round(side)}h${-round(side)}zl${round(side)} ${round(side)}`, fill: "none", stroke: MUTED}));
  return drawing;
}

function showHeatMap(figure) {
  const data = dataOf(figure), canvas = figure.querySelector(".scroll");
  canvas.replaceChildren(drawHeatMap(data, Math.min(canvas.clientWidth, 900)));
  onButtons(figure, {svg: () => downloadPicture(".pairs", drawHeatMap(data, Math.max(900, 14 * data.Labels.length)))});
}
