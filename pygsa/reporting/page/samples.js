// The samples on their first two principal components, where an outlier or a swapped label stands apart.

const GROUP_COLORS = ["#009e73", "#8e44ad", "#e69f00", "#56b4e9", "#cc79a7", "#1c2127", "#999933", "#882255"];
const GROUP_SHAPES = ["m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "m-4-4h8v8h-8z", "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z"];
const ALL_NAMED = 12, STRAYS_NAMED = 6, MOST_GROUPS = 24;

const sampleMark = (x, y, group, color = GROUP_COLORS[group % GROUP_COLORS.length]) =>
  svg("path", { d: `M${x} ${y}${GROUP_SHAPES[group % GROUP_SHAPES.length]}`, fill: color, stroke: "white", "stroke-width": 0.7 });
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

// Names for all of a few samples, or for those far from the middle of their group, where they cover no other.
function sampleNames(points, left, right) {
  for (const group of grouped(points, (point) => point.group).values()) {
    const middle = ["x", "y"].map((axis) => median(group.map((point) => point[axis])));
    for (const point of group) point.astray = Math.hypot(point.x - middle[0], point.y - middle[1]);
  }
  const few = points.length <= ALL_NAMED, taken = points.map(({ x, y }) => [x - 4, x + 4, y]);
  const usual = median(points.map(({ astray }) => astray));
  const named = [...points].sort((a, b) => b.astray - a.astray).filter(({ astray }, rank) => few || (rank < STRAYS_NAMED && astray > 3 * usual));
  return named.map(({ x, y, name }, rank) => {
    const text = shortened(name, 90), width = widthOf(text);
    const free = ([from, to, at]) =>
      from > left && to < right && at > 5 && !taken.some(([a, b, c]) => from < b && a < to && Math.abs(at - c) < 10);
    const places = [0, -11, 11].flatMap((lift) => [[x + 7, x + 7 + width, y + lift], [x - 7 - width, x - 7, y + lift]]);
    // A sample among the wrong group has no room around it, and is the one that most needs its name.
    const place = places.find(free) ?? (rank === 0 && places[+(x > right / 2)]);
    return place && taken.push(place) && label(place[0], place[2], text, "start", MUTED);
  });
}

function samplesPlot({ name, names, order, groups, components, shares }, width) {
  const left = 20, bottom = 175, axisName = (i) => `PC${i + 1} (${Math.round(100 * shares[i])}% of the variance)`;
  const x = scale(...range(components[0]), left + 12, width - 12), y = scale(...range(components[1]), bottom - 12, 14);
  const frame = [
    box(left, 2, width - left - 1, bottom - 2, "none", { stroke: RULE }), label((left + width) / 2, bottom + 11, axisName(0), "middle"),
    turned(8, bottom / 2, -90, label(0, 0, axisName(1), "middle")),
  ];
  const groupOf = groups.flatMap(([, size], group) => Array(size).fill(group));
  const points = Array.from(order, (sample, i) =>
    ({ name: names[sample], group: groupOf[i], x: x(components[0][sample]), y: y(components[1][sample]) }));
  // Without groups, the samples come in order of their outcome.
  const shade = (i) => (groups.length > 1 ? undefined : tint(GROUP_COLORS[1], 0.15 + (0.85 * i) / names.length));
  const marks = points.map((point, i) => fill(sampleMark(point.x, point.y, point.group, shade(i)), { class: "sample" }, [tooltip(point.name)]));
  const entries = groups.map(([title, size], group) =>
    [(x, y) => sampleMark(x, y, group, shade(size)), groups.length > 1 ? `${title} (${size})` : `${title}, pale to dark`]);
  const [key, height] = legend(entries.length > MOST_GROUPS ? [] : entries, 0, bottom + 21, width);
  const caption = "Similar samples lie close together. One far from its group may be an outlier, or have the wrong label.";
  return figure({ kind: "samples", name: `samples ${name}`.trim(), width, height, caption },
    frame, marks, sampleNames(points, left, width), key);
}

function drawSamples() {
  const place = byId("samples-plot");
  if (!place) return;
  const chosen = data.samples[data.levels[chosenAnalysis()?.level]?.samples];
  const samples = chosen ?? data.samples.find(({ name }) => name === state.samples) ?? data.samples[0];
  if (byId("samples-of")) Object.assign(byId("samples-of"), { value: samples.name, disabled: Boolean(chosen) });
  put(place, samplesPlot(samples, roomIn(place)));
}
