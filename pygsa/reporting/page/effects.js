// A line for each of some rows: its effect, with the interval if there is one, and its FDR.

const effectMark = (x, y, color, filled) =>
  svg("circle", { cx: x, cy: y, r: 4.5, fill: filled ? color : "white", stroke: color, "stroke-width": 1.5 });

function effectsLegend(listed, top, width) {
  const ways = Object.keys(COLORS).filter((way) => listed.some((row) => table.direction[row] === way));
  const entries = ways.map((way) => [(x, y) => effectMark(x, y, COLORS[way], true), way]);
  if (!listed.every(passes)) entries.push([(x, y) => effectMark(x, y, MUTED, false), `does not pass ${LIMIT}`]);
  if (data.interval) entries.push([(x, y) => stroke(`M${x - 7} ${y}h14`, MUTED, 2), data.interval]);
  return legend(entries, 0, top, width);
}

// `lines` are {name, row, beside}, with no row where the set was not tested. `beside` is text for a last column.
function effectsPlot(lines, { width, besideHeading, ...about }) {
  const listed = lines.flatMap(({ row }) => row ?? []);
  // Each method has its own scale of effects, so only their evidence can share an axis.
  const alike = new Set(listed.map((row) => analysisOf(row).method)).size === 1;
  const valueOf = (row) => (alike ? table.effect[row] : strength(table.padj[row]));
  const spanOf = (row) => (alike && data.interval ? [table.low[row], table.high[row]] : [0, valueOf(row)]);

  const besideWidth = besideHeading && width > 700 ? 200 : 0, fdrAt = width - besideWidth - 2;
  const longest = Math.max(...lines.map(({ name }) => widthOf(name)));
  const left = Math.min(longest + 14, (width - besideWidth) * 0.52);
  const names = lines.map(({ name }) => wrapped(name, left - 12, width > 600 ? 2 : 3));
  const step = Math.max(24, 2 + LINE * Math.max(...names.map(({ length }) => length))), top = 20, bottom = top + step * lines.length;
  const right = fdrAt - 14 - Math.max(...listed.map((row) => widthOf(pText("padj", row))), widthOf("FDR"));
  const axisName = alike ? analysisOf(listed[0]).effect : "−log10 FDR";
  const [x, axis] = xAxis(listed.flatMap((row) => [valueOf(row), ...spanOf(row)]), left, right, bottom, axisName);

  const shapes = lines.map(({ name, row, beside }, i) => {
    const y = top + step * (i + 0.5), ink = row !== undefined && passes(row) ? INK : MUTED;
    const line = [
      box(0, y - step / 2, width, step, i % 2 ? "white" : "#f5f7f9", { class: "band" }),
      paragraph(left - 8, y, names[i], "end", ink),
    ];
    if (row === undefined) return [line, label((left + right) / 2, y, "not tested", "middle", MUTED)];
    const [from, to] = spanOf(row);
    return svg("a", linkTo(row), tooltip(name), line,
      Number.isFinite(from + to) && stroke(`M${x(from)} ${y}H${x(to)}`, tint(colorOf(row), passes(row) ? 0.7 : 0.35), 2),
      Number.isFinite(valueOf(row)) && effectMark(x(valueOf(row)), y, colorOf(row), passes(row)),
      label(fdrAt - 2, y, pText("padj", row), "end", ink),
      besideWidth && label(fdrAt + 16, y, beside(besideWidth - 20), "start", MUTED));
  });
  const headings = [label(fdrAt - 2, 8, "FDR", "end", MUTED), besideWidth && label(fdrAt + 16, 8, besideHeading, "start", MUTED)];
  const zero = fill(stroke(`M${x(0)} ${top}V${bottom}`, AXIS), { "pointer-events": "none" }, []);
  const [key, height] = effectsLegend(listed, bottom + 36, width);
  return figure({ ...about, width, height }, headings, shapes, zero, axis, key);
}
