"use strict";
// Sorting, filtering and saving. Without it the page can still be read. Data only ever become text, never markup.

const FIRST_ROWS = 15;
const FEWEST_TO_FOLD = 36;
const FEWEST_TO_FILTER = 6;
const MORE_ROWS = 200;
const NO_VALUE = new Set(["", "n/a", "not estimable"]);
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function control(textContent, onclick) {
  return element("button", { type: "button", className: "control", textContent, onclick });
}

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Per row, a number or a text to sort by, or null where the value is missing.
function sortKeys(cells, rankSteps, holdsNumbers) {
  let rank = 0;
  if (rankSteps) return rankSteps.map((step) => (rank += step) || null);
  const keyOf = holdsNumbers ? (cell) => parseFloat(cell.replace(/[<,]/g, "")) : (cell) => cell;
  return cells.map((cell) => (NO_VALUE.has(cell) ? null : keyOf(cell)));
}

// Missing values come last in either direction, and ties keep their order.
function sorted(rows, keys, direction) {
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
  const known = rows.filter((row) => keys[row] !== null).sort((a, b) => direction * compare(keys[a], keys[b]));
  return known.concat(rows.filter((row) => keys[row] === null));
}

// Gene sets are often named LIKE_THIS.
function searchable(text) {
  return text.toLowerCase().replaceAll("_", " ");
}

async function enliven(figure) {
  const { cells, rankSteps, marked } = await unpack(figure.dataset.rows);
  const body = figure.querySelector("tbody");
  const headers = [...figure.querySelectorAll("th")];
  const status = figure.querySelector("[role=status]");
  const classes = [...body.rows[0].cells].map((cell) => cell.className);
  const all = cells[0].map((_, row) => row);
  const printed = body.rows.length;
  const first = all.length < FEWEST_TO_FOLD || figure.matches(".prose") ? all.length : FIRST_ROWS;
  const filter = element("input", { type: "search", className: "control" });
  const more = control("Show more", () => draw((shown += MORE_ROWS)));
  let [order, shown, texts] = [all, first, null];

  function matching() {
    const words = searchable(filter.value).split(/\s+/).filter(Boolean);
    if (!words.length) return order;
    texts ??= all.map((row) => searchable(cells.map((column) => column[row]).join(" ")));
    const found = order.filter((row) => words.every((word) => texts[row].includes(word)));
    // The gene MET must not be lost among all that mention metabolism.
    const isNamed = (row) => order === all && searchable(cells[0][row]) === words.join(" ");
    return found.filter(isNamed).concat(found.filter((row) => !isNamed(row)));
  }

  function draw(most) {
    const rows = matching();
    const lines = rows.slice(0, most).map((row) => {
      const line = element("tr", { className: marked.includes(row) ? "open" : "" });
      line.append(...cells.map((column, n) => element("td", { className: classes[n], textContent: column[row] })));
      return line;
    });
    body.replaceChildren(...lines);
    const which = filter.value.trim() ? ` that match "${filter.value.trim()}"` : "";
    const extent = `${lines.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows${which}.`;
    status.textContent = !rows.length ? "No row matches." : lines.length < all.length ? extent : "";
    more.hidden = lines.length === rows.length;
  }

  function sortBy(column) {
    const states = [null, "ascending", "descending"];
    const state = states[(states.indexOf(headers[column].getAttribute("aria-sort")) + 1) % states.length];
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    if (state) headers[column].setAttribute("aria-sort", state);
    const keys = sortKeys(cells[column], rankSteps[column], headers[column].matches(".number"));
    order = state ? sorted(all, keys, state === "ascending" ? 1 : -1) : all;
    draw(shown);
  }

  headers.forEach((header, column) => {
    if (all.length < 2 || !header.textContent) return;
    const button = element("button", { type: "button" });
    button.append(...header.childNodes);
    header.append(button);
    header.onclick = () => sortBy(column);
  });
  if (all.length >= FEWEST_TO_FILTER) {
    filter.placeholder = `Filter ${all.length.toLocaleString("en")} rows`;
    filter.setAttribute("aria-label", `Filter ${figure.querySelector("b").textContent}`);
    filter.oninput = () => draw((shown = first));
    figure.querySelector("figcaption").after(filter);
  }
  status.after(more);
  addEventListener("beforeprint", () => draw(Math.max(shown, printed)));
  addEventListener("afterprint", () => draw(shown));
  draw(shown);
}

document.querySelectorAll("figure.table").forEach(enliven);

for (const figure of document.querySelectorAll("figure.drawing")) {
  const save = () => element("a", { href: figure.querySelector("img").src, download: figure.id }).click();
  figure.querySelector("figcaption").append(control("Save", save));
}

for (const figure of document.querySelectorAll("figure.document")) {
  const copy = () => {
    getSelection().selectAllChildren(figure.firstElementChild);
    navigator.clipboard?.writeText(figure.firstElementChild.innerText).catch(() => {}); // it stays selected
  };
  figure.querySelector("figcaption").append(control("Copy", copy));
}
