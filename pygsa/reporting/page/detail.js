// The panel that opens on a click: one set's numbers, plots and genes.

const MOST_RELATED = 100, PLOT_GAP = 32;

function factsOf(row, members) {
  const { effect, statistic } = analysisOf(row);
  const interval = data.interval && `${data.interval} ${number(table.low[row])} to ${number(table.high[row])}`;
  const facts = [
    ["Direction", directionOf(row)],
    [effect, number(table.effect[row]), interval],
    ["FDR", pText("padj", row), passes(row) ? "passes" : "does not pass"],
    ["p", pText("pval", row)],
    statistic !== effect && [statistic, number(table.statistic[row])],
    ["Genes measured", number(table.size[row]), members && `of ${number(sets.total[rows.set[row]])}`],
  ];
  return html("dl", { class: "facts" }, facts.filter(Boolean).map(([name, value, remark]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, html("strong", {}, value), remark && ` ${remark}`))));
}

function extrasOf(row) {
  const lines = data.extras.filter(([column]) => table[column][row] !== "").map(([column, meaning]) => {
    const value = table[column][row];
    return html("li", {}, html("strong", {}, `${column} ${typeof value === "number" ? number(value) : value}`), meaning && `. ${meaning}`);
  });
  return lines.length > 0 && [html("h3", {}, "The table's other columns"), html("ul", { class: "extras" }, lines)];
}

function geneList(heading, listed) {
  const names = listed.map((gene) => genes[gene]);
  return names.length > 0 && [
    html("h3", {}, `${heading} (${number(names.length)}) `, copyButton("Copy", () => names.join("\n"))),
    html("p", { class: "genes" }, names.join(", ")),
  ];
}

function themeList(row) {
  const related = sameTheme(row).filter((other) => other !== row);
  const items = related.slice(0, MOST_RELATED).map((other) =>
    html("li", {}, html("a", linkTo(other), breakable(titleOf(other))), " ", directionOf(other), ` FDR ${pText("padj", other)}`));
  const count = related.length > MOST_RELATED ? `the strongest ${MOST_RELATED} of ${number(related.length)}` : related.length;
  return items.length > 0 && [html("h3", {}, `Sets that the same genes drive (${count})`), html("ul", { class: "related" }, items)];
}

function acrossAnalyses(row, width) {
  const own = sameSet(row), many = analyses.length > MOST_COLUMNS;
  const lines = (many ? own.slice(0, MOST_COLUMNS).map(analysisOf) : analyses)
    .map((analysis) => ({ name: analysis.name, row: own.find((other) => analysisOf(other) === analysis) }));
  const caption = `It passes in ${own.filter(passes).length} of the ${own.length} in which it was tested.` +
    (own.length > lines.length ? ` These are the strongest ${lines.length}.` : "");
  const name = `${titleOf(row)} in each analysis`;
  return [html("h3", {}, "This set in each analysis"), effectsPlot(lines, { kind: "across", name, width, caption })];
}

function drawDetail() {
  const row = openRow(), panel = byId("detail"), body = byId("detail-body");
  if (row === undefined) return panel.close();
  if (!panel.open) panel.showModal();
  const set = rows.set[row], drivers = driversOf(row), members = membersOf(row), level = levelOf(row);
  const driving = new Set(drivers);
  const others = (members ?? []).filter((gene) => !driving.has(gene)).sort((a, b) => genes[a].localeCompare(genes[b]));
  const room = roomIn(body), width = room > 760 ? (room - PLOT_GAP) / 2 - 1 : room;
  const subtitle = [sets.name[set] !== titleOf(row) && sets.name[set], sets.about[set]].filter(Boolean).join(" · ");
  put(body,
    html("p", { class: "printed muted" }, document.title, " ", byId("direction").textContent),
    html("h2", { id: "detail-title", tabindex: -1 }, breakable(titleOf(row))),
    html("p", { class: "muted" }, several && [html("strong", { class: "where" }, analysisOf(row).name), subtitle && " · "], subtitle),
    factsOf(row, members),
    table.note[row] && html("p", { class: "warning" }, `Note: ${table.note[row]}.`),
    html("div", { class: "plots" }, plotsOf(row, members, width)),
    level && !level.measured && html("p", { class: "muted" }, LEFT_OUT),
    geneList(level?.picked ? "Its picked genes" : "Genes that drive the result, strongest first", drivers),
    geneList(level?.measured ? "Its other measured genes" : "Its other genes, measured or not", others),
    several && acrossAnalyses(row, Math.min(room, 620)), themeList(row), extrasOf(row));
}

function enterDetail() {
  drawDetail();
  if (!byId("detail").open) return;
  // The link that was followed may be gone, and the keyboard's focus with it.
  byId("detail-title").focus();
  byId("detail").scrollTop = 0;
}
