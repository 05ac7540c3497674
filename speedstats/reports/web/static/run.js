// A run's page opens at the case that its URL names, which may be on another of its pages.
const PER_PAGE = 100;
const wanted = new URLSearchParams(location.search).get("case");
const { key, pages } = document.getElementById("cases")?.dataset ?? {};
const words = (name) => name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

// A series keeps its first spelling, and a case that failed early lacks some of its settings.
function closest(names) {
  const known = new Set(words(wanted));
  const fitting = names.filter((name) => words(name).every((word) => known.has(word)));
  return names.includes(wanted) ? wanted : fitting.sort((a, b) => b.length - a.length)[0];
}

async function land() {
  const rows = new Map([...document.querySelectorAll("tr[id]")].map((row) => [decodeURIComponent(row.id), row]));
  const isHere = rows.has(wanted) || pages === "1";
  const names = isHere ? [...rows.keys()] : await (await fetch(`../data/runs/${key}.json`)).json();
  const name = closest(names);
  if (rows.has(name)) {
    const row = rows.get(name);
    document.querySelectorAll("tr[id] details").forEach((each) => { each.open = row.contains(each); });
    row.classList.add("chosen");
    row.scrollIntoView({ block: "nearest" });
  } else if (name !== undefined) {
    const page = Math.floor(names.indexOf(name) / PER_PAGE) + 1;
    location.replace(`${key}${page > 1 ? `-${page}` : ""}.html?${new URLSearchParams({ case: name })}`);
  }
}

if (wanted && key) land();
