// One series as a chart, with its interval band, its change points and a way to each point's run.
const HEIGHT = 190;
const MOST_OF_A_DAY = 30;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const axisWidth = (_, labels) => 24 + 7 * Math.max(4, ...(labels ?? []).map((text) => `${text}`.length));
const link = (text, href) => Object.assign(document.createElement("a"), { textContent: text, href });

function drawMarks(plot, data) {
  const { ctx, bbox } = plot;
  const at = (n) => plot.valToPos(data.times[n], "x", true);
  ctx.save();
  ctx.lineWidth = 1.5 * devicePixelRatio;
  for (const [n, kind] of data.marks) {
    ctx.strokeStyle = colour({ slower: "fail", faster: "pass", segment: "quiet" }[kind]);
    ctx.setLineDash(kind === "segment" ? [4, 4] : []);
    ctx.beginPath();
    ctx.moveTo(at(n), bbox.top);
    ctx.lineTo(at(n), bbox.top + bbox.height);
    ctx.stroke();
  }
  ctx.fillStyle = colour("fail");
  ctx.textAlign = "center";
  data.failed.forEach((n) => ctx.fillText("✕", at(n), bbox.top + bbox.height - 8));
  ctx.restore();
}

export function drawChart(figure, name, data, caseName) {
  const caption = Object.assign(document.createElement("figcaption"), { textContent: name });
  const holder = Object.assign(document.createElement("div"), { tabIndex: 0, role: "application" });
  const readout = Object.assign(document.createElement("p"), { ariaLive: "polite" });
  holder.ariaLabel = `Chart of ${name}. Arrow keys choose a run, and Enter opens it.`;
  figure.append(caption, holder, readout);
  if (!figure.isConnected || !data.times.length) return;

  let chosen = data.times.length - 1;
  const runPage = (n = chosen) => `runs/${data.runs[n]}.html${caseName && `?case=${encodeURIComponent(caseName)}`}`;
  const day = (n) => Math.floor(data.times[n] / 86400);
  function describe() {
    const marks = data.marks.filter(([n]) => n === chosen).map(([, , text]) => ` ${text}`);
    readout.replaceChildren(link(data.names[chosen], runPage()), `: ${data.texts[chosen]}.`, ...marks, " ");
    if (data.commits[chosen]) readout.append(link("The commit", data.commits[chosen]));
    // On a long chart, the runs of one day share a pixel.
    const sameDay = data.times.map((_, n) => n).filter((n) => day(n) === day(chosen));
    if (sameDay.length > 1) {
      readout.append(" That day's runs:", ...sameDay.slice(-MOST_OF_A_DAY).flatMap((n) => [" ", link(sameDay.indexOf(n) + 1, runPage(n))]));
    }
  }

  const axis = { stroke: colour("quiet"), grid: { stroke: colour("shade") }, ticks: { show: false } };
  const edge = { width: 0, points: { show: false } };
  const plot = new uPlot({
    width: holder.clientWidth,
    height: HEIGHT,
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    axes: [{ ...axis, space: 70 }, { ...axis, label: data.label, labelFont: "12px system-ui", labelSize: 18, size: axisWidth }],
    series: [{}, { stroke: colour("link"), width: 1.5 }, edge, edge],
    bands: [{ series: [3, 2], fill: `${colour("link")}30` }],
    hooks: {
      draw: [(own) => drawMarks(own, data)],
      setCursor: [(own) => {
        chosen = own.cursor.idx ?? chosen;
        describe();
      }],
    },
  }, [data.times, data.values, data.lows, data.highs], holder);
  new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: HEIGHT })).observe(holder);
  plot.over.addEventListener("click", () => location.assign(runPage()));
  holder.addEventListener("keydown", (event) => {
    if (event.key === "Enter") location.assign(runPage());
    const last = data.times.length - 1;
    const next = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    const wanted = Math.min(Math.max(next, 0), last);
    plot.setCursor({ left: plot.valToPos(data.times[wanted], "x"), top: 0 }, false);
    chosen = wanted;
    describe();
  });
  describe();
}
