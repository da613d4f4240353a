// Sets against analyses. A cell shows the set's own result there, or that it was not tested.

const GRID_LINE = 27, MOST_COLUMNS = 24, EMPTY = "#f3f5f7";
const HOLLOW_SIGNS = { up: "△", down: "▽", mixed: "○" };
// A cell is filled more deeply at each of these FDRs.
const DEPTHS = [[data.alpha / 100, 1], [data.alpha / 10, 0.62], [data.alpha, 0.32]];

const passingIn = (analysis) => (rowsOfAnalysis.get(analysis) ?? []).filter(passes);
const hasNumbers = (cellWidth) => cellWidth > 56 && !severalMethods;
const notTested = (x, y) => stroke(`M${x - 5} ${y + 5}l10 -10`, AXIS);

// Strongest first, but the groups take turns, so that one with much to show does not hide the others.
function inTurns(listed, groupOf) {
  const turn = new Map([...grouped(listed, groupOf).values()].flatMap((group) => group.map((row, i) => [row, i])));
  return [...listed].sort((a, b) => passes(b) - passes(a) || turn.get(a) - turn.get(b));
}

// In how many analyses a set passes in the same direction.
function agreement(own) {
  const ways = own.filter(passes).map((row) => table.direction[row]);
  return Math.max(...["up", "down"].map((against) => ways.filter((way) => way !== against).length));
}

// How far a set's strongest result stands above its next in that direction. Not to be tested is no sign of absence.
function specificity(own) {
  const best = own.find(passes), others = own.filter((row) => row !== best);
  if (best === undefined || !others.length) return -Number.MAX_VALUE;
  const opposed = (row) => [table.direction[row], table.direction[best]].sort().join() === "down,up";
  const rivals = others.filter((row) => !opposed(row)).map((row) => strength(table.padj[row]));
  // As a share, since a set at 1e-30 in one analysis and 1e-10 in the next is specific to neither.
  const most = strength(table.padj[best]), next = Math.max(0, ...rivals);
  return (most - next) / (1 + next) - (next >= strength(data.alpha) ? 1000 : 0);
}

// Each set as the list of its rows, in the chosen order.
function orderedSets() {
  const turns = inTurns(allRows, (row) => rows.analysis[row]);
  const scoreOf = { strongest: () => 0, shared: agreement, specific: specificity }[state.order];
  const ordered = [...grouped(turns, (row) => rows.set[row]).keys()].map((set) => rowsOfSet.get(set))
    .map((own) => [own, scoreOf(own)]).sort((a, b) => b[1] - a[1]).map(([own]) => own);
  // A set is folded away only if, in every analysis where it passes, a set above it shows the same theme.
  const shown = new Set();
  return ordered.filter((own) => {
    const themes = (own.some(passes) ? own.filter(passes) : own.slice(0, 1)).map((row) => rows.theme[row]);
    const fresh = themes.some((theme) => !shown.has(theme));
    for (const theme of themes) shown.add(theme);
    return fresh || !state.fold;
  });
}

// A cell that does not pass still shows its effect, since it may be as large as in the one beside it that does.
function gridCell(row, x, y, width) {
  const way = table.direction[row], depth = DEPTHS.find(([fdr]) => table.padj[row] <= fdr)?.[1];
  const effect = number(table.effect[row], 2), { name, effect: unit } = analysisOf(row);
  const text = `${(depth ? SIGNS : HOLLOW_SIGNS)[way]}${hasNumbers(width) ? ` ${effect}` : ""}`;
  const near = table.pval[row] <= 0.05, ink = depth === 1 ? "white" : depth ? INK : near ? COLORS[way] : AXIS;
  return svg("a", { ...linkTo(row), tabindex: -1, class: depth ? "cell passes" : "cell" },
    tooltip(`${titleOf(row)} in ${name}: ${way}, ${unit} ${effect}, FDR ${pText("padj", row)}`),
    box(x - width / 2 + 1, y - GRID_LINE / 2 + 1, width - 2, GRID_LINE - 2, depth ? tint(COLORS[way], depth) : EMPTY, { rx: 3 }),
    label(x, y, text, "middle", ink));
}

function gridLegend(listed, top, width, numbered) {
  const swatch = (color) => (x, y) => box(x - 7, y - 6, 14, 12, color, { rx: 2 });
  const sign = (text, color) => (x, y) => label(x, y, text, "middle", color);
  const ways = Object.keys(COLORS).filter((way) => listed.some((row) => table.direction[row] === way));
  const [first] = ways;
  return legend([
    ...ways.map((way) => [sign(SIGNS[way], COLORS[way]), way]),
    ...DEPTHS.map(([fdr, depth]) => [swatch(tint(COLORS[first], depth)), `FDR ≤ ${number(fdr)}`]),
    [sign(HOLLOW_SIGNS[first], COLORS[first]), "only p ≤ 0.05"], [sign(HOLLOW_SIGNS[first], AXIS), "p > 0.05"], [notTested, "not tested"],
    ...(numbered ? [[sign("1.2", INK), analyses[0].effect]] : []),
  ], 0, top, width);
}

// The columns' names, and under them how many sets pass each way. Gives the shapes and where they end.
function gridHead(columns, left, x, step) {
  const upright = columns.every(({ name }) => !wrapped(name, step - 6, 3).join().includes("…"));
  const names = columns.map(({ name }) => (upright ? wrapped(name, step - 6, 3) : [shortened(name, 150)]));
  let y = upright ? LINE * Math.max(...names.map((lines) => lines.length)) + 4 : Math.max(...names.flat().map(widthOf)) + 8;
  const shapes = names.map((lines, i) => svg("g", { class: "column" }, tooltip(columns[i].name), upright
    ? paragraph(x(i), y - 2 - (LINE * lines.length) / 2, lines, "middle") : turned(x(i), y - 4, -90, label(0, 0, lines[0]))));
  for (const way of Object.keys(COLORS)) {
    const counts = columns.map((analysis) => passingIn(analysis).filter((row) => table.direction[row] === way).length);
    if (!counts.some(Boolean)) continue;
    shapes.push(label(left - 8, y + 8, `sets that pass, ${way}`, "end", COLORS[way]));
    shapes.push(counts.map((count, i) => label(x(i), y + 8, String(count), "middle", COLORS[way])));
    y += 15;
  }
  return [shapes, y + 4];
}

function gridPlot(shown, room) {
  const fullest = [...analyses].sort((a, b) => passingIn(b).length - passingIn(a).length).slice(0, MOST_COLUMNS);
  const columns = analyses.filter((analysis) => fullest.includes(analysis));
  const tally = room > 500 ? 66 : 0, longest = Math.max(130, ...shown.map(([row]) => widthOf(titleOf(row)) + 14));
  const left = clamp(room - tally - 64 * columns.length, Math.min(longest, 190), Math.min(longest, 330));
  const step = clamp((room - tally - left) / columns.length, 26, 130), x = (i) => left + step * (i + 0.5);
  const width = Math.max(room, left + step * columns.length + tally), tallyAt = left + step * columns.length + 8;
  const [head, top] = gridHead(columns, left, x, step);
  const lines = shown.map((own, line) => {
    const y = top + GRID_LINE * (line + 0.5), [best] = own;
    const cells = columns.map((analysis, i) => {
      const row = own.find((other) => analysisOf(other) === analysis);
      return row === undefined ? svg("g", { class: "cell untested" }, notTested(x(i), y)) : gridCell(row, x(i), y, step);
    });
    return svg("g", { class: "line" },
      svg("a", linkTo(best), tooltip(titleOf(best)), paragraph(left - 8, y, wrapped(titleOf(best), left - 12), "end")), cells,
      tally && label(tallyAt, y, `${own.filter(passes).length} of ${own.length}`, "start", MUTED));
  });
  const [key, height] = gridLegend(shown.flat(), top + GRID_LINE * shown.length + 6, width, hasNumbers(step));
  const caption = [
    severalMethods ? "Methods ask different questions, so they need not agree."
      : "To pass in one column and not in another does not show that the two differ.",
    columns.length < analyses.length && `These are the ${columns.length} of ${number(analyses.length)} analyses in which most sets pass.`,
    "Click a cell to see its genes.",
  ].filter(Boolean).join(" ");
  return figure({ kind: "grid", name: "sets in each analysis", width, height, caption },
    head, tally && label(tallyAt, top - 11, "passes in", "start", MUTED), lines, key);
}
