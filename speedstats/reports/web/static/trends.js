// The trends page: its filters, which live in the URL, and a chart for each series that matches.
import { drawChart } from "./chart.js";

const AT_ONCE = 12;
const MOST_OPTIONS = 1000;
const TYPING_MS = 150;
const [form, suite, charts, count, more] = ["filters", "suite", "charts", "count", "more"].map((id) => document.getElementById(id));
const fetched = new Map();
let matching = [];
let shownStream = null;
let latest = 0;
let typing;

function load(path) {
  const fresh = async () => {
    const answer = await fetch(path);
    if (!answer.ok) throw new Error(`${path} answered ${answer.status}`);
    return answer.json();
  };
  if (!fetched.has(path)) {
    fetched.set(path, fresh());
    fetched.get(path).catch(() => fetched.delete(path));
  }
  return fetched.get(path);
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
  const turn = ++latest;
  const wanted = new URLSearchParams(location.search);
  const place = history.state ?? {};
  const streams = form.elements.stream;
  streams.value = wanted.get("stream");
  if (!streams.value) streams.selectedIndex = 0;
  const stream = streams.value;
  if (stream !== shownStream) {
    shownStream = null;
    count.textContent = "Loading…";
    more.hidden = true;
    [suite, charts].forEach((each) => each.replaceChildren());
  }
  const series = await load(`data/streams/${stream}.json`);
  if (turn !== latest) return;
  if (stream !== shownStream) addSelects(series);
  shownStream = stream;
  for (const field of form.elements) {
    // A value that this branch lacks leaves its field at "any". What is being typed is left alone.
    if (field !== streams && !typing) field.value = wanted.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  const words = (wanted.get("q") ?? "").toLowerCase().split(/\s+/);
  const alert = wanted.get("alert");
  const axes = [...new FormData(form)].filter(([name, value]) => name.startsWith("by.") && value);
  matching = series.filter((each) => words.every((word) => each.name.toLowerCase().includes(word))
    && (!alert || each.alerts.includes(Number(alert)))
    && axes.every(([name, value]) => each.axes[name.slice(3)] === value));
  count.textContent = `${matching.length.toLocaleString("en")} of ${series.length.toLocaleString("en")} series${alert ? `, those of alert ${alert}` : ""}`;
  [suite, charts].forEach((each) => each.replaceChildren());
  const isWhole = matching.length === series.length && series.length > 1;
  await Promise.all([isWhole && showSuite(stream, turn), showMore(place.shown ?? AT_ONCE)]);
  if (turn === latest && place.top) scrollTo(0, place.top);
}

async function showSuite(stream, turn) {
  const data = await load(`data/suites/${stream}.json`);
  if (turn !== latest || data.times.length < 2) return;
  drawChart(suite.appendChild(document.createElement("figure")), "The whole suite: geometric mean of its speeds", data, "");
}

async function showMore(number) {
  const next = matching.slice(charts.children.length, charts.children.length + number);
  const figures = next.map(() => charts.appendChild(document.createElement("figure")));
  more.hidden = charts.children.length >= matching.length;
  await Promise.all(next.map(async (each, n) => {
    drawChart(figures[n], each.name, await load(`data/series/${each.id}.json`), each.name);
  }));
}

function report(error) {
  count.textContent = `The charts could not be loaded: ${error.message}`;
}

function keepPlace() {
  if (shownStream) history.replaceState({ shown: Math.max(charts.children.length, AT_ONCE), top: scrollY }, "");
}

function choose(field) {
  clearTimeout(typing);
  typing = undefined;
  keepPlace();
  const before = new URLSearchParams(location.search);
  const wanted = new URLSearchParams(before);
  wanted.delete("alert");
  wanted.set("stream", form.elements.stream.value);
  for (const { name, value } of [field, form.elements.q]) value ? wanted.set(name, value) : wanted.delete(name);
  if (`${wanted}` === `${before}`) return;
  // Typing on makes one entry in the browser's history, and not one for each letter.
  const method = field.name === "q" && before.has("q") ? "replaceState" : "pushState";
  history[method](field.name === "stream" ? history.state : null, "", `?${wanted}`);
  show().catch(report);
}

if (form) {
  history.scrollRestoration = "manual";
  form.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    if (target.name === "q") typing = setTimeout(choose, TYPING_MS, target);
    else choose(target);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => showMore(AT_ONCE).catch(report));
  for (const event of ["click", "keydown", "scrollend"]) addEventListener(event, keepPlace, { capture: true });
  addEventListener("popstate", () => show().catch(report));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => show().catch(report));
  show().catch(report);
}
