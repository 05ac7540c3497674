// The trends page: its filters, which live in the URL, and a chart for each series that matches.
import { drawChart } from "./chart.js";

const AT_ONCE = 12;
const MOST_OPTIONS = 1000;
const form = document.getElementById("filters");
const charts = document.getElementById("charts");
const count = document.getElementById("count");
const more = document.getElementById("more");
let matching = [];
let loaded = { stream: null };

async function load(path) {
  const answer = await fetch(path);
  if (!answer.ok) throw new Error(`${path} answered ${answer.status}`);
  return answer.json();
}

function addSelects(series) {
  const values = new Map();
  for (const each of series) {
    for (const [axis, value] of Object.entries(each.axes)) {
      values.set(axis, (values.get(axis) ?? new Set()).add(value));
    }
  }
  const labels = [...values].filter(([, own]) => own.size > 1 && own.size <= MOST_OPTIONS).map(([axis, own]) => {
    const select = Object.assign(document.createElement("select"), { name: `by.${axis}` });
    const sorted = [...own].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    select.append(new Option("any", ""), ...sorted.map((value) => new Option(value, value)));
    const label = document.createElement("label");
    label.append(axis, select);
    return label;
  });
  document.getElementById("axes").replaceChildren(...labels);
}

async function show() {
  const wanted = new URLSearchParams(location.search);
  const streams = form.elements.stream;
  streams.value = wanted.get("stream");
  if (!streams.value) streams.selectedIndex = 0;
  if (loaded.stream !== streams.value) {
    loaded = { stream: streams.value, series: await load(`data/streams/${streams.value}.json`) };
    addSelects(loaded.series);
  }
  for (const field of form.elements) {
    if (field !== streams) field.value = wanted.get(field.name) ?? "";
  }
  const text = (wanted.get("q") ?? "").toLowerCase();
  const alert = wanted.get("alert");
  const axes = [...wanted].filter(([name]) => name.startsWith("by."));
  matching = loaded.series.filter((each) => each.name.toLowerCase().includes(text)
    && (!alert || each.alerts.includes(Number(alert)))
    && axes.every(([name, value]) => each.axes[name.slice(3)] === value));
  count.textContent = `${matching.length} of ${loaded.series.length} series${alert ? `, those of alert ${alert}` : ""}`;
  charts.replaceChildren();
  await showMore();
}

async function showMore() {
  const next = matching.slice(charts.children.length, charts.children.length + AT_ONCE);
  const figures = next.map(() => charts.appendChild(document.createElement("figure")));
  more.hidden = charts.children.length >= matching.length;
  await Promise.all(next.map(async (each, n) => {
    drawChart(figures[n], each.name, await load(`data/series/${each.id}.json`));
  }));
}

function report(error) {
  count.textContent = `The charts could not be loaded: ${error.message}`;
}

function choose(event) {
  event.preventDefault();
  const fields = [...new FormData(form)].filter(([, value]) => value);
  const kept = event.target.name === "stream" ? fields.filter(([name]) => !name.startsWith("by.")) : fields;
  const search = `?${new URLSearchParams(kept)}`;
  if (search === location.search) return;
  history.pushState(null, "", search);
  show().catch(report);
}

if (form) {
  form.addEventListener("change", choose);
  form.addEventListener("submit", choose);
  more.addEventListener("click", () => showMore().catch(report));
  addEventListener("popstate", () => show().catch(report));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => show().catch(report));
  show().catch(report);
}
