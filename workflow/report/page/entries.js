// The inside of a program's or a module's entry, built when it is first opened.

function fillEntry(details) {
  const entry = entries.get(details.id);
  const { name, samples, sets, tests } = entry;
  const body = element("div", { className: "body" });
  if (entry.maps.length) body.append(element("h4", {}, "Where it is on"));
  entry.maps.forEach((map, k) => body.append(mapRow(map.panels, k === 0), note(`Similar cells lie close together. ${map.note}`)));
  if (samples.rows.length > 1 && Object.keys(samples.measures).length) body.append(...samplesView(name, samples));
  body.append(...geneList(`Its ${entry.genes.length} genes`, name, entry.genes));
  if (tests?.rows.length) {
    body.append(element("h4", {}, "Tests"), tableIn(element("div"), `${name}, tests`, tests));
    if (entry.kind === "program") body.append(note(NOTES.tests));
  }
  if (sets.rows.length) {
    body.append(element("h4", {}, "Gene sets that it matches"), tableIn(element("div"), `${name}, gene sets`, sets));
  }
  details.append(body);
}

// Fill in whatever has come into view below `root`.
function fill(root) {
  const pending = "details.entry[open], [data-table], [data-scores], [data-note]";
  for (const node of [root, ...root.querySelectorAll(pending)]) {
    if (!node.matches(pending) || node.isFilled || node.parentElement.closest("details:not([open])")) continue;
    node.isFilled = true;
    const { table, name, unprinted, scores } = node.dataset;
    if (table) tableIn(node, name, core.tables[table], unprinted);
    else if (scores) fillScores(node);
    else if (node.dataset.note) node.append(NOTES[node.dataset.note]);
    else fillEntry(node);
  }
}

function reveal(id) {
  const target = document.getElementById(id);
  for (let node = target; node; node = node.parentElement) {
    if (node.matches("details")) node.open = true;
  }
  fill(document.body);
  target?.scrollIntoView();
}
