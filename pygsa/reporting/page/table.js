// The table of all sets. Only the rows in view are in the page, which keeps tens of thousands quick.

const PAGE = 25, MOST_PRINTED = 1000;
const headings = [...document.querySelectorAll("#results th")];
const byText = new Intl.Collator("en", { numeric: true }).compare;
let tableLines = PAGE;

// Rows come in order of p, with sets that tie at its floor in order of effect.
const SORT_KEYS = {
  title: titleOf, analysis: (row) => rows.analysis[row], direction: (row) => table.direction[row], pval: (row) => row,
  size: (row) => table.size[row], effect: (row) => table.effect[row], padj: (row) => table.padj[row],
};

function sorting() {
  const column = state.sort.replace(/^-/, "");
  return Object.hasOwn(SORT_KEYS, column) ? [column, column === state.sort ? 1 : -1] : ["pval", 1];
}

function sorted(listed) {
  const [column, sign] = sorting(), keyOf = SORT_KEYS[column];
  return listed.sort((a, b) => {
    const first = keyOf(a), second = keyOf(b);
    if (typeof first === "string") return sign * byText(first, second);
    // The effects of different methods are in different units, and cannot be ranked together.
    const apart = column === "effect" && byText(table.method[a], table.method[b]);
    return apart || Number.isNaN(first) - Number.isNaN(second) || sign * (first - second) || 0;
  });
}

function foundRows(search = searchFor(state.search)) {
  const found = chosenRows().filter((row) => search.matches(row) && (!state.passing || passes(row)));
  return sorted(state.themes ? firstOfEachTheme(found) : found);
}

// The set's name, and whatever else made it match the search.
function nameCell(row, search) {
  const set = rows.set[row], title = titleOf(row), driving = search.genesOf(row);
  const hidden = !search.finds(title) && [sets.name[set], sets.about[set]].find(search.finds);
  return [
    html("a", linkTo(row), search.marked(title)), table.note[row] && html("span", { title: table.note[row] }, "\u00a0†"),
    hidden && html("small", { class: "why" }, search.marked(hidden)),
    driving.length > 0 && html("small", { class: "why" }, "driven by", driving.map((gene) => [" ", html("mark", {}, genes[gene])])),
    several && !chosenAnalysis() && html("small", { class: "narrow" }, analysisOf(row).name),
  ];
}

function cellOf(row, column, search) {
  if (column === "title") return nameCell(row, search);
  if (column === "direction") return directionOf(row);
  if (column === "analysis") return analysisOf(row).name;
  if (column === "size") return number(table.size[row]);
  if (column !== "effect") return pText(column, row);
  return [number(table.effect[row]), severalMethods && !chosenAnalysis() && html("small", {}, analysisOf(row).effect)];
}

// What the table holds, in words that still say so on paper, where the controls are gone.
function tableTitle() {
  const tests = [state.search.trim() && `match “${state.search.trim()}”`, state.passing && `pass ${LIMIT}`].filter(Boolean);
  const where = several && chosenAnalysis() ? ` in ${chosenAnalysis().name}` : "";
  const which = tests.length ? `Sets that ${tests.join(" and ")}` : state.themes ? "Sets" : "All sets";
  return `${which}${where}${state.themes ? ", one for each theme" : ""}`;
}

function drawTable(most = tableLines) {
  const search = searchFor(state.search), found = foundRows(search), [column, sign] = sorting();
  const lines = found.slice(0, most).map((row) =>
    html("tr", { "data-row": row, class: passes(row) ? "passes" : "" },
      headings.map((heading) => html("td", { class: heading.className }, cellOf(row, heading.dataset.sort, search)))));
  put(document.querySelector("#results tbody"), lines);
  for (const heading of headings) heading.ariaSort = heading.dataset.sort !== column ? null : sign > 0 ? "ascending" : "descending";
  byId("effect-name").textContent = severalMethods && !chosenAnalysis() ? "Effect" : (chosenAnalysis() ?? analyses[0]).effect;
  byId("table-title").textContent = tableTitle();
  byId("count").textContent = `Showing ${number(lines.length)} of ${number(found.length)}`;
  byId("more").hidden = found.length <= most;
}

function sortBy(column) {
  const first = ["size", "effect"].includes(column) ? `-${column}` : column;
  choose({ sort: state.sort !== first ? first : first === column ? `-${column}` : column });
}

// On paper nobody can ask for more, so a table that was narrowed down prints whole.
const printTable = () => drawTable(Math.max(tableLines, state.search || state.passing ? MOST_PRINTED : 0));
