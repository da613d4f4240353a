// The first screen: the verdict, and the strongest themes of one analysis or the grid of several.

const FIRST_LINES = 12;
let overviewLines = FIRST_LINES;

// As many of a row's driving genes as fit.
function leadingGenes(row, width) {
  const names = driversOf(row).slice(0, 8).map((gene) => genes[gene]);
  while (names.length > 1 && widthOf(names.join(", ")) > width) names.pop();
  return shortened(names.join(", "), width);
}

function themesPlot(shown, width) {
  const ways = Object.keys(COLORS), wayOf = (row) => ways.indexOf(table.direction[row]);
  const lines = [...shown].sort((a, b) => passes(b) - passes(a) || (passes(a) && wayOf(a) - wayOf(b)) || a - b).map((row) => {
    const more = state.fold ? sameTheme(row).filter((other) => passes(other) === passes(row)).length - 1 : 0;
    return { row, name: `${titleOf(row)}${more ? ` (+${more})` : ""}`, beside: (room) => leadingGenes(row, room) };
  });
  const caption = (state.fold ? "A theme is the sets that the same genes drive. It is named after the strongest, with the " +
    "count of the others in brackets. " : "") + "Click a line to see its genes.";
  const name = `strongest ${state.fold ? "themes" : "sets"} ${chosenAnalysis().name}`.trim();
  return effectsPlot(lines, { kind: "themes", name, width, caption, besideHeading: "driven by" });
}

function drawOverview() {
  const analysis = chosenAnalysis(), place = byId("overview-plot");
  const listed = chosenRows().filter((row) => table.pval[row] < 1 || passes(row));
  const lines = !analysis ? orderedSets()
    : inTurns(state.fold ? firstOfEachTheme(listed) : listed, (row) => passes(row) && table.direction[row]);
  byId("verdict").textContent = (analysis ?? data).verdict;
  byId("overview-title").textContent = analysis ? `Strongest ${state.fold ? "themes" : "sets"}` : "Sets in each analysis";
  if (several) byId("order-choice").hidden = Boolean(analysis);
  put(place, lines.length > 0 && (analysis ? themesPlot : gridPlot)(lines.slice(0, overviewLines), roomIn(place)));
  byId("overview-more").hidden = lines.length <= overviewLines || overviewLines >= 8 * FIRST_LINES;
}
