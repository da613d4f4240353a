// The report's data, and the helpers that put it on the page. Text only ever enters the page as text nodes.

const ARRAYS = {
  int8: Int8Array, uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array,
  float32: Float32Array, float64: Float64Array,
};

function unpack(key, value) {
  if (value?.codes) return Array.from(value.codes, (code) => value.values[code]);
  if (!value?.packed) return value;
  const text = atob(value.bytes);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ARRAYS[value.packed](bytes.buffer);
}

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("payload").textContent, unpack);
// `table` has the result's own columns, and `rows` says where each row belongs. Rows come strongest first.
const { genes, sets, rows, analyses } = data;
const table = Object.fromEntries(data.columns);
const allRows = [...rows.set.keys()];
const several = analyses.length > 1;
const severalMethods = new Set(analyses.map((analysis) => analysis.method)).size > 1;
const LIMIT = `${+(100 * data.alpha).toPrecision(6)}% FDR`;

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
const rowsOfSet = grouped(allRows, (row) => rows.set[row]);
const rowsOfAnalysis = grouped(allRows, (row) => analyses[rows.analysis[row]]);
// A theme is numbered by its strongest row. A row that is too weak to have been given one is a theme by itself.
const rowsOfTheme = grouped(allRows, (row) => rows.theme[row]);

const listAt = (lists, i) => lists.genes.subarray(lists.ends[i], lists.ends[i + 1]);
const driversOf = (row) => Array.from(listAt(rows.drivers, row));
const titleOf = (row) => sets.title[rows.set[row]];
const analysisOf = (row) => analyses[rows.analysis[row]];
const levelOf = (row) => data.levels[analysisOf(row).level];
const sameSet = (row) => rowsOfSet.get(rows.set[row]);
const sameTheme = (row) => rowsOfTheme.get(rows.theme[row]);
const passes = (row) => table.padj[row] <= data.alpha;
const strength = (p) => -Math.log10(Math.max(p, Number.MIN_VALUE)) || 0;
const firstOfEachTheme = (listed) => [...grouped(listed, (row) => rows.theme[row]).values()].map(([first]) => first);

// A set's members that the row's analysis measured, or null when the report was not given the set.
function membersOf(row) {
  if (!sets.total?.[rows.set[row]]) return null;
  const members = new Set([...sameSet(row).flatMap(driversOf), ...listAt(sets.others, rows.set[row])]);
  const measured = levelOf(row)?.measured;
  return [...members].filter((gene) => !measured || measured[gene]);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const put = (node, ...children) => node.replaceChildren(fill(new DocumentFragment(), {}, children));

function number(value, digits = 3) {
  if (Number.isNaN(value)) return "n/a";
  const size = Math.abs(value);
  const text = size >= 10 ** digits ? Math.round(value).toLocaleString("en")
    : size && size < 1e-4 ? value.toExponential(1) : String(+value.toPrecision(digits));
  return text.replace("-", "−");
}
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const pText = (column, row) => `${table.at_floor?.[row] === true ? "≤ " : ""}${number(table[column][row], 2)}`;
const directionOf = (row) => html("span", { class: `way ${table.direction[row]}` }, table.direction[row]);
// A name such as MYC_TARGETS_UP has no spaces, and would otherwise break inside a word.
const breakable = (text) => text.split("_").map((part, i) => [i > 0 && ["_", html("wbr", {})], part]);
