// Updates the flag counts and the menu's links while a threshold is edited. Uses the helpers of app.js.
"use strict";

const thresholdPanel = findElement("#thresholds");
let requestController, debounceTimer;

function showCounts(counts, parent) {
  for (const [name, digits] of [["flags", 0], ["expected", 1]]) {
    const format = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    findElement(`[data-count=${name}]`, parent).textContent = counts ? counts[name].toLocaleString("en-US", format) : "?";
  }
}

async function refreshCounts() {
  requestController?.abort();
  requestController = new AbortController();
  const query = new URLSearchParams(new FormData(thresholdPanel.closest("form")));
  let counts = null;
  try {
    const response = await fetch(`${thresholdPanel.dataset.counts}?${query}`, { signal: requestController.signal, redirect: "error" });
    if (response.ok) counts = await response.json();
  } catch (error) {
    if (error.name === "AbortError") return;
  }
  showCounts(counts, thresholdPanel);
  for (const row of findElements("[data-port]")) {
    const portCounts = counts?.ports.find(({ port }) => port === row.dataset.port);
    showCounts(portCounts, row);
    if (portCounts?.threshold) findElement("input", row).placeholder = portCounts.threshold.toFixed(3);
  }
}

function updateMenuLinks() {
  const inputs = findElements("input[name]", thresholdPanel).filter((input) => input.value && input.validity.valid);
  const query = new URLSearchParams(inputs.map(({ name, value }) => [name, value]));
  for (const link of findElements(".bar a")) link.search = query;
}

thresholdPanel?.addEventListener("input", ({ target }) => {
  const slider = findElement("[data-moves]");
  const numberInput = target.form.elements[slider.dataset.moves];
  if (target === slider) numberInput.value = slider.value;
  else if (target === numberInput && numberInput.value) slider.value = numberInput.value;
  updateMenuLinks();
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(refreshCounts, 120);
});
