// Tables: paged and sortable on screen, whole on paper.

const ROWS_PER_PAGE = 10;
const NOTES = {
  tests:
    "Level is the program's expression, and its effect is a log2 fold change: 1 is twice as much. Share is the part of the cells that have it on. " +
    "Co-localization is how strongly its genes appear in the same cells. For a trait, the effect is per unit. " +
    "Where a program is nearly off, a change may be RNA that leaked from other cells. A row without q had too few donors for a test.",
  scores:
    "A gene with a lower score keeps more tightly to one group of cells. Excess is how far its score lies below that of a gene that only follows " +
    "sequencing depth, and q tests that. A housekeeping gene is in most cells at much the same level, and joins no module.",
};
const WIDE_COLUMNS = { "gene set": "name", "genes in common": "list", note: "list" };

function plainTable({ columns, rows }) {
  const line = (tag, values) =>
    element("tr", {}, values.map((value, k) => element(tag, { className: typeof value === "number" ? "number" : WIDE_COLUMNS[columns[k]] ?? "" }, shown(value))));
  const body = element("tbody");
  for (const row of rows) body.append(line("td", row));
  return element("table", { className: "plain" }, element("thead", {}, line("th", columns)), body);
}

function scrolling(table) {
  const frame = element("div", { className: "scrolls" }, table);
  const hint = element("p", { className: "note hint", hidden: true }, "More columns lie to the right. Scroll sideways to see them. →");
  const widths = new ResizeObserver(() => (hint.hidden = table.offsetWidth <= frame.clientWidth + 1));
  for (const node of [table, frame]) widths.observe(node);
  return [hint, frame];
}

function pagedTable(holder, { columns, rows }) {
  const table = element("table", { className: "compact stripe" });
  holder.append(...scrolling(table));
  const text = DataTable.util.escapeHtml;
  new DataTable(table, {
    data: rows,
    columns: columns.map((title) => ({
      title: text(title),
      className: WIDE_COLUMNS[title],
      // DataTables reads text as markup when it filters, too.
      render: (value, use) => (use === "display" || typeof value === "string" ? text(shown(value)) : value),
      defaultContent: "",
    })),
    order: [],
    pageLength: ROWS_PER_PAGE,
    autoWidth: false,
    language: { search: "Filter rows:" },
    layout: { topStart: "search", topEnd: null },
  });
}

// `unprinted` is what paper shows in place of a table that would only repeat others.
function tableIn(holder, name, table, unprinted = null) {
  if (!table.rows.length) return holder;
  holder.classList.add("table");
  holder.append(copyAndDownload(name, [table.columns, ...table.rows]));
  if (table.rows.length <= ROWS_PER_PAGE) {
    holder.append(...scrolling(plainTable(table)));
    return holder;
  }
  const [screen, paper] = ["on-screen", "on-paper"].map((className) => element("div", { className }));
  holder.append(screen, paper);
  holder.forPaper = () => paper.replaceChildren(unprinted ? note(unprinted) : plainTable(table));
  new IntersectionObserver((seen, observer) => {
    if (!seen.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    pagedTable(screen, table);
  }, { rootMargin: "2000px" }).observe(screen);
  return holder;
}

const SCORE_HEADINGS = { rank: "rank", score: "score", excess: "excess", q_value: "q", n_cells: "cells" };

function scoresOf(source, gene) {
  const values = Object.keys(SCORE_HEADINGS).map((name) => source.columns[name]?.[gene] ?? null);
  return [source.verdicts[source.verdict[gene]], ...values];
}

function fillScores(holder) {
  const source = genes.sources.find(({ anchor }) => anchor === holder.dataset.scores);
  const rows = genes.names
    .map((name, gene) => [name, ...scoresOf(source, gene)])
    .filter((row) => row[2] != null)
    .sort((a, b) => a[2] - b[2]);
  const selected = rows.filter((row) => row[1] === "selected marker").map(([name]) => name);
  const columns = ["gene", "result", ...Object.values(SCORE_HEADINGS)];
  const unprinted = `The scores of all ${shown(rows.length)} genes are in the report's file, and are not printed.`;
  holder.append(
    element("details", {},
      element("summary", {}, `The ${shown(selected.length)} selected markers, as a list`),
      geneList("Best first", `markers of ${source.title}`, selected)),
    tableIn(element("div"), `scores of ${source.title}`, { columns, rows }, unprinted),
    note(NOTES.scores),
  );
}
