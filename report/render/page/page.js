// Turns the address into the page.
const PAGE_SIZE = 50, MOST_PRINTED = 500, DEATHS_NAMED = 2, PROCESSES_LISTED = 50, REMARKS_LISTED = 20;
const API_NAMES = { opencl: "OpenCL", level_zero: "Level Zero", unified_runtime: "SYCL (Unified Runtime)", cuda: "CUDA",
                    hip: "HIP", hsa: "HSA" };
const MENUS = ["type", "kind", "process"];
const hasBytes = data.processes.some((process) => process.totals.some((total) => total.peakBytes));
const usualUnit = data.findings.some((finding) => finding.shown && finding.moment && finding.shares.some((share) => share[2]))
  ? "bytes" : "handles";
// The peak stands in for findings that have no paths of their own to draw.
const isPeakUsual = data.findings.every((finding) => !finding.shown || finding.moment);
const addressOfAll = addressOf({ everything: data.findings.some((finding) => !finding.shown) && "1" });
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
    (filters.length || chosen.finding || hidden) && [" ", html("a", { href: addressOfAll, class: "reset" }, "Show all")]);
}

// Totals count every handle, also those that are in no finding, so some filters cannot apply to them.
function sayUnfiltered(section, chosen, menus, subject) {
  const ignored = menus.filter((menu) => chosen[menu]);
  section.querySelector(".unfiltered")?.remove();
  if (ignored.length)
    section.firstElementChild.after(html("p", { class: "dim unfiltered" }, `Not filtered by ${ignored.join(" or ")}: ${subject}.`));
}

function budgetsOf(types, unit) {
  const budgets = types.map((type) => (unit === UNITS.bytes ? { most: type.budgetBytes || null, subject: `for ${type.name}` }
                                                            : { most: type.budget, subject: type.name }));
  if (unit === UNITS.bytes) budgets.push({ most: data.budgetBytes || null, subject: "for all memory" });
  return budgets.filter((budget) => budget.most !== null);
}

function drawTypes(chosen, processes, unit) {
  const lines = chosenTypes(chosen).map((type) => {
    const totals = totalsOf(type, processes), peak = largest(totals, (total) => total[unit.peak]);
    return { name: type.name, type, peak, series: totals.flatMap((total) => total[unit.series]),
             cells: [unit.text(peak), number(sum(totals, (total) => total.created))] };
  }).filter((line) => line.series.length).sort((a, b) => b.peak - a.peak);
  // A budget is for one process, so it says nothing about a sum.
  const budgets = processes.length === 1 ? budgetsOf(lines.slice(0, COLOURS.length).map((line) => line.type), unit) : [];
  drawChart(byId("by-type"), { heading: `Live ${unit.name} by type`, lines, processes, unit, budgets,
    headings: ["type", processes.length > 1 ? "peak in one process" : "peak", "created"] });
}

function drawSites(parts, processes, isChosen, unit) {
  const lineOf = (finding, holder, amount) =>
    ({ name: linkTo({ finding: finding.id }, siteOf(holder).place), cells: [`${unit.text(amount)} ${finding.kind}`], amount,
       series: (holder[unit.series] || []).filter(([process]) => isChosen(process)) });
  const own = parts.filter((part) => !part.finding.calls && !part.finding.moment && part[unit.amount] &&
                                     part.finding[unit.series]?.length !== 0);
  const charted = own.filter((part) => part.finding.series);
  const lines = charted.map((part) => lineOf(part.finding, part.finding, part[unit.amount]));
  // The holders of an exhaustion or a limit are drawn too, unless a finding has their line already.
  const seen = new Set(charted.map(({ finding }) => `${finding.type} ${finding.stack[finding.site]}`));
  for (const { finding } of parts) {
    for (const holding of finding.moment && isChosen(finding.moment.process) ? finding.moment.largest : []) {
      const key = `${phrase(holding.type)} ${holding.stack[holding.site]}`;
      if (!seen.has(key) && holding[unit.amount])
        lines.push({ ...lineOf(finding, holding, holding[unit.amount]), stopsEarly: holding.growing });
      seen.add(key);
    }
  }
  const lacking = data.isInjection ? 0 : own.length - charted.length;
  drawChart(byId("by-site"), { heading: `Live ${unit.name} by site`, headings: ["site", "finding"], processes, unit,
    lines: lines.sort((a, b) => b.amount - a.amount),
    remarks: [lines.slice(0, COLOURS.length).some((line) => line.stopsEarly) &&
                aside("A holder that was growing is drawn only as far as its finding."),
              lacking && aside(`The timelines of ${counted(lacking, "finding")} are left out, to keep this file small.`)] });
}

function pathsAtPeak(chosen, unit) {
  const { peak } = data, unnamed = peak[unit.amount] - sum(peak.stacks, (holding) => holding[unit.amount]);
  const paths = peak.stacks.filter((holding) => isOfType(holding, chosen))
    .map((holding) => ({ holder: holding, weight: holding[unit.amount], name: phrase(holding.type) }));
  return { paths, noun: "stack", unit, remark: aside(`These held memory at its peak, ${whenOf(peak)}.`,
    unnamed && ` Smaller stacks, which held another ${unit.text(unnamed)}, are left out.`) };
}

// A limit counts handles that other findings have too, as a hoard may, and misuse counts calls.
function pathsOfFindings(parts, unit) {
  const holding = parts.filter(({ finding }) => !finding.calls);
  const origin = ({ finding }) => `${finding.type} ${finding.stack}`;
  const isPeak = ({ finding }) => finding.kind === "limit" || finding.kind === "hoard";
  const held = new Set(holding.filter((part) => !isPeak(part)).map(origin));
  const others = holding.filter((part) => !isPeak(part) || (part.finding.kind === "hoard" && !held.has(origin(part))));
  const drawn = others.length ? others : holding;
  const paths = drawn.filter((part) => part[unit.amount]).map(({ finding, [unit.amount]: weight }) =>
    ({ holder: finding, finding, weight, name: `${finding.kind} of ${finding.type}` }));
  const sizeless = paths.length < drawn.length ? ", or without a size" : "";
  return { paths, noun: "finding", unit, remark: paths.length < parts.length &&
    aside(`Left out: ${counted(parts.length - paths.length, "finding")} of calls, or of handles that others count too${sizeless}.`) };
}

function drawPaths(chosen, parts, isChosen, unit) {
  const hasPeak = Boolean(data.peak) && isChosen(data.peak.process), box = byId("at-peak");
  const showsPeak = hasPeak && (chosen.paths ? chosen.paths === "peak" : isPeakUsual);
  box.checked = showsPeak;
  byId("which-paths").hidden = !hasPeak;
  byId("paths").hidden = !parts.length && !hasPeak;
  drawFlame(byId("flame"), showsPeak ? pathsAtPeak(chosen, unit) : pathsOfFindings(parts, unit));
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
  chosen.unit = !hasBytes ? "handles" : Object.hasOwn(UNITS, chosen.unit) ? chosen.unit : usualUnit;
  byId(`in-${chosen.unit}`).checked = true;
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
  const unit = UNITS[chosen.unit];
  drawTypes(chosen, processes, unit);
  drawSites(parts, processes, isChosen, unit);
  byId("sampling").hidden = !charts.size;
  describePeaks(chosen, processes, isChosen);
  drawPaths(chosen, parts, isChosen, unit);
  listProcesses(processes);
  sayUnfiltered(byId("by-type"), chosen, ["kind"], "this counts all handles, in a finding or not");
  sayUnfiltered(byId("peak"), chosen, ["kind"], "this counts all memory, in a finding or not");
  sayUnfiltered(byId("processes"), chosen, ["type", "kind"], "a process is listed with all its calls, whatever was found in it");
}

// The link that was followed is gone once the page is drawn again, so the focus needs a new place.
function arrive() {
  const lead = choices().finding && byId("lead").firstElementChild;
  scrollTo(0, 0);
  if (lead) {
    lead.open = true;
    lead.firstElementChild.focus();
  } else if (document.activeElement === document.body) {
    byId("shown").focus();
  }
}

function listed(title, texts) {
  return texts.length && [fact(title, " "), html("ul", {}, texts.slice(0, REMARKS_LISTED).map((text) => html("li", {}, text))),
    texts.length > REMARKS_LISTED && aside(`${number(texts.length - REMARKS_LISTED)} more left out.`)];
}

// The verdict alone says neither whether the gate was passed nor whether the command did its work.
function badgeOfRun() {
  const { verdict } = data;
  if (verdict === "incomplete" || verdict === "nothing-seen") return { className: verdict, textContent: verdict };
  if (data.gateFailed) return { className: "error", textContent: verdict === "clean" ? "failed" : verdict };
  if (data.commandStatus) return { className: "warning", textContent: "command failed" };
  if (data.findings.some((finding) => finding.shown)) return { className: "warning", textContent: verdict };
  return { className: "clean", textContent: verdict === "clean" ? verdict : "passed" };
}

function explainCounts() {
  const inHeading = data.findings.filter((finding) => ["error", "warning"].includes(finding.severity));
  const lines = new Set(inHeading.map((finding) => finding.line)).size;
  if (data.isInjection && inHeading.length > 1)
    put(byId("counting"), "The heading counts error paths. The list has a finding for each stack whose handles they affect.");
  else if (lines < inHeading.length)
    put(byId("counting"), `The heading counts ${counted(lines, "site")}. The list has ${counted(inHeading.length, "finding")} ` +
      "for them, one for each call stack that reaches a site.");
}

function suggestNextSteps() {
  const command = data.isLaunched ? data.command : "COMMAND";
  const peakOf = (type) => largest(totalsOf(type, data.processes), (total) => total.peak);
  const [busiest] = [...data.types].sort((a, b) => peakOf(b) - peakOf(a));
  const step = (text, line) => [html("p", {}, text), html("pre", {}, line)];
  byId("next").hidden = false;
  byId("next").append(...present([
    !data.isInjection && step("Only the code that ran was checked. To check the error paths too, make each call fail in turn:",
      `refaudit inject -- ${command}`),
    busiest && step("To fail a later run that holds more at once than this one did, give it a budget:",
      `refaudit run --max-live ${busiest.name}=${peakOf(busiest)} -- ${command}`)]));
}

function describeRun() {
  const deaths = data.processes.filter((process) => process.ending);
  const apis = [...new Set(data.types.map((type) => API_NAMES[type.api] || type.api))];
  const start = data.processes.reduce((least, process) => Math.min(least, process.start), data.written + 999);
  const hosts = [...new Set(data.processes.map((process) => process.host))];
  Object.assign(byId("verdict"), badgeOfRun());
  explainCounts();
  if (data.verdict === "clean" && !data.gateFailed && !data.commandStatus) suggestNextSteps();
  // The heading has named the first death by a signal.
  const unnamed = deaths.filter((process) => process !== deaths.find((other) => other.signal));
  put(byId("alerts"), present([
    data.commandStatus && `The command ended with status ${data.commandStatus}, so some of its work may not have been checked.`,
    data.problems[0], data.problems.length > 1 && "More problems are listed below.",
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
function choose(changes) {
  history.pushState(null, "", addressOf({ ...choices(), ...changes }));
  update();
}
byId("filters").onchange = () => choose({ ...Object.fromEntries(MENUS.map((id) => [id, byId(id).value])),
                                          everything: byId("everything").checked && "1", finding: "" });
byId("units").hidden = !hasBytes;
byId("units").onchange = (event) => choose({ unit: event.target.value });
byId("at-peak").onchange = (event) => choose({ paths: event.target.checked ? "peak" : "findings" });
byId("more").onclick = () => listFindings(byId("findings").childElementCount + PAGE_SIZE);
addEventListener("hashchange", () => {
  update();
  arrive();
});
// A link to the present address causes no hashchange.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.href !== location.href || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  arrive();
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
