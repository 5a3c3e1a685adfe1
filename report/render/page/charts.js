// Live handles or bytes over time. Chart.js draws; the table beneath is both its legend and its readout.
// These colours read on white and on black, so a chart prints as it is.
const COLOURS = ["#e5484d", "#2f81f7", "#2da44e", "#a371f7", "#bf8700", "#1b9aaa"], INK = "#7d8590";
const MOST_POINTS = 1200, TICK_MS = 4, SAMPLE_SIZE = 4;
const charts = new Map();

// The clock is coarse, so the samples of one tick are spread over it, in their order. Each step has the low
// and the high of the time until the next. When the first sample's interval began is not known.
function stepsOfSeries(series, start) {
  const steps = [];
  for (let first = 1, last; first < series.length; first = last) {
    for (last = first; last < series.length && series[last] === series[first]; ) last += SAMPLE_SIZE;
    const tick = last < series.length ? Math.min(series[last] - series[first], TICK_MS) : 1;
    const gap = tick / ((last - first) / SAMPLE_SIZE + 1);
    if (!steps.length) steps.push({ x: start + series[first] + gap / 2, y: 0 });
    for (let i = first; i < last; i += SAMPLE_SIZE) {
      const before = steps[steps.length - 1], y = series[i + 1];
      before.low = Math.min(before.y, y - series[i + 2]);
      before.high = Math.max(before.y, y + series[i + 3]);
      steps.push({ x: start + series[i] + gap * ((i - first) / SAMPLE_SIZE + 1), y, low: y, high: y });
    }
  }
  return steps;
}

const ZERO = { x: 0, y: 0, low: 0, high: 0 };
const changesOf = (steps) => steps.map(({ x, y, low, high }, i) => {
  const before = steps[i - 1] || ZERO;
  return { x, y: y - before.y, low: low - before.low, high: high - before.high };
});

function stepsOf({ series: allSeries, stopsEarly }, origin, span) {
  const changes = allSeries.flatMap((series) => changesOf(stepsOfSeries(series, data.processes[series[0]].start - origin)));
  const steps = [ZERO];
  for (const { x, y, low, high } of changes.sort((a, b) => a.x - b.x)) {
    if (!y && !low && !high) continue;
    const last = x === steps[steps.length - 1].x ? steps.pop() : steps[steps.length - 1];
    steps.push({ x, y: last.y + y, low: last.low + low, high: last.high + high });
  }
  return stopsEarly ? steps : [...steps, { ...steps[steps.length - 1], x: span }];
}

// Only for drawing: each stretch keeps the step that is most extreme in this field, and its last.
function thinned(steps, field) {
  const stretch = Math.ceil((2 * steps.length) / MOST_POINTS), kept = [steps[0]], sign = field === "low" ? -1 : 1;
  for (let i = 1; i < steps.length; i += stretch) {
    const some = steps.slice(i, i + stretch);
    kept.push(...new Set([some.reduce((a, b) => (sign * b[field] > sign * a[field] ? b : a)), some[some.length - 1]]));
  }
  return kept.map((step) => ({ x: step.x, y: step[field] }));
}

function datasetsOf(steps, i) {
  const common = { borderColor: COLOURS[i], pointRadius: 0, stepped: "before" };
  return [{ ...common, label: "sampled", data: thinned(steps, "y"), borderWidth: 2 },
          { ...common, label: "high", data: thinned(steps, "high"), borderWidth: 1, borderColor: `${COLOURS[i]}99`,
            fill: "+1", backgroundColor: `${COLOURS[i]}38` },
          { ...common, label: "low", data: thinned(steps, "low"), borderWidth: 0 }];
}

function readingAt(steps, time, unit) {
  if (time > steps[steps.length - 1].x) return "–";
  const { y, low, high } = steps.findLast((step) => step.x <= time);
  return [html("output", {}, unit.text(y)),
          low < high && html("span", { class: "dim range" }, ` (${unit.text(low)} to ${unit.text(high)})`)];
}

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

function startChart(canvas, curves, span, marks, unit) {
  const top = Math.max(largest(marks, (mark) => mark.y || 1), largest(curves.flat(), (step) => step.high), 1);
  // Sizes are round numbers only at powers of two.
  const ticks = unit === UNITS.bytes ? { callback: bytes, stepSize: 2 ** Math.max(Math.ceil(Math.log2(top / 4)), 0) } : {};
  const axis = (more) => ({ type: "linear", min: 0, grid: { color: `${INK}33` }, ...more,
                            ticks: { color: INK, precision: 0, maxTicksLimit: 6, includeBounds: false, ...more.ticks } });
  return new Chart(canvas, {
    type: "line",
    data: { datasets: curves.flatMap(datasetsOf) },
    options: {
      animation: false, parsing: false, maintainAspectRatio: false, locale: "en", events: [],
      layout: { padding: { top: 18, right: 4 } }, plugins: { legend: false, tooltip: false },
      scales: { x: axis({ max: span, ticks: { callback: duration, maxRotation: 0 } }),
                y: axis({ suggestedMax: top, ticks }) },
    },
    plugins: [{ afterDraw: (chart) => drawMarks(chart, chart.cursor === undefined ? marks : [...marks, { x: chart.cursor }]) }],
  });
}

function followCursor(chart, curves, span, readout, unit) {
  const times = [...new Set(curves.flatMap((steps) => steps.map((step) => step.x)))].sort((a, b) => a - b);
  const moveTo = (time) => {
    chart.cursor = Math.min(Math.max(time, 0), span);
    put(readout.heading, `at ${duration(Math.floor(chart.cursor))}`);
    curves.forEach((steps, i) => put(readout.cells[i], readingAt(steps, chart.cursor, unit)));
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
function drawChart(section, { heading, headings, lines, processes, unit, budgets = [], remarks = [] }) {
  charts.get(section)?.destroy();
  charts.delete(section);
  const title = section.firstElementChild, drawn = lines.slice(0, COLOURS.length);
  put(title, heading);
  section.hidden = !lines.length && !present(remarks).length;
  if (!lines.length) return put(section, title, remarks);
  const origin = processes.reduce((least, process) => Math.min(least, process.start), Infinity);
  const endOf = (process) => process.start - origin + process.duration + 1, span = largest(processes, endOf);
  const curves = drawn.map((line) => stepsOf(line, origin, span));
  const readout = { heading: html("span", {}, "at the end"),
                    cells: curves.map((steps) => html("span", {}, readingAt(steps, span, unit))) };
  const canvas = html("canvas", { tabindex: 0, role: "img", "aria-label": `${title.textContent}; arrow keys move the readout` });
  const rest = lines.slice(drawn.length);
  put(section, title, window.Chart ? html("div", { class: "plot" }, canvas) : aside("refaudit was built without Chart.js."),
    table([headings[0], readout.heading, ...headings.slice(1)], drawn.map((line, i) =>
      row([html("span", { class: "key", style: `border-color: ${COLOURS[i]}` }, line.name), readout.cells[i], ...line.cells])),
    { class: "legend" }),
    rest.length && aside(`The ${drawn.length} largest are drawn; ${number(rest.length)} more left out.`), remarks);
  if (!window.Chart) return;
  const deaths = processes.filter((process) => process.end === "abnormal");
  const marks = present([budgets.map(({ most, subject }) => ({ y: most, text: `budget of ${unit.text(most)} ${subject}` })),
    deaths.map((process, i) => ({ x: endOf(process), text: i ? "" : process.signal || "last activity" }))]);
  charts.set(section, startChart(canvas, curves, span, marks, unit));
  followCursor(charts.get(section), curves, span, readout, unit);
}
