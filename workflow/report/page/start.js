// Unpack the data, and connect the page's controls.

const parsed = async (name) => JSON.parse(await unpacked(name));
const sections = [...document.querySelectorAll("script[id^=data-entries-]")].map((node) => node.id.slice("data-".length));
const [core, genes, ...lists] = await Promise.all(["core", "genes", ...sections].map(parsed));
const entries = new Map(lists.flat().map((entry) => [entry.anchor, entry]));
const [searchBox, foundPanel, menu] = ["search", "found", "menu"].map((id) => document.getElementById(id));

const showMenu = (isOpen) => {
  document.body.classList.toggle("menu-open", isOpen);
  menu.ariaExpanded = isOpen;
};
menu.onclick = () => showMenu(menu.ariaExpanded !== "true");
searchBox.oninput = search;
addEventListener("keydown", (event) => {
  if (event.key === "Escape") foundPanel.hidden = true;
});
addEventListener("toggle", (event) => fill(event.target), true);
addEventListener("hashchange", () => reveal(location.hash.slice(1)));

addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link) {
    foundPanel.hidden = true;
    showMenu(false);
    reveal(link.hash.slice(1));
  } else if (target.matches("button.gene")) {
    searchBox.value = target.textContent;
    search();
  } else if (target.closest("button.enlarge")) {
    enlarge(element("img", { src: target.closest("button").firstChild.src, alt: "" }));
  }
});

// Paper cannot be unfolded or paged through.
let openedForPaper = [];
addEventListener("beforeprint", () => {
  for (let folded; (folded = [...document.querySelectorAll("details:not([open])")]).length; fill(document.body)) {
    for (const details of folded) details.open = true;
    openedForPaper.push(...folded);
  }
  for (const table of document.querySelectorAll(".table")) table.forPaper?.();
});
addEventListener("afterprint", () => {
  for (const details of openedForPaper) details.open = false;
  openedForPaper = [];
});

reveal(location.hash.slice(1));
if (searchBox.value) await search();
document.body.dataset.ready = "yes";
