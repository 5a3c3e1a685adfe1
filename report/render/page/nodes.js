"use strict";
// The data, and the means to show it. Everything is built as nodes, never as markup, so a program's
// names cannot become part of the page.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const phrase = (index) => data.phrases[index];
const frames = data.frames.map(([name, location, source, isForeign]) =>
  ({ source, isForeign, place: name ? `${location} in ${name}` : location }));
const siteOf = (holder) => frames[holder.stack[holder.site]];

const present = (children) => children.flat(Infinity).filter((child) => child);
function html(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of present(children)) node.append(child);
  return node;
}
const put = (node, ...children) => node.replaceChildren(...present(children));
const aside = (...text) => html("p", { class: "dim left-out" }, text);
const fact = (name, ...text) => present(text).length && html("p", {}, html("b", {}, `${name}: `), text);

// A wide table scrolls, so that no word in it is broken.
function table(headings, rows, attributes = {}) {
  const head = headings && html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text))));
  return html("div", { class: "scrolls" }, html("table", attributes, head, html("tbody", {}, rows)));
}
const row = (cells, attributes = {}) => html("tr", attributes, cells.map((cell) => html("td", {}, cell)));

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const number = (value) => numbers.format(value);
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const duration = (ms) => (ms < 1000 ? `${number(ms)} ms` : `${number(ms / 1000)} s`);
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const largest = (items, valueOf) => items.reduce((most, item) => Math.max(most, valueOf(item)), 0);

// As the other formats word it, with C's rounding of a tie to even.
function bytes(size) {
  const units = ["KiB", "MiB", "GiB", "TiB"];
  if (size < 1024) return counted(size, "byte");
  let unit = 0;
  for (size /= 1024; size >= 1024 && unit < units.length - 1; unit++) size /= 1024;
  return `${(size % 1 === 0.25 ? size - 0.01 : size).toFixed(1)} ${units[unit]}`;
}

// What the charts and the flame graph can measure, with the fields that hold it.
const UNITS = {
  handles: { name: "handles", amount: "count", series: "series", peak: "peak", text: number },
  bytes: { name: "bytes", amount: "bytes", series: "byteSeries", peak: "peakBytes", text: bytes },
};

const chosenTypes = (chosen) => data.types.filter((type) => !chosen.type || type.name === chosen.type);
const isOfType = (holding, chosen) => !chosen.type || phrase(holding.type) === chosen.type;
const totalsOf = (type, processes) =>
  processes.flatMap((process) => process.totals.filter((total) => phrase(total.type) === type.name));

const processName = (process) =>
  `${process.name} (pid ${process.pid}${process.rank === null ? "" : `, rank ${process.rank}`})`;

// The address holds every choice, so that a reload, Back and a link all show the same.
const choices = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (wanted) => `#${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;
const linkTo = (changes, ...text) => html("a", { href: addressOf({ ...choices(), ...changes }) }, text);
