// Searching, sorting, copying and saving. The page is complete without this, and users' names only ever become text.
// KNIME shows a view in a frame that allows scripts and downloads, but no dialogs, and grants no Clipboard API.
"use strict";

const MOST_FOUND = 100;
const PNG_SCALE = 4;
const count = (number) => number.toLocaleString("en");

function copy(button) {
  const supply = (event) => {
    event.clipboardData.setData("text/plain", button.dataset.copy);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  button.dataset.label ??= button.textContent;
  button.textContent = copied ? "Copied" : "The browser refused to copy";
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
}

async function save(button) {
  const figure = button.closest("figure");
  const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  let file = new Blob([text], { type: "image/svg+xml" });
  if (button.dataset.save === "png") {
    const image = new Image();
    image.src = "data:image/svg+xml," + encodeURIComponent(text);
    await image.decode();
    const canvas = document.createElement("canvas");
    canvas.width = image.width * PNG_SCALE;
    canvas.height = image.height * PNG_SCALE;
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    file = await new Promise((resolve) => canvas.toBlob(resolve));
  }
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${figure.dataset.name}.${button.dataset.save}`;
  link.click();
}

// A cell's own text, without the smaller one; in a column of numbers, its first number. Empty cells come last.
function sortKey(cell) {
  const text = cell.firstChild?.textContent.trim() ?? "";
  if (!cell.matches(".number")) return text === "–" ? null : text;
  const number = parseFloat(text.replace(/[,<\s]/g, ""));
  return Number.isNaN(number) ? null : number;
}

function sort(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const order = heading.matches(".number") ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const keyed = [...body.rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  keyed.sort(([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : sign * order(a, b)));
  body.replaceChildren(...keyed.map(([, row]) => row));
}

// Gives a function from a query to the rows to show and the number of matches: for a plain table, among its rows.
function rowSearch(rows) {
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent.toLowerCase()).join("\n"));
  return (query) => {
    const found = rows.filter((_, place) => texts[place].includes(query));
    return [found, found.length];
  };
}

// The same among all features of the index, exact matches first. The table's own rows are the first of them.
function featureSearch(rows, index) {
  const lower = (texts) => texts.map((text) => (text ?? "").toLowerCase());
  const names = lower(index.names);
  const descriptions = lower(index.descriptions);

  function rowOf(place) {
    const row = rows[0].cloneNode(true);
    const texts = {
      rank: place < index.ranked ? count(place + 1) : "",
      name: index.names[place],
      fate: index.fates.find(([end]) => place < end)[1],
      p: index.p[place],
    };
    index.columns.forEach((key, at) => (row.cells[at].textContent = key ? texts[key] || "–" : ""));
    const cell = row.cells[index.columns.indexOf("name")];
    cell.classList.add("breakable");
    cell.appendChild(document.createElement("small")).textContent = index.descriptions[place] ?? "";
    row.classList.toggle("marked", place < index.selected);
    return row;
  }

  return (query) => {
    const exact = [];
    const partial = [];
    names.forEach((name, place) => {
      const description = descriptions[place] ?? "";
      if (name === query || description === query) exact.push(place);
      else if (name.includes(query) || description.includes(query)) partial.push(place);
    });
    const found = exact.concat(partial);
    return [found.slice(0, MOST_FOUND).map((place) => rows[place] ?? rowOf(place)), found.length];
  };
}

function makeSearchable(input) {
  const box = input.closest(".table");
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const index = box.querySelector("script");
  const output = box.querySelector("output");
  const resting = (output.textContent = index ? "" : `${count(rows.length)} rows`);
  let search;
  input.addEventListener("input", () => {
    search ??= index ? featureSearch(rows, JSON.parse(index.textContent)) : rowSearch(rows);
    const query = input.value.trim().toLowerCase();
    const [shown, total] = query ? search(query) : [rows, rows.length];
    body.replaceChildren(...shown);
    box.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    const part = shown.length < total ? `; the best ${count(shown.length)} are shown` : "";
    output.textContent = query ? `${count(total)} found${part}` : resting;
  });
}

function each(selector, action) {
  document.querySelectorAll(selector).forEach(action);
}

each(".tools", (tools) => (tools.hidden = false));
each("[data-copy]", (button) => button.addEventListener("click", () => copy(button)));
each("[data-save]", (button) => button.addEventListener("click", () => save(button)));
each(".search input", makeSearchable);
each("th", (heading) => {
  heading.tabIndex = 0;
  heading.title = "Sort";
  heading.addEventListener("click", () => sort(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sort(heading));
});
// In a notebook's frame, a link within the page would load the notebook into it.
each("a[href^='#']", (link) =>
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  }),
);
