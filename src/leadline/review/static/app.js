// Progressive enhancement: every page works without this file.
"use strict";

const findElement = (selector, parent = document) => parent.querySelector(selector);
const findElements = (selector, parent = document) => [...parent.querySelectorAll(selector)];

// Omit empty filters from the query string.
for (const form of findElements("form[method=get]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

// A list from the back-forward cache has outdated rows, with their selection.
addEventListener("pageshow", ({ persisted }) => persisted && findElement("table.list") && location.reload());

// Ignore a second click while a form is being sent. The timeout allows a retry after the user stops the request.
const SUBMIT_TIMEOUT_MS = 10000;
for (const form of findElements("form[method=post]")) {
  form.addEventListener("submit", (event) => {
    if (event.submitter?.formMethod === "dialog") return; // the default button, which submits nothing
    if (form.ariaBusy) return event.preventDefault();
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), SUBMIT_TIMEOUT_MS);
  });
}

// Row selection.
const checkboxes = findElements("td.pick input");

function showSelectedCount() {
  const counter = findElement("[data-selected]");
  if (counter) counter.textContent = `${checkboxes.filter((checkbox) => checkbox.checked).length} selected`;
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-all]")) for (const checkbox of checkboxes) checkbox.checked = target.checked;
  showSelectedCount();
});
showSelectedCount();

// Keyboard shortcuts.
function moveFocus(offset) {
  const links = findElements("[data-row]");
  const index = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[Math.min(Math.max(index + offset, 0), links.length - 1)]?.focus();
}

const shortcuts = {
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  x: () => document.activeElement.closest("tr")?.querySelector("td.pick input")?.click(),
  n: () => findElement("[name=note]")?.focus(),
  b: () => findElement("[data-back]")?.click(),
  "/": () => findElement("[type=search]")?.select(),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (isTyping && event.key === "Escape") event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
});
