const PAGE_SIZE = 50, LINES_DRAWN = 6, HOLDING_KINDS = ["leak", "live", "hoard"];
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const frames = data.frames.map(([name, location, source, isForeign]) =>
  ({ source, isForeign, place: name ? `${location} in ${name}` : location }));
for (const finding of data.findings)
  for (const key of ["kind", "severity", "type", "title", "help", "trend", "pins", "holder", "why", "finished", "rule", "where"])
    finding[key] = data.phrases[finding[key]];
const siteOf = (holder) => frames[holder.stack[holder.site]];
const matters = (finding) => finding.severity === "error" || finding.severity === "warning";

function stackView(holder) {
  const site = siteOf(holder);
  return [site.source && html("pre", {}, site.source),
    html("details", {}, html("summary", { class: "dim" }, `Stack of ${data.phrases[holder.call]}`),
      html("ol", { class: "stack" }, holder.stack.map((index) =>
        html("li", { class: frames[index].isForeign ? "dim" : "" }, frames[index].place))))];
}

function historyView(steps) {
  const amount = (step) => (step.role === "lend" ? "lent" : (step.role === "release" ? "−" : "+") + number(step.count));
  return html("details", { open: "" }, html("summary", {}, "The history of one of these handles"),
    html("table", { class: "stack" }, steps.map((step) => html("tr", { class: step.unmatched ? "unmatched" : "" },
      [amount(step), data.phrases[step.call], step.stack.slice(0, 2).filter((index) => !frames[index].isForeign)
        .map((index) => frames[index].place).join(" ← "), step.unmatched ? `◀ ${number(step.unmatched)} unmatched` : ""]
        .map((text) => html("td", {}, text))))));
}

function findingView(finding, index) {
  const fact = (name, text) => text && html("p", {}, html("b", {}, `${name} `), text);
  return html("details", { class: `finding ${finding.severity}`, ...(index < 3 && { open: "" }) },
    html("summary", {}, html("span", { class: "badge" }, finding.kind), " ", html("b", {}, finding.title),
      finding.trend && ` (${finding.trend})`, " ", html("code", {}, siteOf(finding).place)),
    stackView(finding),
    (finding.related || []).map((related) => html("div", {},
      fact(data.phrases[related.phrase], `${data.phrases[related.call]} at ${siteOf(related).place}`), stackView(related))),
    finding.history?.length && historyView(finding.history),
    fact("Keeps alive:", finding.pins && `${finding.type} → ${finding.pins.replaceAll(", ", " → ")}`),
    fact("Why:", finding.why), fact("Holder:", finding.holder), fact("Finished:", finding.finished), fact("In:", finding.where), fact("Suppressed by:", finding.rule),
    fact("Help:", finding.help));
}

let chosen = [];

function showMore() {
  const list = byId("findings"), shown = list.childElementCount;
  list.append(...chosen.slice(shown, shown + PAGE_SIZE).map((finding, i) => findingView(finding, shown + i)));
  byId("more").hidden = list.childElementCount === chosen.length;
}

function update() {
  const allows = (id, value) => byId(id).value === "" || byId(id).value === String(value);
  const isShown = (process) => allows("process", process);
  chosen = data.findings.filter((finding) => allows("type", finding.type) && allows("kind", finding.kind) &&
    finding.in.some(isShown) && (byId("everything").checked || byId("kind").value || matters(finding)));
  byId("shown").textContent = `${number(chosen.length)} of ${number(data.findings.length)} findings`;
  byId("findings").replaceChildren();
  showMore();

  const types = data.totals.filter((total) => allows("type", total.type)).sort((a, b) => b.peak - a.peak);
  const sites = chosen.filter((finding) => finding.series?.length && finding.kind !== "limit");
  const draw = (id, lines) => byId(id).replaceChildren(...timeChart(lines.slice(0, LINES_DRAWN), data.processes, isShown));
  draw("by-type", types.map((total) => ({ ...total, name: total.type })));
  draw("by-site", sites.map((finding) => ({ series: finding.series, name: siteOf(finding).place })));
  drawFlame(byId("flame"), chosen.filter((finding) => HOLDING_KINDS.includes(finding.kind)).map((finding) =>
    [[...finding.stack.map((index) => frames[index]).filter((frame) => !frame.isForeign).map((frame) => frame.place).reverse(),
      `${finding.type} from ${data.phrases[finding.call]}`], finding.count]));
}

function offer(id, choices) {
  byId(id).append(...[["", "all"], ...choices].map(([value, text]) => html("option", { value }, text)));
}

fill(byId("verdict"), { class: data.verdict }, [data.verdict]);
const first = data.findings.find(matters);
if (first) byId("lead").append("Look first at ", html("code", {}, siteOf(first).place), `: ${first.title}.`);
byId("remarks").append(...[...data.problems, ...data.notes].map((text) => html("li", {}, text)));
offer("type", data.totals.map((total) => [total.type, total.type]));
offer("kind", [...new Set(data.findings.map((finding) => finding.kind))].map((kind) => [kind, kind]));
offer("process", data.processes.map((process, index) => [index, `${process.name} (${process.pid})`]));
byId("filters").onchange = update;
byId("more").onclick = showMore;
addEventListener("beforeprint", () => document.querySelectorAll(".finding").forEach((view) => (view.open = true)));
update();
