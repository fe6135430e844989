"use strict";
const controls = document.getElementById("controls");
const filter = document.getElementById("filter");
const kept = document.getElementById("kept");
const shown = document.getElementById("shown");

// Each finding and each row of a map is searched with the name of its kind.
const sections = Array.from(document.querySelectorAll("main section"), (element) => {
  const name = element.querySelector("h2").textContent.toLowerCase();
  const entries = (selector) => Array.from(element.querySelectorAll(selector),
    (e) => ({ element: e, text: name + " " + e.textContent.toLowerCase() }));
  return { element, name, map: element.querySelector(".map"), findings: entries(".finding"), rows: entries("tbody tr") };
});

// show hides the entries that are not wanted, and returns how many are left.
function show(entries, wanted) {
  let count = 0;
  for (const entry of entries) {
    entry.element.hidden = !wanted(entry);
    if (!entry.element.hidden) count++;
  }
  return count;
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const matches = (text) => words.every((word) => text.includes(word));
  const severities = Array.from(controls.querySelectorAll("[name=severity]:checked"), (box) => box.value);
  let visible = 0;
  let total = 0;
  for (const section of sections) {
    const findings = show(section.findings, (f) => severities.includes(f.element.dataset.severity) && matches(f.text));
    const rows = show(section.rows, (r) => (kept.checked || r.element.className !== "kept") && matches(r.text));
    if (section.map) section.map.hidden = rows === 0;
    section.element.hidden = findings + rows === 0 && !matches(section.name);
    visible += findings;
    total += section.findings.length;
  }
  shown.textContent = `${visible} of ${total} findings`;
}

controls.addEventListener("input", applyFilter);
controls.hidden = false;
applyFilter();
