"use strict";
// Everything is built as nodes, never as markup, so a program's names cannot become part of the page.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const number = (value) => Math.round(value).toLocaleString("en");
const duration = (ms) => (ms < 2000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

// The clock is coarse, so samples that share a tick are spread over the time since the one before.
function pointsOf(series, start) {
  const points = [[start, 0]];
  for (let first = 1, last; first < series.length; first = last) {
    for (last = first; last < series.length && series[last] === series[first]; ) last += 2;
    const end = start + series[first] + 1;
    const from = Math.max(points[points.length - 1][0], end - 4);
    for (let i = first; i < last; i += 2)
      points.push([from + ((end - from) * (i - first + 2)) / (last - first), series[i + 1]]);
  }
  return points;
}

// What a process leaked stays on the chart after its end, so that leaks add up.
function valueAt(points, time) {
  const next = points.findIndex((point) => point[0] > time);
  if (next <= 0) return next ? points[points.length - 1][1] : 0;
  const [[t0, v0], [t1, v1]] = [points[next - 1], points[next]];
  return v0 + ((v1 - v0) * (time - t0)) / (t1 - t0);
}

function timeChart(lines, processes, isShown) {
  const shown = processes.filter((process, index) => isShown(index));
  if (!lines.length || !shown.length) return [html("p", { class: "dim" }, "Nothing to draw.")];
  const start = shown.reduce((least, p) => Math.min(least, p.start), Infinity);
  const span = shown.reduce((most, p) => Math.max(most, p.start - start + p.duration + 1), 1);
  const curves = lines.map((line) => {
    const parts = line.series.filter((s) => isShown(s[0])).map((s) => pointsOf(s, processes[s[0]].start - start));
    const times = parts.length === 1 ? [...parts[0].map((p) => p[0]), span]
                                     : Array.from({ length: 241 }, (_, i) => (span * i) / 240);
    return times.map((time) => [time, parts.reduce((sum, part) => sum + valueAt(part, time), 0)]);
  });
  const peaks = curves.map((curve) => Math.max(...curve.map((point) => point[1])));
  const top = Math.max(1, ...peaks, ...lines.map((line) => line.budget || 0));
  const x = (time) => 62 + (448 * time) / span, y = (value) => 180 - (160 * value) / top;
  const rule = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
  const label = (text, left, base, anchor, kind = "") =>
    svg("text", { x: left, y: base, "text-anchor": anchor, class: kind }, text);
  const crashes = shown.filter((p) => p.end === "abnormal").map((p) => x(p.start - start + p.duration + 1));

  const chart = svg("svg", { viewBox: "0 0 520 202", role: "img", "aria-label": "Live handles over time" },
    [0, 0.5, 1].flatMap((part) => [rule("grid", 62, y(top * part), 510, y(top * part)),
      label(number(top * part), 56, y(top * part) + 4, "end"),
      label(duration(span * part), x(span * part), 197, ["start", "middle", "end"][part * 2])]),
    curves.map((curve, i) => svg("polyline", { fill: "none", stroke: `var(--s${i})`, "stroke-width": 2,
      points: curve.map(([time, value]) => `${x(time)},${y(value)}`).join(" ") })).reverse(),
    lines.filter((line) => line.budget != null).flatMap((line) => [rule("limit", 62, y(line.budget), 510, y(line.budget)),
      label(`budget ${number(line.budget)}`, 290, y(line.budget) - 5, "middle", "mark")]),
    crashes.map((left) => rule("limit", left, 14, left, 180)),
    crashes.length && label("last activity before an abnormal end", Math.max(crashes[0], 300), 11, "end", "mark"));
  const legend = lines.map((line, i) => html("li", {}, html("span", { style: `color: var(--s${i})` }, "■ "),
    line.name, html("span", { class: "dim" }, ` peak ${number(peaks[i])}`)));
  return [chart, html("ul", { class: "legend" }, legend)];
}

// paths are [names from the outermost frame in, weight]. A click or Enter zooms in, and on the top bar out.
function drawFlame(container, paths) {
  const root = { name: "all held handles", weight: 0, children: new Map() };
  for (const [names, weight] of paths) {
    let node = root;
    node.weight += weight;
    for (const name of names) {
      if (!node.children.has(name)) node.children.set(name, { name, weight: 0, children: new Map(), parent: node });
      node = node.children.get(name);
      node.weight += weight;
    }
  }
  function show(top, takesFocus) {
    const bars = [];
    let rows = 0;
    (function add(node, left, row) {
      const width = (100 * node.weight) / top.weight, text = `${node.name}: ${number(node.weight)}`;
      if (!(width >= 0.4)) return;
      const bar = html("button", { title: text, style: `left:${left}%;width:${width}%;top:${row * 21}px` }, text);
      bar.onclick = () => show(node === top ? top.parent || top : node, true);
      bars.push(bar);
      rows = Math.max(rows, row + 1);
      for (const child of node.children.values()) {
        add(child, left, row + 1);
        left += (100 * child.weight) / top.weight;
      }
    })(top, 0, 0);
    container.replaceChildren(...(bars.length ? bars : ["Nothing is held."]));
    container.style.height = `${Math.max(rows, 1) * 21}px`;
    if (takesFocus) bars[0].focus();
  }
  show(root, false);
}
