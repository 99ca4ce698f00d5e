// The sortable, filterable table of tasks.

const PAGE = 50;
const view = { candidate: data.pairs[0], sort: "change", descending: true, limit: PAGE };
const successColumn = data.columns.findIndex((column) => column.format === "success");

function meansOf(task, variant) {
  const counted = runsOf(task, variant).filter((run) => run.values);
  return data.columns.map((_, column) => {
    const known = counted.map((run) => run.values[column]).filter((value) => value != null);
    return known.length ? known.reduce((a, b) => a + b) / known.length : null;
  });
}

function rowOf(task) {
  const [before, after] = view.candidate.map((variant) => meansOf(task, variant));
  const gaps = before.map((value, i) => (value == null || after[i] == null ? null : after[i] - value));
  const change = gaps[0] != null && before[0] > 0 ? gaps[0] / before[0] : null;
  return { task, before, after, gaps, change };
}

const filters = [
  ["All tasks", () => true],
  ["Dearer", (row) => row.gaps[0] > 0],
  ["Cheaper", (row) => row.gaps[0] < 0],
  ["Not paired", (row) => row.gaps[0] == null],
];
if (successColumn >= 0) {
  filters.push(["Solved less often", (row) => row.gaps[successColumn] < 0]);
  filters.push(["Solved more often", (row) => row.gaps[successColumn] > 0]);
}

const pairColumns = data.columns.map((column, index) => ({
  key: index,
  title: column.title,
  value: (row) => (index === 0 ? row.after[0] : row.gaps[index]),
  text: (row) => `${shown(row.before[index], column.format)}\u00a0→ ${shown(row.after[index], column.format)}`,
  tone: (row) => (index === successColumn ? row.gaps[index] : 0),
}));
const columns = [
  { key: "task", title: "Task", value: (row) => row.task.name },
  pairColumns[0],
  {
    key: "change",
    title: "Change",
    value: (row) => row.change,
    text: (row) => shown(row.change, "change"),
    tone: (row) => -row.change,
  },
  ...pairColumns.slice(1),
];

const collator = new Intl.Collator("en", { numeric: true });

// Unknown values go last, whichever way the column is sorted.
function compareRows(a, b) {
  const { value } = columns.find((column) => column.key === view.sort);
  const [x, y] = [value(a), value(b)];
  if (x == null || y == null) return (x == null) - (y == null);
  const order = typeof x === "string" ? collator.compare(x, y) : x - y;
  return view.descending ? -order : order;
}

function cellOf(column, row) {
  if (column.key === "task") {
    const onclick = () => openRuns(row.task, view.candidate);
    return element("td", {}, element("button", { onclick }, row.task.name));
  }
  const tone = column.tone(row);
  const className = "number" + (tone > 0 ? " better" : tone < 0 ? " worse" : "");
  return element("td", { className }, column.text(row));
}

function drawTasks() {
  const wanted = byId("search").value.trim().toLowerCase();
  const all = data.tasks.filter((task) => task.runs.some((run) => view.candidate.includes(run[0])));
  const named = all.filter((task) => task.name.toLowerCase().includes(wanted));
  const rows = named.map(rowOf).filter(filters[byId("show").selectedIndex][1]).sort(compareRows);
  const drawn = rows.slice(0, view.limit);
  const lines = drawn.map((row) => element("tr", {}, ...columns.map((column) => cellOf(column, row))));
  byId("task-table").tBodies[0].replaceChildren(...lines);
  headers.forEach((header, index) => {
    const order = view.descending ? "descending" : "ascending";
    header.setAttribute("aria-sort", columns[index].key === view.sort ? order : "none");
  });
  const matching = rows.length < all.length ? ` that match, out of ${digits(all.length, 0)}` : "";
  byId("count").textContent = `Showing ${digits(drawn.length, 0)} of ${digits(rows.length, 0)}${matching}.`;
  byId("more").hidden = drawn.length === rows.length;
}

function changeView(change) {
  Object.assign(view, { limit: PAGE }, change);
  drawTasks();
}

const headers = columns.map(({ key, title }) => {
  const onclick = () =>
    changeView({ sort: key, descending: view.sort === key ? !view.descending : key !== "task" });
  const className = key === "task" ? "" : "number";
  return element("th", { scope: "col", className }, element("button", { onclick }, title));
});

byId("task-table").tHead.append(element("tr", {}, ...headers));
byId("candidate").append(...data.pairs.map(([, candidate]) => new Option(data.variants[candidate])));
byId("show").append(...filters.map(([title]) => new Option(title)));
byId("candidate").onchange = (event) => changeView({ candidate: data.pairs[event.target.selectedIndex] });
byId("show").onchange = byId("search").oninput = () => changeView({});
byId("more").onclick = () => changeView({ limit: view.limit * 4 });
drawTasks();
