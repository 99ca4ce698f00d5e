// The page's data, and what the table and the run viewer share. Data reaches the page only as text
// nodes, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null));
  return node;
}

const digits = (value, most) => value.toLocaleString("en-US", { maximumFractionDigits: most });

const sign = (value) => (value > 0 ? "+" : value < 0 ? "−" : "");

const formats = {
  usd: (value) => "$" + value.toFixed(value >= 0.9995 || value === 0 ? 2 : value >= 0.09995 ? 3 : value >= 0.001 ? 4 : 6),
  count: (value) => digits(value, value >= 100 ? 0 : 1),
  success: (value) => (value === 1 ? "pass" : value === 0 ? "fail" : digits(value * 100, 0) + "%"),
  change: (value) => sign(value) + Math.abs(value * 100).toFixed(1) + "%",
  points: (value) => digits(value * 100, 0) + "\u00a0pts",
  bytes: (value) => (value < 1000 ? value + " B" : digits(value / 1000, 1) + " kB"),
};

const shown = (value, format) => (value == null ? "n/a" : formats[format](value));

// Runs and steps arrive as arrays, which keeps a page of thousands of trials small.
function unpackRun([variant, repeat, outcome, values, steps, started]) {
  return { variant, repeat, outcome, values, steps, started };
}

const runsOf = (task, variant) => task.runs.map(unpackRun).filter((run) => run.variant === variant);

const successColumn = data.columns.findIndex((column) => column.format === "success");

// A variant's mean in each column, over the runs of a task that have a result.
function meansOf(task, variant) {
  const counted = runsOf(task, variant).filter((run) => run.values);
  return data.columns.map((_, column) => {
    const known = counted.map((run) => run.values[column]).filter((value) => value != null);
    return known.length ? known.reduce((a, b) => a + b) / known.length : null;
  });
}

const pairNamed = (name) => data.pairs.find(([, candidate]) => data.variants[candidate] === name);

const tasksOf = (pair) => data.tasks.filter((task) => task.runs.some((run) => pair.includes(run[0])));
