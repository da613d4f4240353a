// What the figures share. Each is drawn at the width that it has on the page, and carries its own colours and font,
// so that it looks the same once it is saved.

const FONT = "Helvetica, Arial, sans-serif", TEXT = 12, LINE = 13;
const COLORS = { up: "#b84f00", down: "#0072b2", mixed: "#5f5f5f" };
const INK = "#1c2127", MUTED = "#59626d", RULE = "#dde1e6", AXIS = "#8d96a0";
const SIGNS = { up: "▲", down: "▼", mixed: "●" };
const ruler = Object.assign(html("canvas", {}).getContext("2d"), { font: `${TEXT}px ${FONT}` });

const colorOf = (row) => COLORS[table.direction[row]];
const widthOf = (text) => ruler.measureText(text).width;
// A page in a hidden frame has no width at all.
const roomIn = (place) => Math.max(place.clientWidth, 240);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const scale = (from, to, start, stop) => (value) => +(start + ((value - from) / (to - from || 1)) * (stop - start)).toFixed(2);
const range = (values) =>
  values.filter(Number.isFinite).reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [0, 0]);
const stroke = (d, color, width = 1) => svg("path", { d, stroke: color, "stroke-width": width, fill: "none" });
const box = (x, y, width, height, fill, more = {}) => svg("rect", { x, y, width, height, fill, ...more });
const through = (points) => `M${points.map((point) => point.join(" ")).join("L")}`;
const tooltip = (text) => svg("title", {}, text);

// Text whose middle is at y. Baselines are set by hand, since drawing programs ignore dominant-baseline.
const label = (x, y, text, anchor = "start", fill = INK) => svg("text", { x, y: y + 4, "text-anchor": anchor, fill }, text);
const turned = (x, y, angle, shape) => svg("g", { transform: `translate(${x} ${y}) rotate(${angle})` }, shape);
const paragraph = (x, y, lines, ...look) => lines.map((line, i) => label(x, y + LINE * (i - (lines.length - 1) / 2), line, ...look));

// A share of a colour on white.
function tint(color, share) {
  const parts = [1, 3, 5].map((at) => Math.round(255 + (parseInt(color.slice(at, at + 2), 16) - 255) * share));
  return `#${parts.map((part) => part.toString(16).padStart(2, "0")).join("")}`;
}

// Text that is too long loses its middle, since the names of related sets differ at their ends.
function shortened(text, width) {
  const letters = [...text];
  let kept = Math.min(letters.length, Math.ceil(width / 3)), short = text;
  while (kept > 1 && widthOf(short) > width) {
    kept--;
    short = `${letters.slice(0, Math.ceil(kept / 2)).join("")}…${letters.slice(letters.length - (kept >> 1)).join("")}`;
  }
  return short;
}

function wrapped(text, width, most = 2) {
  const lines = [""];
  for (const word of text.split(/(?<=[ _])/)) {
    if (lines.at(-1) && lines.length < most && widthOf((lines.at(-1) + word).trim()) > width) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines.map((line) => shortened(line.trim(), width));
}

// Round numbers from low to high, at most about so many.
function ticks(low, high, count) {
  const rough = (high - low || 1) / count, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => times * unit >= rough), first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function xAxis(values, left, right, y, name) {
  const [low, high] = range(values), x = scale(low, high, left + 8, right - 8);
  const marks = ticks(low, high, clamp((right - left) / 45, 2, 7))
    .map((value) => [stroke(`M${x(value)} ${y}v4`, AXIS), label(x(value), y + 12, number(value), "middle", MUTED)]);
  const middle = Math.min((left + right) / 2, right + 30 - widthOf(name) / 2);
  return [x, [stroke(`M${left} ${y}H${right}`, AXIS), marks, label(middle, y + 28, name, "middle")]];
}

function yAxis(values, top, bottom, x, name) {
  const [low, high] = range(values), y = scale(low, high, bottom - 6, top + 6);
  const marks = ticks(low, high, clamp((bottom - top) / 28, 2, 6))
    .map((value) => [stroke(`M${x} ${y(value)}h-4`, AXIS), label(x - 6, y(value), number(value), "end", MUTED)]);
  return [y, [stroke(`M${x} ${top}V${bottom}`, AXIS), marks, turned(8, (top + bottom) / 2, -90, label(0, 0, name, "middle"))]];
}

// Entries of [draw the symbol at x and y, text], in as many lines as they need. Gives the shapes and where they end.
function legend(entries, left, top, width) {
  let x = left, y = top + 8;
  const shapes = entries.map(([symbol, whole]) => {
    const text = shortened(whole, width - left - 20), room = widthOf(text) + 19;
    if (x > left && x + room > width) [x, y] = [left, y + 18];
    const entry = [symbol(x + 7, y), label(x + 19, y, text, "start", MUTED)];
    x += room + 14;
    return entry;
  });
  return [shapes, y + 10];
}

// A figure with its caption and the buttons that save it. `name` is also the file's.
function figure({ kind, name, width, height, caption }, ...shapes) {
  const size = { width: Math.ceil(width), height: Math.ceil(height) };
  const look = { viewBox: `0 0 ${size.width} ${size.height}`, "font-family": FONT, "font-size": TEXT };
  const picture = svg("svg", { ...size, ...look, role: "group", "aria-label": name }, box(0, 0, size.width, size.height, "white"), shapes);
  const buttons = Object.entries({ SVG: saveSvg, PNG: savePng }).map(([format, write]) =>
    html("button", { class: "small", "aria-label": `Save ${name} as ${format}`, click: () => write(name, picture) }, format));
  return html("figure", { class: kind }, html("div", { class: "scroll" }, picture),
    html("figcaption", {}, html("span", { class: "tools" }, buttons), caption));
}
