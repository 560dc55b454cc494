// Maps of cells. Each dot is a tile of near cells, and each value a digit, or "." for no cell.

const SHADES = ["#dfe2e6", "#e9cfb8", "#f0b986", "#f6a04d", "#e6812f", "#d46019", "#c2410c", "#a0320a", "#7e2408", "#5c1606"];
const TYPE_COLORS = ["#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1", "#76b7b2", "#edc948", "#9c755f", "#ff9da7", "#a0cbe8",
  "#8cd17d", "#b6992d", "#d37295", "#499894", "#ffbe7d", "#d4a6c8", "#86bcb6", "#79706e", "#f1ce63", "#d7b5a6"];

function drawTiles(tiles, colorOf, order, size) {
  const canvas = element("canvas", { width: 2 * size, height: 2 * size });
  const pen = canvas.getContext("2d");
  pen.setTransform((2 * size) / 1080, 0, 0, (2 * size) / 1080, size * 0.074, size * 0.074);
  const radius = Math.min(18, 360 / Math.sqrt(tiles.x.length));
  for (const tile of order) {
    pen.fillStyle = colorOf(tile);
    pen.beginPath();
    pen.arc(tiles.x[tile], 1000 - tiles.y[tile], radius, 0, 7);
    pen.fill();
  }
  return canvas;
}

function drawValues(tiles, values, size) {
  const level = (tile) => (values[tile] === "." ? -1 : Number(values[tile]));
  const order = [...tiles.x.keys()].sort((a, b) => level(a) - level(b));
  return drawTiles(tiles, (tile) => SHADES[level(tile)] ?? "#f6f7f8", order, size);
}

const typeColor = (type) => TYPE_COLORS[type % TYPE_COLORS.length] ?? SHADES[0];

// A type is named where it is densest, and again wherever a good part of it lies far from there.
function namePlaces(tiles) {
  const isNear = (a, b, reach) => Math.hypot(tiles.x[a] - tiles.x[b], tiles.y[a] - tiles.y[b]) < reach;
  const places = tiles.types.flatMap((_, type) => {
    let left = [...tiles.x.keys()].filter((tile) => tiles.type[tile] === type);
    const least = left.length / 4, found = [];
    while (left.length > least) {
      const crowds = left.map((a) => left.filter((b) => isNear(a, b, 60)).length);
      const size = Math.max(...crowds), tile = left[crowds.indexOf(size)];
      found.push({ type, size, x: tiles.x[tile], y: 1000 - tiles.y[tile] });
      left = left.filter((other) => !isNear(tile, other, 300));
    }
    return found;
  });
  return places.sort((a, b) => b.size - a.size);
}

function drawTypes(tiles, size) {
  const canvas = drawTiles(tiles, (tile) => typeColor(tiles.type[tile]), tiles.x.keys(), size);
  const pen = canvas.getContext("2d");
  const height = Math.max(22, 10000 / size);
  Object.assign(pen, { font: `600 ${height}px sans-serif`, textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  Object.assign(pen, { strokeStyle: "white", lineWidth: height / 4, fillStyle: "#22262b" });
  const taken = [];
  for (const place of (tiles.places ??= namePlaces(tiles))) {
    const name = tiles.types[place.type], half = Math.min(pen.measureText(name).width, 1000) / 2;
    const x = Math.min(Math.max(place.x, half - 30), 1030 - half);
    const isFree = (y) => taken.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) >= height);
    const y = [0, 1, -1].map((step) => place.y + step * height).find(isFree);
    if (y === undefined) continue;
    taken.push({ x, y, half });
    pen.strokeText(name, x, y, 1000);
    pen.fillText(name, x, y, 1000);
  }
  return canvas;
}

function swatch(color, text) {
  const dot = element("i", { className: "swatch" });
  dot.style.background = color;
  return element("span", { className: "key" }, color && dot, text);
}

function mapPanel(title, draw, legend = () => []) {
  const open = () => enlarge(element("div", {}, element("h3", {}, title), draw(760), element("p", {}, legend())));
  return element("div", { className: "map" },
    element("div", {}, swatch(Object.hasOwn(core.colors, title) ? core.colors[title] : null, title)),
    element("button", { className: "enlarge-map", title: "Enlarge", onclick: open }, draw(250)));
}

// The maps of `panels`, each set of tiles after a map of its cell types.
function mapRow(panels, withTypes = true) {
  const row = element("div", { className: "maps" });
  const names = new Set(panels.map((panel) => panel.tiles));
  for (const name of names) {
    const tiles = core.tiles[name];
    if (withTypes && tiles.types.length) {
      const legend = () => tiles.types.map((type, k) => swatch(typeColor(k), type));
      row.append(mapPanel(names.size > 1 ? `cell types of ${tiles.title}` : "cell types", (size) => drawTypes(tiles, size), legend));
    }
    for (const { title, values } of panels.filter((panel) => panel.tiles === name)) {
      row.append(mapPanel(title, (size) => drawValues(tiles, values, size)));
    }
  }
  return row;
}
