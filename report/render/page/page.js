// Turns the address into the page.
const PAGE_SIZE = 50, MOST_PRINTED = 500, DEATHS_NAMED = 2, PROCESSES_LISTED = 50, REMARKS_LISTED = 20;
const API_NAMES = { opencl: "OpenCL", level_zero: "Level Zero", unified_runtime: "SYCL (Unified Runtime)", cuda: "CUDA",
                    hip: "HIP", hsa: "HSA" };
const MENUS = ["type", "kind", "process"];
let rest = [];

function listFindings(most) {
  const list = byId("findings");
  list.append(...rest.slice(list.childElementCount, most).map((part) => findingView(part, false)));
  const unlisted = rest.length - list.childElementCount;
  put(byId("unlisted"), unlisted && `${counted(unlisted, "more finding")} not listed.`);
  byId("more").hidden = !unlisted;
}

function describeChoice(chosen, processes, parts, hidden) {
  const filters = present([chosen.type && `type ${chosen.type}`, chosen.kind && `kind ${chosen.kind}`,
    chosen.process && `process ${processName(processes[0])}`]);
  const isLost = chosen.finding && !parts.some((part) => part.finding.id === chosen.finding);
  put(byId("shown"), data.findings.length && `${number(parts.length)} of ${counted(data.findings.length, "finding")}`,
    filters.length && `${data.findings.length ? ", for" : "For"} ${filters.join(", ")}`,
    hidden && `; ${number(hidden)} hidden as notes or accepted`, isLost && "; the linked finding is not among them",
    (filters.length || chosen.finding) && [" ", html("a", { href: "#", class: "reset" }, "Show all")]);
}

function drawTypes(chosen, processes) {
  const lines = data.types.filter((type) => !chosen.type || type.name === chosen.type).map((type) => {
    const totals = processes.flatMap((process) => process.totals.filter((total) => phrase(total.type) === type.name));
    const peak = largest(totals, (total) => total.peak);
    return { name: type.name, type, peak, series: totals.flatMap((total) => total.series),
             cells: [number(peak), number(sum(totals, (total) => total.created))] };
  }).filter((line) => line.series.length).sort((a, b) => b.peak - a.peak);
  // A budget is for one process, so it says nothing about a sum.
  const limited = processes.length === 1 && lines.slice(0, COLOURS.length).find((line) => line.type.budget !== null);
  drawChart(byId("by-type"), { headings: ["type", processes.length > 1 ? "peak in one process" : "peak", "created"],
    lines, processes, budget: limited && { type: limited.name, most: limited.type.budget } });
}

function drawSites(parts, processes, isChosen) {
  const bySize = parts.filter((part) => !part.finding.calls && part.finding.series?.length !== 0)
    .sort((a, b) => b.count - a.count);
  const lines = bySize.filter((part) => part.finding.series).map(({ finding, count }) =>
    ({ name: linkTo({ finding: finding.id }, siteOf(finding).place), cells: [`${number(count)} ${finding.kind}`],
       series: finding.series.filter(([process]) => isChosen(process)) }));
  const lacking = data.isInjection ? 0 : bySize.length - lines.length;
  drawChart(byId("by-site"), { headings: ["site", "finding"], lines, processes,
    remarks: [lacking && aside(`The timelines of ${counted(lacking, "finding")} are left out, to keep this file small.`)] });
}

// A limit counts handles that other findings have too, as a hoard may, and misuse counts calls.
function drawPaths(parts) {
  const holding = parts.filter(({ finding }) => !finding.calls);
  const origin = ({ finding }) => `${finding.type} ${finding.stack}`;
  const isPeak = ({ finding }) => finding.kind === "limit" || finding.kind === "hoard";
  const held = new Set(holding.filter((part) => !isPeak(part)).map(origin));
  const others = holding.filter((part) => !isPeak(part) || (part.finding.kind === "hoard" && !held.has(origin(part))));
  const drawn = others.length ? others : holding;
  byId("paths").hidden = !parts.length;
  drawFlame(byId("flame"), drawn, drawn.length < parts.length &&
    aside(`Left out: ${counted(parts.length - drawn.length, "finding")} of calls, or of handles that others count too.`));
}

function listProcesses(processes) {
  const endOf = (process) => process.ending || (process.end === "running" ? "still running" : "exited");
  const listed = [...processes].sort((a, b) => !a.ending - !b.ending).slice(0, PROCESSES_LISTED);
  byId("processes").hidden = !processes.length;
  put(byId("processes").lastChild, table(["process", "calls", "since its first call", "end"], listed.map((process) =>
    row([linkTo({ process: String(process.index), finding: "" }, processName(process)), number(process.calls),
         duration(process.duration), endOf(process)]))),
  listed.length < processes.length &&
    aside(`${counted(processes.length - listed.length, "more process", "more processes")} left out; the menu has all.`));
}

function readChoices() {
  const chosen = choices();
  for (const id of MENUS) {
    byId(id).value = chosen[id] || "";
    // An address may come from another report.
    if (byId(id).selectedIndex < 0) byId(id).value = "";
    chosen[id] = byId(id).value;
  }
  byId("everything").checked = Boolean(chosen.everything);
  return chosen;
}

// A process has its own largest findings, within the order of severities and kinds.
const classOf = ({ finding }) => `${finding.severity} ${finding.calls || finding.kind}`;

function update() {
  const chosen = readChoices(), isChosen = (index) => !chosen.process || index === Number(chosen.process);
  const processes = data.processes.filter((process) => isChosen(process.index));
  const matching = data.findings
    .filter((finding) => (!chosen.type || finding.type === chosen.type) && (!chosen.kind || finding.kind === chosen.kind))
    .map((finding) => partOf(finding, isChosen)).filter((part) => part.shares.length);
  const parts = matching.filter(({ finding }) =>
    finding.shown || chosen.everything || chosen.kind || finding.id === chosen.finding);
  if (chosen.process) {
    const ranks = new Map([...new Set(parts.map(classOf))].map((name, rank) => [name, rank]));
    parts.sort((a, b) => ranks.get(classOf(a)) - ranks.get(classOf(b)) || (a.finding.calls ? 0 : b.count - a.count));
  }
  const lead = parts.find((part) => part.finding.id === chosen.finding) || parts[0];
  describeChoice(chosen, processes, parts, matching.length - parts.length);
  put(byId("lead"), lead && findingView(lead, true));
  rest = parts.filter((part) => part !== lead);
  byId("others").hidden = !rest.length;
  put(byId("findings"));
  listFindings(PAGE_SIZE);
  drawTypes(chosen, processes);
  drawSites(parts, processes, isChosen);
  byId("sampling").hidden = !charts.size;
  drawPaths(parts);
  listProcesses(processes);
}

function listed(title, texts) {
  return texts.length && [fact(title, " "), html("ul", {}, texts.slice(0, REMARKS_LISTED).map((text) => html("li", {}, text))),
    texts.length > REMARKS_LISTED && aside(`${number(texts.length - REMARKS_LISTED)} more left out.`)];
}

function describeRun() {
  const deaths = data.processes.filter((process) => process.ending);
  const apis = [...new Set(data.types.map((type) => API_NAMES[type.api] || type.api))];
  const start = data.processes.reduce((least, process) => Math.min(least, process.start), data.written + 999);
  const hosts = [...new Set(data.processes.map((process) => process.host))];
  Object.assign(byId("verdict"), { className: data.verdict, textContent: data.verdict });
  // The heading has named the first death by a signal.
  const unnamed = deaths.filter((process) => process !== deaths.find((other) => other.signal));
  put(byId("alerts"), present([data.problems[0], data.problems.length > 1 && "More problems are listed below.",
    unnamed.slice(0, DEATHS_NAMED).map((process) => `${processName(process)} ${process.ending}`),
    unnamed.length > DEATHS_NAMED && "More ended abnormally; see the processes below."]).map((text) => html("li", {}, text)));
  byId("checked").append(...present([fact("Command", data.command && html("code", { class: "command" }, data.command)),
    fact("Handles of", apis.join(", ") || "no API"),
    fact("When", `${new Date(start).toISOString().slice(0, 16).replace("T", " ")} UTC`,
      hosts.length && ` on ${hosts.length > 1 ? counted(hosts.length, "host") : hosts[0]}`, `, with refaudit ${data.version}`),
    data.isInjection && fact("Failures", "each call stack was made to fail in a run of its own. The charts show the normal run."),
    listed("Problems", data.problems.length > 1 ? data.problems : []), listed("Notes", data.notes),
    listed("Fixed since the baseline", data.fixed), listed("Unused suppressions", data.unusedRules),
    listed("Not tried", data.notTried.map((failure) => `${phrase(failure.call)} at ${siteOf(failure).place}`))]));
}

function offer(id, options) {
  byId(id).append(...[["", "all"], ...options].map(([value, text]) => html("option", { value }, text)));
}

data.processes.forEach((process, index) => (process.index = index));
describeRun();
offer("type", [...new Set([...data.types.map((type) => type.name), ...data.findings.map((finding) => finding.type)])]
  .map((type) => [type, type]));
offer("kind", [...new Set(data.findings.map((finding) => finding.kind))].map((kind) => [kind, kind]));
offer("process", data.processes.map((process) => [process.index, processName(process)]));
byId("filters").hidden = !data.processes.length;
byId("filters").onchange = () => {
  history.pushState(null, "", addressOf({ ...Object.fromEntries(MENUS.map((id) => [id, byId(id).value])),
                                          everything: byId("everything").checked && "1" }));
  update();
};
byId("more").onclick = () => listFindings(byId("findings").childElementCount + PAGE_SIZE);
addEventListener("hashchange", () => {
  update();
  scrollTo(0, 0);
});
addEventListener("pageshow", (event) => (event.persisted ? update : readChoices)());
addEventListener("beforeprint", () => {
  listFindings(MOST_PRINTED);
  document.querySelectorAll(".finding").forEach((view) => view.fill());
  document.querySelectorAll("details").forEach((view) => (view.open = true));
  charts.forEach((chart) => chart.resize(640, 190));
});
addEventListener("afterprint", update);
update();
