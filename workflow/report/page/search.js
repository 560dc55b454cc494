// One search over all genes of the data.

const MOST_MATCHES = 12;
const mapBlocks = new Map();

function matchingGenes(query) {
  const lower = (genes.lower ??= genes.names.map((name) => name.toLowerCase()));
  const fit = (gene) => (genes.names[gene] === query ? 0 : lower[gene] === query.toLowerCase() ? 1 : lower[gene].startsWith(query.toLowerCase()) ? 2 : 3);
  return [...lower.keys()].filter((gene) => lower[gene].includes(query.toLowerCase())).sort((a, b) => fit(a) - fit(b));
}

async function mapsOfGene(gene) {
  const block = Math.floor(gene / genes.block);
  if (!mapBlocks.has(block)) mapBlocks.set(block, unpacked(`maps-${block}`));
  const text = await mapBlocks.get(block), sizes = genes.maps.map((name) => core.tiles[name].x.length);
  let at = (gene % genes.block) * sizes.reduce((a, b) => a + b);
  return genes.maps.map((tiles, k) => ({
    tiles,
    title: `${genes.names[gene]} in ${core.tiles[tiles].title}`,
    values: text.slice(at, (at += sizes[k])),
  }));
}

async function geneCard(gene) {
  const name = genes.names[gene];
  const holders = [...entries.values()].filter((entry) => entry.genes.includes(name));
  const memberships = holders.map((entry) =>
    element("li", {}, element("a", { href: `#${entry.anchor}` }, entry.name), ` (${entry.kind})`));
  const scores = {
    columns: ["in", "result", ...Object.values(SCORE_HEADINGS)],
    rows: genes.sources.map((source) => [source.title, ...scoresOf(source, gene)]),
  };
  const ranks = genes.compared
    .filter((side) => side.genes.includes(name))
    .map((side) => `${side.genes.indexOf(name) + 1} of ${shown(side.genes.length)} in ${side.title}`);
  return [
    element("h3", {}, name),
    mapRow(await mapsOfGene(gene)),
    note("Dark places are the cells that express it most."),
    element("h4", {}, "It belongs to"),
    holders.length ? element("ul", {}, memberships) : element("p", {}, "No program or module."),
    element("h4", {}, "Its scores", copyAndDownload(name, [scores.columns, ...scores.rows])),
    ...scrolling(plainTable(scores)),
    note(NOTES.scores),
    genes.compared.length > 0 &&
      note(ranks.length ? `Its rank by difference in co-localization: ${ranks.join("; ")}.` : "It was not among the genes that DiCoLo compared."),
  ];
}

async function search() {
  const [box, panel] = ["search", "found"].map((id) => document.getElementById(id));
  const query = box.value.trim(), found = query ? matchingGenes(query) : [];
  const card = found.length ? await geneCard(found[0]) : [element("p", {}, `No gene of the data has "${query}" in its name.`)];
  if (query !== box.value.trim()) return; // a later search has taken over
  const others = found.slice(1, MOST_MATCHES).flatMap((gene) => [element("button", { className: "gene" }, genes.names[gene]), " "]);
  const more = found.length > MOST_MATCHES && `and ${shown(found.length - MOST_MATCHES)} more`;
  const close = Object.assign(button("Close", () => (panel.hidden = true)), { className: "close" });
  panel.replaceChildren(element("div", {}, close, others.length > 0 && element("p", { className: "genes" }, "Other matches: ", others, more), card));
  panel.hidden = !query;
  panel.scrollTop = 0;
}
