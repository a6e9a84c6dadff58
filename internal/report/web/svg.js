// Helpers for drawing. Users' text only ever becomes text nodes, never markup.

const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";

// Colours for downloads. On the page, the style sheet overrides them by class.
const INK = "#1f2933", MUTED = "#66727f", RULE = "#dfe4e9", PAPER = "#ffffff";
const ACCENT = "#0b7285", CAUTION = "#b45309";

function svg(name, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) {
    element.setAttribute(key, typeof value === "number" ? round(value) : value);
  }
  element.append(...children);
  return element;
}

function picture(width, height, ...children) {
  return svg("svg", {width, height, viewBox: `0 0 ${round(width)} ${round(height)}`, "font-family": FONT}, ...children);
}

function html(name, text) {
  const element = document.createElement(name);
  element.textContent = text;
  return element;
}

const round = x => Math.round(x * 10) / 10;
const clamp = (x, low, high) => Math.max(low, Math.min(x, high));
const count = n => n.toLocaleString("en");

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `100px ${FONT}`;

// textWidth returns the width of a text at a font size of 1.
const textWidth = text => ruler.measureText(text).width / 100;

// roundStep returns the largest of 1, 2 or 5 times a power of ten up to x.
function roundStep(x) {
  const power = 10 ** Math.floor(Math.log10(x));
  return Number(((x >= 5 * power ? 5 : x >= 2 * power ? 2 : 1) * power).toPrecision(1));
}

// download saves a text under the name of the page's own file.
function download(suffix, type, text) {
  const link = document.createElement("a");
  const page = location.pathname.split("/").pop().replace(/\.html$/, "");
  link.download = (new URLSearchParams("name=" + page).get("name") || "phylo") + suffix;
  link.href = URL.createObjectURL(new Blob([text], {type}));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function downloadPicture(suffix, drawing) {
  drawing.prepend(svg("rect", {width: "100%", height: "100%", fill: PAPER}));
  // XML cannot hold control characters, even escaped.
  const text = new XMLSerializer().serializeToString(drawing).replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
  download(suffix + ".svg", "image/svg+xml", text + "\n");
}

// dataOf returns the values that the page holds for a figure.
const dataOf = figure => JSON.parse(figure.querySelector("script").textContent);

// onButtons calls actions[name] when a button with data-do=name is pressed.
function onButtons(parent, actions) {
  for (const button of parent.querySelectorAll("[data-do]")) {
    button.addEventListener("click", () => actions[button.dataset.do](button));
  }
}
