// One set's plots, drawn when it is opened.

const WIDTH = 480, LEFT = 52, RIGHT = WIDTH - 8;
const colorOf = (row) => `var(--${rows.direction[row]})`;
const scale = (from, to, start, stop) => (value) => start + ((value - from) / (to - from || 1)) * (stop - start);
const label = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);
const stroke = (d, color, width = 1) => svg("path", { d, stroke: color, "stroke-width": width, fill: "none" });
const through = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const range = (values) =>
  values.filter(Number.isFinite).reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [0, 0]);

function figure(kind, height, caption, ...shapes) {
  const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": caption }, shapes);
  return html("figure", { class: kind }, picture, html("figcaption", {}, caption));
}

// A vertical axis with its zero line, and the scale that it stands for.
function yAxis(values, top, bottom, name) {
  const [low, high] = range(values);
  const y = scale(low, high, bottom, top);
  const ticks = [0, low, high].filter((value, i) => i === 0 || Math.abs(y(value) - y(0)) > 13);
  const title = label(0, 0, name);
  title.setAttribute("transform", `translate(12 ${(top + bottom) / 2}) rotate(-90)`);
  const lines = stroke(`M${LEFT} ${top}V${bottom}M${LEFT} ${y(0)}H${RIGHT}`, "#999");
  return [y, [lines, title, ticks.map((value) => label(LEFT - 4, y(value) + 4, number(value, 2), "end"))]];
}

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
  if (!["gsea", "gsea_preranked"].includes(rows.method[row])) return null;
  const points = runningSum(ranking, scores, members);
  const [low, high] = range(points.map(([, sum]) => sum));
  const unit = data.mootha ? Math.sqrt(members.size * (ranking.length - members.size)) : 1;
  const reached = rows.statistic[row] < 0 ? low : high;
  return Math.abs(reached - rows.statistic[row] / unit) < 1e-3 ? points : null;
}

function rankingPlot(row, level, members) {
  const { scores } = level;
  level.ranking ??= [...scores.keys()].filter((gene) => !Number.isNaN(scores[gene])).sort((a, b) => scores[b] - scores[a]);
  const { ranking } = level;
  const drivers = new Set(driversOf(row));
  const marked = members ? new Set(members) : drivers;
  const x = scale(0, ranking.length, LEFT, RIGHT);
  const sums = members && verifiedSum(row, ranking, scores, marked);
  const top = sums ? 160 : 6, bottom = top + (sums ? 125 : 200);
  const shapes = [];
  if (sums) {
    const [y, axis] = yAxis(sums.map(([, sum]) => sum), 8, top - 12, "running sum");
    shapes.push(axis, stroke(through(sums.map(([i, sum]) => [x(i), y(sum)])), colorOf(row), 2));
  }
  for (const driving of [false, true]) {
    const ticks = ranking.map((gene, i) => (marked.has(gene) && drivers.has(gene) === driving ? `M${x(i + 0.5)} ${top}v26` : ""));
    shapes.push(stroke(ticks.join(""), driving ? colorOf(row) : "#bbb"));
  }
  const ranked = ranking.map((gene) => scores[gene]);
  const [y, axis] = yAxis(ranked, top + 38, bottom, level.scoreName);
  const outline = [[LEFT, y(0)], ...ranked.map((score, i) => [x(i + 0.5), y(score)]), [RIGHT, y(0)]];
  shapes.push(svg("path", { d: through(outline), fill: "#c9ced4" }), axis);
  shapes.push(label((LEFT + RIGHT) / 2, bottom + 18, `${number(ranking.length)} genes, from the highest score to the lowest`));
  const caption = (members ? "Each tick is a gene of the set; the darker ones drive the result." : "Each tick is a driving gene.") +
    (sums ? " The running sum climbs at each of them, and its extreme is the enrichment score." : "");
  return figure(sums ? "ranking running-sum" : "ranking", bottom + 24, caption, shapes);
}

function heatmapPlot(row, { heatmap }) {
  const shown = driversOf(row).slice(0, data.heatmapGenes).filter((gene) => heatmap.genes.includes(gene));
  if (!shown.length) return null;
  const count = heatmap.values.length / heatmap.genes.length;
  const left = 100, top = 24, step = 14;
  const canvas = html("canvas", { width: count, height: shown.length });
  const pen = canvas.getContext("2d");
  shown.forEach((gene, i) => {
    const start = heatmap.genes.indexOf(gene) * count;
    heatmap.values.subarray(start, start + count).forEach((value, sample) => {
      const strength = Math.min(Math.abs(value) / 100, 1);
      const full = value > 0 ? [184, 60, 0] : [0, 94, 168];
      pen.fillStyle = `rgb(${full.map((part) => Math.round(250 + (part - 250) * strength))})`;
      pen.fillRect(sample, i, 1, 1);
    });
  });
  const height = step * shown.length;
  const box = { x: left, y: top, width: RIGHT - left, height, preserveAspectRatio: "none" };
  const shapes = [svg("image", { ...box, href: canvas.toDataURL(), style: "image-rendering: pixelated" })];
  shapes.push(shown.map((gene, i) => label(left - 5, top + step * i + 11, shortened(genes[gene], 12), "end")));
  const x = scale(0, count, left, RIGHT);
  let start = 0;
  for (const [name, size] of heatmap.groups) {
    const room = Math.max(Math.floor((x(size) - left) / 7), 2);
    shapes.push(label(x(start + size / 2), top - 8, shortened(name, room)));
    if (start) shapes.push(stroke(`M${x(start)} 6V${top + height}`, "black"));
    start += size;
  }
  const caption = "The strongest driving genes in each sample: orange is above the gene's average, and blue below, " +
    "after any adjustment for blocks and covariates.";
  return figure("heatmap", top + height + 6, caption, shapes);
}

function volcanoPlot(row) {
  const peers = allRows.filter((other) => rows.analysis[other] === rows.analysis[row] && Number.isFinite(rows.effect[other]));
  const strength = (other) => -Math.log10(Math.max(rows.pval[other], Number.MIN_VALUE)) || 0;
  const [low, high] = range(peers.map((other) => rows.effect[other]));
  const x = scale(low, high, LEFT + 10, RIGHT - 14);
  const [y, axis] = yAxis(peers.map(strength), 12, 210, "−log10 p");
  const dots = (chosen, color, size) => {
    const path = stroke(chosen.map((other) => `M${x(rows.effect[other])} ${y(strength(other))}h0`).join(""), color, size);
    return fill(path, { "stroke-linecap": "round" }, []);
  };
  const own = peers.filter((other) => other === row);
  return figure("volcano", 250, "This set (the large dot) among all that were tested. Darker dots pass.",
    axis, dots(peers, "#d3d7dc", 4), dots(peers.filter(passes), "#808993", 4), dots(own, "white", 16), dots(own, colorOf(row), 12),
    [low, high].map((value) => label(x(value), 226, number(value, 2))), label((LEFT + RIGHT) / 2, 242, "effect"));
}

function plotsOf(row, members) {
  const level = levelOf(row);
  const plots = [level?.scoreName && rankingPlot(row, level, members), level?.heatmap && heatmapPlot(row, level)].filter(Boolean);
  return plots.length < 2 ? [...plots, volcanoPlot(row)] : plots;
}
