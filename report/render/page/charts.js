// Live handles over time. Chart.js draws; the table beneath is both its legend and its readout.
// These colours read on white and on black, so a chart prints as it is.
const COLOURS = ["#e5484d", "#2f81f7", "#2da44e", "#a371f7", "#bf8700", "#1b9aaa"], INK = "#7d8590";
const MOST_POINTS = 1200, TICK_MS = 4;
const charts = new Map();

// The clock is coarse, so the samples of one tick are spread over it, in their order.
function changesOf(series, start) {
  const changes = [];
  for (let first = 1, last, before = 0; first < series.length; first = last) {
    for (last = first; last < series.length && series[last] === series[first]; ) last += 2;
    const tick = last < series.length ? Math.min(series[last] - series[first], TICK_MS) : 1;
    for (let i = first; i < last; before = series[i + 1], i += 2)
      changes.push([start + series[i] + (tick * (i - first + 2)) / (last - first + 2), series[i + 1] - before]);
  }
  return changes;
}

function stepsOf(allSeries, origin, span) {
  const changes = allSeries.flatMap((series) => changesOf(series, data.processes[series[0]].start - origin));
  const steps = [{ x: 0, y: 0 }];
  for (const [x, change] of changes.sort((a, b) => a[0] - b[0])) {
    const last = steps[steps.length - 1];
    if (x === last.x) last.y += change;
    else if (change) steps.push({ x, y: last.y + change });
  }
  return [...steps, { x: span, y: steps[steps.length - 1].y }];
}

// Only for drawing: each stretch keeps its highest step and its last.
function thinned(steps) {
  const stretch = Math.ceil((2 * steps.length) / MOST_POINTS), kept = [steps[0]];
  for (let i = 1; i < steps.length; i += stretch) {
    const some = steps.slice(i, i + stretch);
    kept.push(...new Set([some.reduce((a, b) => (b.y > a.y ? b : a)), some[some.length - 1]]));
  }
  return kept;
}

const valueAt = (steps, time) => steps.findLast((step) => step.x <= time).y;

function drawMarks(chart, marks) {
  const { ctx, chartArea: area, scales } = chart;
  ctx.save();
  ctx.fillStyle = ctx.strokeStyle = INK;
  ctx.font = "600 12px system-ui, sans-serif";
  for (const { x, y, text } of marks) {
    const [left, top] = y === undefined ? [scales.x.getPixelForValue(x), area.top] : [area.left, scales.y.getPixelForValue(y)];
    ctx.setLineDash(text === undefined ? [] : [5, 4]);
    ctx.beginPath();
    ctx.moveTo(left, top);
    ctx.lineTo(y === undefined ? left : area.right, y === undefined ? area.bottom : top);
    ctx.stroke();
    ctx.textAlign = left > area.width / 2 ? "right" : "left";
    if (text) ctx.fillText(text, left + (left > area.width / 2 ? 0 : 4), top - 4);
  }
  ctx.restore();
}

function startChart(canvas, curves, span, marks) {
  const axis = (more) => ({ type: "linear", min: 0, grid: { color: `${INK}33` }, ...more,
                            ticks: { color: INK, precision: 0, maxTicksLimit: 6, includeBounds: false, ...more.ticks } });
  return new Chart(canvas, {
    type: "line",
    data: { datasets: curves.map((steps, i) =>
      ({ data: thinned(steps), borderColor: COLOURS[i], borderWidth: 2, pointRadius: 0, stepped: "before" })) },
    options: {
      animation: false, parsing: false, maintainAspectRatio: false, locale: "en", events: [],
      layout: { padding: { top: 18, right: 4 } }, plugins: { legend: false, tooltip: false },
      scales: { x: axis({ max: span, ticks: { callback: duration, maxRotation: 0 } }),
                y: axis({ suggestedMax: largest(marks, (mark) => mark.y || 1) }) },
    },
    plugins: [{ afterDraw: (chart) => drawMarks(chart, chart.cursor === undefined ? marks : [...marks, { x: chart.cursor }]) }],
  });
}

function followCursor(chart, curves, span, readout) {
  const times = [...new Set(curves.flatMap((steps) => steps.map((step) => step.x)))].sort((a, b) => a - b);
  const moveTo = (time) => {
    chart.cursor = Math.min(Math.max(time, 0), span);
    put(readout.heading, `at ${duration(Math.floor(chart.cursor))}`);
    curves.forEach((steps, i) => put(readout.cells[i], number(valueAt(steps, chart.cursor))));
    chart.draw();
  };
  chart.canvas.onpointermove = (event) => moveTo(chart.scales.x.getValueForPixel(event.offsetX));
  chart.canvas.onkeydown = (event) => {
    const now = chart.cursor ?? span;
    const time = { ArrowLeft: times.findLast((t) => t < now) ?? 0, ArrowRight: times.find((t) => t > now) ?? span,
                   Home: 0, End: span }[event.key];
    if (time === undefined) return;
    event.preventDefault();
    moveTo(time);
  };
}

// Each line has a name, its series, and cells under the headings. They come largest first.
function drawChart(section, { headings, lines, processes, budget, remarks = [] }) {
  charts.get(section)?.destroy();
  charts.delete(section);
  const title = section.firstElementChild, drawn = lines.slice(0, COLOURS.length);
  section.hidden = !lines.length && !present(remarks).length;
  if (!lines.length) return put(section, title, remarks);
  const origin = processes.reduce((least, process) => Math.min(least, process.start), Infinity);
  const endOf = (process) => process.start - origin + process.duration + 1, span = largest(processes, endOf);
  const curves = drawn.map((line) => stepsOf(line.series, origin, span));
  const readout = { heading: html("span", {}, "at the end"),
                    cells: curves.map((steps) => html("output", {}, number(valueAt(steps, span)))) };
  const canvas = html("canvas", { tabindex: 0, role: "img", "aria-label": `${title.textContent}; arrow keys move the readout` });
  const rest = lines.slice(drawn.length);
  put(section, title, window.Chart ? html("div", { class: "plot" }, canvas) : aside("refaudit was built without Chart.js."),
    table([headings[0], readout.heading, ...headings.slice(1)], drawn.map((line, i) =>
      row([html("span", { class: "key", style: `border-color: ${COLOURS[i]}` }, line.name), readout.cells[i], ...line.cells])),
    { class: "legend" }),
    rest.length && aside(`The ${drawn.length} largest are drawn; ${number(rest.length)} more left out.`), remarks);
  if (!window.Chart) return;
  const deaths = processes.filter((process) => process.end === "abnormal");
  const marks = present([budget && { y: budget.most, text: `budget of ${number(budget.most)} ${budget.type}` },
    deaths.map((process, i) => ({ x: endOf(process), text: i ? "" : process.signal || "last activity" }))]);
  charts.set(section, startChart(canvas, curves, span, marks));
  followCursor(charts.get(section), curves, span, readout);
}
