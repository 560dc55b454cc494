// Building blocks. Names from the data only ever become text nodes, never markup.

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

const note = (text) => element("p", { className: "note" }, text);
const button = (text, onclick) => element("button", { onclick }, text);

async function unpacked(name) {
  const text = atob(document.getElementById(`data-${name}`).textContent), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function shown(value) {
  if (value == null) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value;
  if (Number.isInteger(value) || Math.abs(value) >= 100) return Math.round(value).toLocaleString("en");
  return Math.abs(value) < 0.001 ? value.toExponential(0) : String(Number(value.toPrecision(3)));
}

function asTabSeparated(rows) {
  const field = (value) => {
    if (typeof value !== "string") return value ?? "";
    // A spreadsheet would run a name that starts like a formula.
    const text = value.replace(/^[=+\-@]/, "'$&");
    return /["\t\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return rows.map((row) => row.map(field).join("\t")).join("\n") + "\n";
}

function copyAndDownload(name, rows) {
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(asTabSeparated(rows));
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  const download = button("Download", () => {
    const href = URL.createObjectURL(new Blob([asTabSeparated(rows)], { type: "text/tab-separated-values" }));
    element("a", { href, download: `${name}.tsv` }).click();
    URL.revokeObjectURL(href);
  });
  return element("span", { className: "tools" }, copy, download);
}

function geneList(title, name, genes) {
  const links = genes.flatMap((gene) => [element("button", { className: "gene" }, gene), " "]);
  return [
    element("h4", {}, title, copyAndDownload(name, genes.map((gene) => [gene]))),
    element("p", { className: "genes" }, links),
  ];
}

function enlarge(content) {
  const dialog = document.getElementById("enlarged");
  dialog.replaceChildren(button("Close", null), content);
  dialog.onclick = () => dialog.close();
  dialog.showModal();
}
