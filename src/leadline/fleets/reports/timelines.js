"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const [hullIds, changeCounts, ...fields] = data.columns;
const groupsByHull = new Map(data.groups);
const hulls = [];
hullIds.forEach((hull, i) => {
  if (hull !== hullIds[i - 1]) hulls.push([hull, changeCounts[i], groupsByHull.get(hull) ?? [], []]);
  hulls.at(-1)[3].push(fields.map((column) => column[i]));
});
const [searchInput, countLabel, hullList, moreButton] = ["search", "count", "hulls", "more"].map((id) => document.getElementById(id));
const HEADER = ["First seen", "Last seen", "Name", "Flag", "MMSI", "Call sign", "IMO", "Linked by", "In use"];
const IDENTIFIER_INDICES = [2, 3, 4, 5, 6];
const PAGE_SIZE = 5;
let visibleCount = PAGE_SIZE;

const normaliseText = (text) => text.normalize("NFKD").toUpperCase().replace(/[^\p{L}\p{N}]/gu, "");
const searchTexts = hulls.map(([hull, , , records]) =>
  [hull, ...records.flatMap((record) => IDENTIFIER_INDICES.map((i) => record[i]))].map(normaliseText).join(" "));

function appendElement(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function renderTimeline([hull, changes, groups, records]) {
  const container = appendElement(hullList, "div");
  container.className = "scroll";
  const table = appendElement(container, "table");
  const captionParts = [hull, `${changes} change${changes === 1 ? "" : "s"}`, ...groups.map((number) => `group ${number}`)];
  appendElement(table, "caption", captionParts.join(" · "));
  const head = appendElement(appendElement(table, "thead"), "tr");
  for (const title of HEADER) appendElement(head, "th", title);
  const times = records.flatMap(([first, last]) => [first, last]).filter(Boolean).sort().map(Date.parse);
  const toPercent = (time) => (97 * (time - times[0])) / (times.at(-1) - times[0] || 1);
  const body = appendElement(table, "tbody");
  records.forEach((record, index) => {
    const row = appendElement(body, "tr");
    record.forEach((value, i) => {
      const previous = index && IDENTIFIER_INDICES.includes(i) ? normaliseText(records[index - 1][i]) : "";
      appendElement(row, "td", value).classList.toggle("changed", Boolean(previous) && previous !== normaliseText(value));
    });
    const cell = appendElement(row, "td");
    if (record[0] || record[1]) {
      const [from, to] = [record[0] || record[1], record[1] || record[0]].map((day) => toPercent(Date.parse(day)));
      const bar = appendElement(cell, "div");
      bar.className = "bar";
      Object.assign(bar.style, { marginLeft: `${from}%`, width: `${to - from}%` });
    }
  });
}

function renderResults() {
  const query = normaliseText(searchInput.value);
  const group = /^GROUP(\d+)$/.exec(query);
  const matches = hulls.filter((hull, i) => (group ? hull[2].includes(Number(group[1])) : searchTexts[i].includes(query)));
  hullList.replaceChildren();
  matches.slice(0, visibleCount).forEach(renderTimeline);
  countLabel.textContent = `${Math.min(visibleCount, matches.length)} of ${matches.length.toLocaleString("en")} hulls, most changed first`;
  moreButton.hidden = matches.length <= visibleCount;
}

searchInput.addEventListener("input", () => { visibleCount = PAGE_SIZE; renderResults(); });
moreButton.addEventListener("click", () => { visibleCount += 5 * PAGE_SIZE; renderResults(); });
renderResults();
