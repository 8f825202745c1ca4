"use strict";

const form = document.getElementById("filter");
const scenarios = [...document.querySelectorAll(".scenario")].map((element) => ({
  element,
  text: [...element.querySelectorAll("summary, .title, .message")]
    .map((part) => part.textContent.toLowerCase())
    .join(" "),
}));

function applyFilter() {
  const chosen = new FormData(form);
  const words = chosen.get("text").toLowerCase().split(/\s+/);
  const outcomes = chosen.getAll("outcome");
  for (const { element, text } of scenarios) {
    element.hidden = !outcomes.includes(element.dataset.outcome) || !words.every((word) => text.includes(word));
  }
  for (const group of document.querySelectorAll(".group")) {
    group.hidden = !group.querySelector(".scenario:not([hidden])");
  }
  const shown = scenarios.filter(({ element }) => !element.hidden).length;
  form.elements.shown.value = `${shown} of ${scenarios.length} shown`;
}

function openLinkedScenario() {
  const target = document.querySelector(".scenario:target");
  if (target) target.open = true;
}

// Marks a change both in its lane and in the table, and returns its row.
function highlight(body, index) {
  for (const marked of body.querySelectorAll(".current")) marked.classList.remove("current");
  const row = body.querySelector(".changes tbody").rows[index];
  const dot = body.querySelector(`[data-row="${index}"]`);
  dot.title = [...row.cells].map((cell) => cell.textContent).join(" ").replace(/\s+/g, " ");
  row.classList.add("current");
  dot.classList.add("current");
  return row;
}

document.addEventListener("mouseover", ({ target }) => {
  const change = target.closest(".lane i, .changes tbody tr");
  if (change) highlight(change.closest(".body"), change.dataset.row ?? change.sectionRowIndex);
});

document.addEventListener("click", (event) => {
  const { row, area } = event.target.dataset;
  if (row) highlight(event.target.closest(".body"), row).scrollIntoView({ block: "center" });
  if (area) {
    // An area's failures are listed above its other scenarios, so a jump would miss them.
    event.preventDefault();
    form.reset();
    form.elements.text.value = `${area}::`;
    applyFilter();
    document.getElementById("scenarios").scrollIntoView();
  }
});

form.addEventListener("input", applyFilter);
form.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("hashchange", openLinkedScenario);
window.addEventListener("load", openLinkedScenario);
form.hidden = false;
applyFilter();
