// One set's plots, drawn when it is opened.

const LEFT = 52, HEAT_STEPS = 10, GAP_COLOR = "#b9c0c8";
const LEFT_OUT = "This analysis's plots were left out, to keep the file small.";

// GSEA's running sum as [genes passed, sum]. Tied genes make one step together, as they do in the test.
function runningSum(ranking, scores, members) {
  const rise = (gene) => Math.abs(scores[gene]) ** (data.mootha ? 0 : data.weight) + 1e-200;
  const total = [...members].reduce((sum, gene) => sum + rise(gene), 0);
  const points = [[0, 0]];
  let sum = 0;
  ranking.forEach((gene, i) => {
    sum += members.has(gene) ? rise(gene) / total : -1 / Math.max(ranking.length - members.size, 1);
    if (scores[ranking[i + 1]] !== scores[gene]) points.push([i + 1, sum]);
  });
  return points;
}

// The sum is drawn only if it reaches the table's score: the report may not know how the test weighed the genes.
function verifiedSum(row, ranking, scores, members) {
  if (!["gsea", "gsea_preranked"].includes(table.method[row])) return null;
  const points = runningSum(ranking, scores, members);
  const [low, high] = range(points.map(([, sum]) => sum));
  const unit = data.mootha ? Math.sqrt(members.size * (ranking.length - members.size)) : 1;
  const reached = table.statistic[row] < 0 ? low : high;
  return Math.abs(reached - table.statistic[row] / unit) < 1e-3 ? points : null;
}

const fileName = (row, what) => [titleOf(row), analysisOf(row).name, what].filter(Boolean).join(" ");

function rankingPlot(row, level, members, width) {
  const { scores } = level;
  const isRanked = (gene) => !Number.isNaN(scores[gene]);
  level.ranking ??= [...scores.keys()].filter(isRanked).sort((a, b) => scores[b] - scores[a]);
  const { ranking } = level;
  const drivers = new Set(driversOf(row)), marked = members ? new Set([...members].filter(isRanked)) : drivers;
  const right = width - 4, x = scale(0, ranking.length, LEFT, right);
  const sums = members && verifiedSum(row, ranking, scores, marked);
  const top = sums ? 170 : 22, bottom = top + (sums ? 125 : 230);
  const shapes = [label(right, 8, `${analysisOf(row).effect}: ${number(table.effect[row])}, FDR ${pText("padj", row)}`, "end")];
  if (sums) {
    const [y, axis] = yAxis(sums.map(([, sum]) => sum), 14, top - 6, LEFT, "running sum");
    shapes.push(axis, stroke(`M${LEFT} ${y(0)}H${right}`, RULE), stroke(through(sums.map(([i, sum]) => [x(i), y(sum)])), colorOf(row), 2));
  }
  for (const driving of [false, true]) {
    const marks = ranking.map((gene, i) => (marked.has(gene) && drivers.has(gene) === driving ? `M${x(i + 0.5)} ${top}v26` : ""));
    shapes.push(stroke(marks.join(""), driving ? colorOf(row) : "#bbb"));
  }
  const ranked = ranking.map((gene) => scores[gene]);
  const [y, axis] = yAxis(ranked, top + 32, bottom, LEFT, level.scoreName);
  const outline = [[LEFT, y(0)], ...ranked.map((score, i) => [x(i + 0.5), y(score)]), [right, y(0)]];
  shapes.push(svg("path", { d: through(outline), fill: "#c9ced4" }), axis);
  shapes.push(label((LEFT + right) / 2, bottom + 12, `${number(ranking.length)} genes, from the highest score to the lowest`, "middle"));
  const caption = (members ? "Each tick is a gene of the set; the darker ones drive the result." : "Each tick is a driving gene.") +
    (sums ? " The running sum climbs at each of them, and its extreme is the enrichment score." : "");
  const kind = sums ? "ranking running-sum" : "ranking";
  return figure({ kind, name: fileName(row, "ranks"), width, height: bottom + 22, caption }, shapes);
}

const heatColor = (step) => tint(step > 0 ? COLORS.up : COLORS.down, Math.min(Math.abs(step) / HEAT_STEPS, 1));

function heatScale(left, y, limit) {
  const steps = Array.from({ length: 2 * HEAT_STEPS + 1 }, (_, i) => box(left + 34 + 5 * i, y - 5, 5, 10, heatColor(i - HEAT_STEPS)));
  return svg("g", { class: "scale", "shape-rendering": "crispEdges" }, label(left + 29, y, number(-limit), "end", MUTED), steps,
    label(left + 44 + 10 * HEAT_STEPS, y, `${limit} (z score)`, "start", MUTED));
}

// Names over stretches of columns: level if all fit, and otherwise upright. Gives the shapes and their height.
function columnNames(stretches, x) {
  const fit = stretches.every(([name, from, to]) => widthOf(name) + 6 < x(to) - x(from));
  const names = stretches.map(([name]) => (fit ? name : shortened(name, 110)));
  let last = -Infinity;
  const height = fit ? 18 : Math.max(...names.map(widthOf)) + 8;
  const shapes = stretches.map(([, from, to], i) => {
    last = Math.max(x((from + to) / 2), last + LINE);
    return fit ? label(last, 8, names[i], "middle") : turned(last, height - 4, -90, label(0, 0, names[i]));
  });
  return [svg("g", { class: "names" }, shapes), height];
}

function heatmapPlot(row, { heatmap, samples }, width) {
  const shown = driversOf(row).slice(0, data.heatmaps.genes).filter((gene) => heatmap.genes.includes(gene));
  if (!shown.length) return null;
  const count = heatmap.order.length, step = 14, names = shown.map((gene) => shortened(genes[gene], 110));
  const left = Math.max(...names.map(widthOf)) + 8, x = scale(0, count, left, width - 8);
  let start = 0;
  const stretches = heatmap.groups.map(([name, size]) => [name, start, (start += size)]);
  const [heading, top] = columnNames(stretches, x), bottom = top + step * shown.length;

  // A few samples cannot give a large z score.
  const limit = count > 12 ? 2.5 : 1.5;
  // One path for each colour, which stays sharp in a drawing program and is quick with thousands of samples.
  const cells = shown.flatMap((gene, i) => {
    const first = heatmap.genes.indexOf(gene) * count;
    return Array.from(heatmap.values.subarray(first, first + count), (z, sample) => ({
      color: z === data.heatmaps.gap ? GAP_COLOR : heatColor(Math.round((z / data.heatmaps.unit / limit) * HEAT_STEPS)),
      outline: `M${x(sample)} ${top + step * i}H${x(sample + 1)}v${step}H${x(sample)}z`,
    }));
  });
  const colors = [...grouped(cells, ({ color }) => color)].map(([color, same]) =>
    svg("path", { d: same.map(({ outline }) => outline).join(""), fill: color, "shape-rendering": "crispEdges" }));
  const named = x(1) - x(0) >= LINE ? Array.from(heatmap.order, (sample) => shortened(data.samples[samples].names[sample], 90)) : [];
  const end = bottom + Math.max(0, ...named.map(widthOf)) + 20;
  const caption = "The strongest driving genes in each sample, against the gene's own average." +
    (cells.some(({ color }) => color === GAP_COLOR) ? " Grey is a missing value." : "");
  const removed = heatmap.removed ? wrapped(`The effects of ${heatmap.removed} were removed.`, width - left) : [];
  return figure({ kind: "heatmap", name: fileName(row, "heatmap"), width, height: end + 10 + 15 * removed.length, caption },
    colors, heading, removed.map((line, i) => label(left, end + 16 + LINE * i, line, "start", MUTED)),
    svg("g", { class: "genes" }, names.map((name, i) => label(left - 5, top + step * (i + 0.5), name, "end"))),
    stretches.slice(1).map(([, from]) => stroke(`M${x(from)} ${top}V${bottom}`, INK)),
    named.map((name, i) => turned(x(i + 0.5), bottom + 4, -90, label(0, 0, name, "end", MUTED))), heatScale(left, end, limit));
}

function volcanoPlot(row, width) {
  const peers = rowsOfAnalysis.get(analysisOf(row)).filter((other) => Number.isFinite(table.effect[other]));
  const [x, across] = xAxis(peers.map((other) => table.effect[other]), LEFT, width, 220, analysisOf(row).effect);
  const [y, upward] = yAxis(peers.map((other) => strength(table.pval[other])), 2, 220, LEFT, "−log10 p");
  const dots = (chosen, color, size) => {
    const path = stroke(chosen.map((other) => `M${x(table.effect[other])} ${y(strength(table.pval[other]))}h0`).join(""), color, size);
    return fill(path, { "stroke-linecap": "round" }, []);
  };
  const own = peers.filter((other) => other === row);
  const caption = "This set (the large dot) among all that were tested. Darker dots pass.";
  return figure({ kind: "volcano", name: fileName(row, "volcano"), width, height: 258, caption }, across, upward,
    dots(peers, "#d3d7dc", 4), dots(peers.filter(passes), "#808993", 4), dots(own, "white", 16), dots(own, colorOf(row), 12));
}

function plotsOf(row, members, width) {
  const level = levelOf(row);
  const plots = [
    level?.scores && rankingPlot(row, level, members, width), level?.heatmap && heatmapPlot(row, level, width),
  ].filter(Boolean);
  return plots.length < 2 ? [...plots, volcanoPlot(row, width)] : plots;
}
