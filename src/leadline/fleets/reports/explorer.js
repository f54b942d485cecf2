"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const ports = data.ports.map(([port, country, lat, lon, psma]) => ({
  name: data.level === "ports" ? port ?? "Port not given" : country ?? "Country not given",
  country: country ?? "not given",
  isLocation: country !== null && (port !== null || data.level !== "ports"),
  lat, lon,
  psma: psma ?? "Not known",
  treatyStatus: psma === null ? "unknown" : psma.startsWith("Party") ? "party" : "outside",
}));
const rows = data.rows.map(([port, flag, gear, year, foreign, basis, visits, weighted]) => (
  { port: ports[port], flag, gear, year, foreign, basis, visits, weighted }));
const WIDTH = 960, HEIGHT = 440, MAX_MARK_COUNT = 1500, MAX_LABEL_COUNT = 10, PAGE_SIZE = 20;
const WORLD = { lon: 25, lat: 5, scale: WIDTH / 360 };  // scale is in pixels per degree
let view = { ...WORLD }, ranked = [], selectedPort = null, visibleCount = PAGE_SIZE;

const formatAmount = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });
const formatPercent = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "-");
const sumBy = (items, key) => items.reduce((total, item) => total + (item[key] ?? 0), 0);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const wrapLongitude = (lon) => lon - 360 * Math.round(lon / 360);
const normaliseText = (text) => text.normalize("NFKD").toUpperCase().replace(/[^\p{L}\p{N}]/gu, "");

function appendElement(parent, tag, text = "", attributes = {}) {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  element.textContent = text;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Aggregation

/** Sum rows by a key, largest first. `weighted` is null if all the visits of a group are unrated. */
function aggregateRows(selectedRows, getKey) {
  const groups = new Map();
  for (const row of selectedRows) {
    const key = getKey(row);
    if (!groups.has(key)) groups.set(key, { ...row, rows: [], visits: 0, unrated: 0, weighted: null });
    const group = groups.get(key);
    group.rows.push(row);
    group.visits += row.visits;
    if (row.weighted === null) group.unrated += row.visits;
    else group.weighted += row.weighted;
  }
  return [...groups.values()].sort((a, b) => (b.weighted ?? -1) - (a.weighted ?? -1) || b.visits - a.visits);
}

function applyFilters() {
  const [visitors, flag, gear, year] = ["visitors", "flag", "gear", "year"].map((id) => $(id).value);
  const filteredRows = rows.filter((row) => (!visitors || row.foreign === (visitors === "foreign"))
    && (!flag || row.flag === flag) && (!gear || row.gear === gear) && (!year || String(row.year) === year));
  ranked = aggregateRows(filteredRows, (row) => row.port);
  const locations = ranked.filter((group) => group.port.isLocation);
  locations.forEach((group, index) => { group.rank = group.weighted === null ? "" : index + 1; });
  const located = ranked.filter((group) => group.port.country !== "not given");
  const withoutPosition = ranked.filter((group) => group.port.lat === null);
  const parts = [`${formatAmount(sumBy(ranked, "visits"))} visits in ${formatAmount(locations.length)} ${data.level}`];
  if (data.weighted) parts.push(`${formatAmount(sumBy(ranked, "weighted"))} risk-weighted`, `${formatAmount(sumBy(ranked, "unrated"))} unrated`);
  parts.push(`the top five take ${formatPercent(sumBy(locations.slice(0, 5), "weighted"), sumBy(located, "weighted"))}`);
  if (withoutPosition.length) parts.push(`${formatAmount(sumBy(withoutPosition, "visits"))} visits have no position, and are only in the table`);
  $("totals").textContent = ranked.length ? parts.join(" · ") : "No visit fits these filters.";
  visibleCount = PAGE_SIZE;
  drawAll();
}

// Tables

/** Fill a table from columns of [title, isNumber, formatCell]. Returns the body's rows. */
function fillTable(head, body, columns, items) {
  head.replaceChildren();
  body.replaceChildren();
  const titles = appendElement(head, "tr");
  for (const [title, isNumber] of columns) appendElement(titles, "th", title, { scope: "col", class: isNumber ? "n" : "" });
  return items.map((item) => {
    const row = appendElement(body, "tr");
    for (const [, isNumber, formatCell] of columns) appendElement(row, "td", formatCell(item), { class: isNumber ? "n" : "" });
    return row;
  });
}

const VISITS_COLUMN = ["Visits", true, (group) => formatAmount(group.visits)];
const WEIGHTED_COLUMN = ["Risk-weighted", true, (group) => (group.weighted === null ? "unrated" : formatAmount(group.weighted))];

function drawRanking() {
  const query = normaliseText($("search").value), weightedTotal = sumBy(ranked.filter((group) => group.port.country !== "not given"), "weighted");
  const matches = ranked.filter(({ port }) => !query || normaliseText(port.name + port.country).includes(query));
  const columns = [
    ["Rank", false, (group) => group.rank ?? ""],
    [data.level === "ports" ? "Port" : "Country", false, ({ port }) => port.name + (port.lat === null && port.isLocation ? " (no position)" : "")],
    ...(data.level === "ports" ? [["Country", false, ({ port }) => port.country]] : []),
    ...(data.weighted ? [WEIGHTED_COLUMN] : []),
    ["Share", true, (group) => (group.rank ? formatPercent(group.weighted, weightedTotal) : "")],
    VISITS_COLUMN,
    ...(data.weighted ? [["Unrated", true, (group) => formatAmount(group.unrated)]] : []),
    ["PSMA", false, ({ port }) => port.psma],
  ];
  fillTable($("ranking").tHead, $("ranking").tBodies[0], columns, matches.slice(0, visibleCount)).forEach((row, i) => {
    const { port } = matches[i];
    row.tabIndex = 0;
    row.classList.toggle("chosen", port === selectedPort);
    row.addEventListener("click", () => selectPort(port, true));
    row.addEventListener("keydown", (event) => event.key === "Enter" && selectPort(port, true));
  });
  $("more").hidden = matches.length <= visibleCount;
}

function drawDetail() {
  const box = $("detail"), selectedGroup = ranked.find((group) => group.port === selectedPort);
  box.hidden = !selectedGroup;
  box.replaceChildren();
  if (!selectedGroup) return;
  appendElement(box, "h3", data.level === "ports" ? `${selectedPort.name}, ${selectedPort.country}` : selectedPort.name);
  appendElement(box, "p", `Port State Measures Agreement: ${selectedPort.psma}.`);
  const formatShare = (group) => (group.weighted === null ? "unrated" : formatPercent(group.weighted, group.visits));
  const columns = [
    ["Flag", false, (group) => data.flags[group.flag] ?? "not given"],
    ["Gear", false, (group) => group.gear ?? "not given"],
    VISITS_COLUMN,
    ...(data.weighted ? [["High-risk share", true, formatShare], WEIGHTED_COLUMN, ["Rated by", false, (group) => group.basis]] : []),
  ];
  const table = appendElement(box, "table");
  fillTable(appendElement(table, "thead"), appendElement(table, "tbody"), columns, aggregateRows(selectedGroup.rows, (row) => `${row.flag} ${row.gear} ${row.basis}`));
}

function selectPort(port, centre) {
  selectedPort = port;
  if (centre && port.lat !== null) view = { lon: port.lon, lat: port.lat, scale: Math.max(view.scale, 4 * WORLD.scale) };
  drawAll();
  $("detail").scrollIntoView({ block: "nearest" });
}

// Map

/** Return an SVG path for TopoJSON land, in degrees with north up. Longitudes are unwrapped across 180°. */
function buildCoastlinePath({ arcs, objects, transform: { scale, translate } }) {
  const lines = arcs.map((arc) => {
    let x = 0, y = 0;
    return arc.map(([dx, dy]) => [(x += dx) * scale[0] + translate[0], (y += dy) * scale[1] + translate[1]]);
  });
  return objects.land.geometries.flatMap((land) => land.arcs.flat()).map((ring) => {
    const points = ring.flatMap((arc) => (arc < 0 ? [...lines[~arc]].reverse() : lines[arc]));
    let lon = points[0][0];
    const steps = points.map(([x, y]) => `${(lon += wrapLongitude(x - lon)).toFixed(3)},${(-y).toFixed(3)}`);
    const enclosesPole = Math.abs(lon - points[0][0]) > 180;
    return `M${steps.join(" ")}${enclosesPole ? `V90H${points[0][0]}` : ""}Z`;
  }).join("");
}

function drawMap() {
  const maxLatitude = Math.max(0, 90 - HEIGHT / 2 / view.scale);
  view.lon = wrapLongitude(view.lon);
  view.lat = clamp(view.lat, -maxLatitude, maxLatitude);
  $("land").setAttribute("transform", `translate(${WIDTH / 2} ${HEIGHT / 2}) scale(${view.scale}) translate(${-view.lon} ${view.lat})`);
  const withPosition = ranked.filter(({ port }) => port.lat !== null), largest = withPosition[0]?.weighted || 1;
  const marks = withPosition.map((group) => ({
    group,
    x: WIDTH / 2 + wrapLongitude(group.port.lon - view.lon) * view.scale,
    y: HEIGHT / 2 + (view.lat - group.port.lat) * view.scale,
    r: Math.max(2, 20 * Math.sqrt((group.weighted ?? 0) / largest)),
  })).filter(({ x, y }) => x >= 0 && x <= WIDTH && y >= 0 && y <= HEIGHT).slice(0, MAX_MARK_COUNT);
  $("marks").replaceChildren();
  $("labels").replaceChildren();
  const labelled = [];
  for (const { group, x, y, r } of marks) {
    const { port } = group, classNames = [port.treatyStatus, group.weighted === null && "unrated", port === selectedPort && "chosen"];
    const circle = appendElement($("marks"), "circle", "", { cx: x, cy: y, r, class: classNames.filter(Boolean).join(" ") });
    appendElement(circle, "title", `${port.name}: ${VISITS_COLUMN[2](group)} visits${data.weighted ? `; risk-weighted: ${WEIGHTED_COLUMN[2](group)}` : ""}`);
    circle.addEventListener("click", () => selectPort(port, false));
    if (labelled.length < MAX_LABEL_COUNT && labelled.every(([u, v]) => Math.abs(u - x) > 110 || Math.abs(v - y) > 14)) {
      const side = x > WIDTH - 120 ? -1 : 1;
      appendElement($("labels"), "text", port.name, { x: x + side * (r + 3), y: y + 4, "text-anchor": side > 0 ? "start" : "end" });
      labelled.push([x, y]);
    }
  }
  $("sizes").textContent = `Area shows ${data.weighted ? "risk-weighted " : ""}visits.`
    + (marks.length === MAX_MARK_COUNT ? " Zoom in for the smallest." : "");
}

/** Zoom by `factor`, keeping the pixel (x, y) fixed. */
function zoomMap(factor, x = WIDTH / 2, y = HEIGHT / 2) {
  const scale = clamp(view.scale * factor, WORLD.scale, 200 * WORLD.scale), shift = 1 / view.scale - 1 / scale;
  view = { lon: view.lon + (x - WIDTH / 2) * shift, lat: view.lat - (y - HEIGHT / 2) * shift, scale };
  drawMap();
}

function getMapPixel(event) {
  const box = $("map").getBoundingClientRect();
  return [((event.clientX - box.left) * WIDTH) / box.width, ((event.clientY - box.top) * HEIGHT) / box.height];
}

function drawAll() {
  drawMap();
  drawDetail();
  drawRanking();
}

// Initialisation

for (const id of ["flag", "gear", "year"]) {
  const getLabel = (value) => String(id === "flag" ? data.flags[value] : value);
  const values = [...new Set(rows.map((row) => row[id]))].filter((value) => value !== null);
  for (const value of values.sort((a, b) => getLabel(a).localeCompare(getLabel(b)))) appendElement($(id), "option", getLabel(value), { value });
  $(id).disabled = !values.length;
}
if (!rows.some((row) => row.foreign)) Object.assign($("visitors"), { value: "", disabled: true });
$("coast").setAttribute("d", buildCoastlinePath(JSON.parse(data.land)));
$("filters").addEventListener("input", applyFilters);
$("filters").addEventListener("submit", (event) => event.preventDefault());
$("more").addEventListener("click", () => { visibleCount += 5 * PAGE_SIZE; drawRanking(); });
$("zoom-in").addEventListener("click", () => zoomMap(2));
$("zoom-out").addEventListener("click", () => zoomMap(0.5));
$("zoom-reset").addEventListener("click", () => { view = { ...WORLD }; drawMap(); });
$("map").addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomMap(event.deltaY < 0 ? 1.25 : 0.8, ...getMapPixel(event));
}, { passive: false });
let dragStart = null;
$("map").addEventListener("pointerdown", (event) => { dragStart = { origin: getMapPixel(event), view: { ...view } }; });
addEventListener("pointerup", () => { dragStart = null; });
addEventListener("pointermove", (event) => {
  if (!dragStart) return;
  const [dx, dy] = getMapPixel(event).map((value, i) => value - dragStart.origin[i]);
  if (Math.hypot(dx, dy) < 4) return;  // a movement of under 4 pixels is a click
  view = { ...view, lon: dragStart.view.lon - dx / view.scale, lat: dragStart.view.lat + dy / view.scale };
  drawMap();
});
applyFilters();
