// Line plots.

const LINE_COLOURS = [ACCENT, "#d9660b", "#7a5cc7", "#3f9142", "#c8447c", "#7b8794"];

// axis spans the values with about the given number of round ticks.
function axis(values, wanted, from, to) {
  let low = values.reduce((a, b) => Math.min(a, b), Infinity), high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  if (!values.length) low = high = 0;
  if (high - low <= Math.abs(high) * 1e-12) [low, high] = [low && low - 1, high + 1];
  const step = roundStep((high - low) / wanted * 1.6), first = Math.floor(low / step), last = Math.ceil(high / step);
  const decimals = clamp(-Math.floor(Math.log10(step)), 0, 20);
  const format = (value, more = 0) => value.toFixed(decimals + more).replace("-", "−");
  return {
    format,
    ticks: Array.from({length: last - first + 1}, (_, i) => (first + i) * step),
    at: value => from + (value / step - first) / (last - first) * (to - from),
  };
}

function drawPlot(data, width) {
  const height = 300, bottom = height - 46, lines = data.Lines, right = width - 20;
  const colour = i => LINE_COLOURS[i % LINE_COLOURS.length];
  const label = (text, attributes) => svg("text", {class: "sample", fill: MUTED, "font-size": 12, "text-anchor": "middle", ...attributes}, text);
  const drawing = picture(width, height);

  let top = 12;
  if (lines.length > 1) {
    let x = 0;
    lines.forEach((line, i) => {
      const room = textWidth(line.Name) * 12 + 40;
      if (x && x + room > width) [x, top] = [0, top + 18];
      drawing.append(svg("path", {d: `M${round(x)} ${top}h16`, stroke: colour(i), "stroke-width": 2.5}),
        label(line.Name, {x: x + 22, y: top + 4, "text-anchor": "start"}));
      x += room;
    });
    top += 22;
  }
  const y = axis(lines.flatMap(line => line.Y), 5, bottom, top);
  const left = Math.max(...y.ticks.map(tick => textWidth(y.format(tick)))) * 12 + 36;
  const x = axis(lines.flatMap(line => line.X), Math.max(width / 130, 2), left, right);
  for (const tick of y.ticks) {
    drawing.append(svg("path", {class: "grid", d: `M${round(left)} ${round(y.at(tick))}H${right}`, stroke: RULE}),
      label(y.format(tick), {x: left - 8, y: y.at(tick) + 4, "text-anchor": "end"}));
  }
  for (const tick of x.ticks) {
    drawing.append(svg("path", {class: "grid", d: `M${round(x.at(tick))} ${bottom}v5`, stroke: RULE}),
      label(x.format(tick), {x: x.at(tick), y: bottom + 19}));
  }
  drawing.append(label(data.XLabel, {x: (left + right) / 2, y: height - 6}),
    label(data.YLabel, {transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`}));

  lines.forEach((line, i) => {
    const points = line.X.map((value, j) => [round(x.at(value)), round(y.at(line.Y[j]))]);
    const d = points.map(([px, py], j) => !j ? `M${px} ${py}` : line.Steps ? `H${px}V${py}` : `L${px} ${py}`).join("");
    const group = svg("g", {class: `line${i}`, color: colour(i)},
      svg("path", {d, fill: "none", stroke: "currentColor", "stroke-width": 2, "stroke-linejoin": "round"}));
    points.forEach(([cx, cy], j) => {
      if (line.Bare || points.length > 100 && j < points.length - 1) return;
      const about = `${data.XLabel}: ${x.format(line.X[j], 2)}\n${data.YLabel}: ${y.format(line.Y[j], 3)}`;
      group.append(svg("circle", {cx, cy, r: 2.8, fill: "currentColor", stroke: "#000", "stroke-opacity": 0, "stroke-width": 10}, svg("title", {}, about)));
    });
    drawing.append(group);
  });
  return drawing;
}

function showPlot(figure) {
  const data = dataOf(figure), canvas = figure.querySelector(".canvas");
  const draw = () => canvas.replaceChildren(drawPlot(data, canvas.clientWidth));
  draw();
  new ResizeObserver(draw).observe(canvas);
  onButtons(figure, {svg: () => downloadPicture(".plot", drawPlot(data, 720))});
}
