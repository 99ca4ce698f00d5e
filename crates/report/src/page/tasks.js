// The sortable, filterable table of tasks.

const PAGE = 50;

function rowOf(task, pair) {
  const [before, after] = pair.map((variant) => meansOf(task, variant));
  const gaps = before.map((value, i) => (value == null || after[i] == null ? null : after[i] - value));
  const change = gaps[0] != null && before[0] > 0 ? gaps[0] / before[0] : null;
  return { task, before, after, gaps, change };
}

const filters = [
  { key: "", title: "All tasks", keeps: () => true },
  { key: "costlier", title: "Cost more", keeps: (row) => row.gaps[0] > 0 },
  { key: "cheaper", title: "Cost less", keeps: (row) => row.gaps[0] < 0 },
  { key: "unpaired", title: "Not paired", keeps: (row) => row.gaps[0] == null },
];
if (successColumn >= 0) {
  filters.push({ key: "worse", title: "Solved less often", keeps: (row) => row.gaps[successColumn] < 0 });
  filters.push({ key: "better", title: "Solved more often", keeps: (row) => row.gaps[successColumn] > 0 });
}

// Each sorts by the difference, which its cells show.
const pairColumns = data.columns.map(({ title, format }, index) => ({
  key: title.toLowerCase(),
  title,
  value: (row) => row.gaps[index],
  content(row) {
    const gap = row.gaps[index];
    const figures = `${shown(row.before[index], format)}\u00a0→\u00a0${shown(row.after[index], format)}`;
    if (!gap) return [figures];
    const size = shown(Math.abs(gap), index === successColumn ? "points" : format);
    return [figures, " ", element("span", { className: "gap" }, `(${sign(gap)}${size})`)];
  },
  tone: (row) => (index === successColumn ? row.gaps[index] : 0),
}));
const changeColumn = {
  key: "change",
  title: "Change",
  value: (row) => row.change,
  content: (row) => [shown(row.change, "change")],
  tone: (row) => -row.change,
};
const taskColumn = { key: "task", title: "Task", value: (row) => row.task.name };
const columns = [taskColumn, pairColumns[0], changeColumn, ...pairColumns.slice(1)];

function sortOf(view) {
  const column = columns.find(({ key }) => key === view.sort) ?? changeColumn;
  return { column, order: view.order === "ascending" ? "ascending" : "descending" };
}

const collator = new Intl.Collator("en", { numeric: true });

// Unknown values go last, whichever way the column is sorted.
function compareRows(a, b, { column, order }) {
  const [x, y] = [column.value(a), column.value(b)];
  if (x == null || y == null) return (x == null) - (y == null);
  const rise = typeof x === "string" ? collator.compare(x, y) : x - y;
  return order === "ascending" ? rise : -rise;
}

function cellOf(column, row, candidate) {
  if (column === taskColumn) {
    const { name, title } = row.task;
    return element("td", {}, link({ candidate, task: name }, name), title && element("div", { className: "small" }, title));
  }
  const tone = column.tone(row);
  const className = "number" + (tone > 0 ? " better" : tone < 0 ? " worse" : "");
  const cell = element("td", { className }, ...column.content(row));
  cell.dataset.title = column.title;
  return cell;
}

// What the table shows now. While that stays the same its rows do too, and keep the focus.
let drawnTable;

function drawTasks(view, pair) {
  const [baseline, candidate] = pair.map((variant) => data.variants[variant]);
  const filter = filters.find(({ key }) => key === view.show) ?? filters[0];
  const [name, sort, limit] = [view.name ?? "", sortOf(view), Math.max(Number(view.rows) || 0, PAGE)];
  byId("candidate").selectedIndex = data.pairs.indexOf(pair);
  byId("show").value = filter.key;
  if (byId("search").value !== name) byId("search").value = name;
  const wanted = JSON.stringify([pair, filter.key, name, sort.column.key, sort.order, limit]);
  if (wanted === drawnTable) return;
  drawnTable = wanted;

  const all = tasksOf(pair);
  const named = all.filter((task) => `${task.name} ${task.title ?? ""}`.toLowerCase().includes(name.trim().toLowerCase()));
  const rows = named.map((task) => rowOf(task, pair)).filter(filter.keeps);
  const drawn = rows.sort((a, b) => compareRows(a, b, sort)).slice(0, limit);
  const lines = drawn.map((row) => element("tr", {}, ...columns.map((column) => cellOf(column, row, candidate))));
  byId("task-table").tBodies[0].replaceChildren(...lines);
  const limits = [filter.key && filter.title.toLowerCase(), name.trim() && `name contains “${name.trim()}”`];
  byId("task-table").caption.textContent = [`${baseline} → ${candidate}`, ...limits].filter(Boolean).join(", ");
  headers.forEach((header, index) => {
    header.setAttribute("aria-sort", columns[index] === sort.column ? sort.order : "none");
  });
  const matching = rows.length < all.length ? ` that match, out of ${digits(all.length, 0)}` : "";
  byId("count").textContent = `Showing ${digits(drawn.length, 0)} of ${digits(rows.length, 0)}${matching}.`;
  byId("more").hidden = drawn.length === rows.length;
  byId("more").onclick = () => go({ rows: limit * 4 }, { replace: true });
}

const headers = columns.map((column) => {
  function onclick() {
    const now = sortOf(currentView());
    const ascending = now.column === column ? now.order === "descending" : column === taskColumn;
    go({ sort: column.key, order: ascending ? "ascending" : null });
  }
  const className = column === taskColumn ? "" : "number";
  return element("th", { scope: "col", className }, element("button", { onclick }, column.title));
});

byId("task-table").tHead.append(element("tr", {}, ...headers));
const candidateNames = data.pairs.map(([, candidate]) => data.variants[candidate]);
byId("candidate").append(...candidateNames.map((name) => new Option(name, name)));
byId("show").append(...filters.map(({ title, key }) => new Option(title, key)));
byId("candidate").onchange = ({ target }) => go({ candidate: target.value, rows: null });
byId("show").onchange = ({ target }) => go({ show: target.value, rows: null });
// A search is one stop for Back, however many keys it takes.
byId("search").oninput = ({ target }) => go({ name: target.value }, { replace: Boolean(currentView().name) });
