// Each sample's value, on a line for each donor.

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function ticks(low, high) {
  const rough = (high - low) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

const colorOf = (condition) => (Object.hasOwn(core.colors, condition) ? core.colors[condition] : "#79808a");

function donorPlot(records, measure, label) {
  const conditionOrder = (a, b) => String(a.condition).localeCompare(String(b.condition));
  const byDonor = new Map();
  for (const record of [...records].sort(conditionOrder)) {
    const donor = record.donor ?? record.sample;
    byDonor.set(donor, [...(byDonor.get(donor) ?? []), record]);
  }
  const values = records.map((record) => record[measure]).filter((value) => value != null);
  const low = Math.min(...values, measure === "level" ? Infinity : 0);
  const marks = values.length ? ticks(low, Math.max(...values, low + 0.01)) : [0, 1];
  const left = Math.min(190, 16 + 7 * Math.max(...[...byDonor.keys()].map((name) => name.length)));
  const width = left + 380, bottom = 16 * byDonor.size + 6;
  const x = (value) => left + 8 + (350 * (value - marks[0])) / (marks.at(-1) - marks[0]);
  const plot = svg("svg", { viewBox: `0 0 ${width} ${bottom + 36}`, width, class: "donors", role: "img", "aria-label": label });
  for (const mark of marks) {
    const text = measure === "share" ? `${shown(Number((100 * mark).toFixed(6)))}%` : shown(Number(mark.toFixed(6)));
    plot.append(svg("line", { x1: x(mark), x2: x(mark), y1: 0, y2: bottom, stroke: "#e8eaed" }));
    plot.append(svg("text", { x: x(mark), y: bottom + 13, "text-anchor": "middle" }, text));
  }
  plot.append(svg("text", { x: left + 183, y: bottom + 30, "text-anchor": "middle" }, label));
  [...byDonor].forEach(([donor, samples], line) => {
    const y = 16 * line + 10, known = samples.filter((sample) => sample[measure] != null);
    const places = known.map((sample) => x(sample[measure]));
    plot.append(svg("text", { x: left - 2, y: y + 4, "text-anchor": "end" }, donor.length > 26 ? `${donor.slice(0, 25)}…` : donor));
    plot.append(known.length
      ? svg("line", { x1: Math.min(...places), x2: Math.max(...places), y1: y, y2: y, stroke: "#b4b9c0" })
      : svg("text", { x: left + 12, y: y + 4, fill: "#79808a" }, "not found"));
    known.forEach((sample, k) => {
      const name = svg("title", {}, `${sample.sample}: ${shown(sample[measure])}`);
      plot.append(svg("circle", { cx: places[k], cy: y, r: 4.5, fill: colorOf(sample.condition), "fill-opacity": 0.9 }, name));
    });
  });
  return plot;
}

function samplesView(name, table) {
  const records = table.rows.map((row) => Object.fromEntries(row.map((value, k) => [table.columns[k], value])));
  const choice = (label, options) =>
    element("select", { ariaLabel: label, hidden: options.length < 2 }, options.map(([value, text]) => element("option", { value }, text)));
  const groups = [...new Set(records.map((record) => record["in cells"] ?? "all"))];
  const measure = choice("Measure", Object.entries(table.measures));
  const cells = choice("Cells", groups.map((group) => [group, group === "all" ? "in all cells" : `in ${group} cells`]));
  const holder = element("div");
  const draw = () => {
    // A few cells give no value to rely on, and the tests leave them out too.
    const own = records.filter((record) => (record["in cells"] ?? "all") === cells.value && !(record.cells < 10));
    holder.replaceChildren(own.length
      ? donorPlot(own, measure.value, table.measures[measure.value])
      : note("No sample has ten such cells."));
  };
  measure.onchange = cells.onchange = draw;
  draw();
  const conditions = [...new Set(records.map((record) => record.condition))].filter(Boolean).sort();
  return [
    element("h4", {}, "Each sample", copyAndDownload(`${name}, by sample`, [table.columns, ...table.rows])),
    element("p", {}, measure, " ", cells, " ", conditions.map((condition) => swatch(colorOf(condition), condition))),
    holder,
  ];
}
