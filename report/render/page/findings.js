// One finding, as far as it concerns the chosen processes.
const PROCESSES_NAMED = 3, FAILURES_NAMED = 20, CALLERS_NAMED = 2;
const CONFIDENCE = {
  certain: "certain, as these handles were acquired only here",
  likely: "likely, as the evidence singles it out",
  unsure: "unsure, so see the other suspects too",
};

const idCounts = new Map();
for (const finding of data.findings) {
  for (const key of ["kind", "severity", "type", "before", "after", "help", "trend", "standing", "pins", "why",
                     "confidence", "holder", "finished", "rule", "wrapper"])
    finding[key] = phrase(finding[key]);
  // Findings in one function share a fingerprint.
  const rank = (idCounts.get(finding.id) || 0) + 1;
  idCounts.set(finding.id, rank);
  finding.id += rank > 1 ? `-${rank}` : "";
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return [...groups.values()];
}

// Findings at one line would read the same, so each gets the callers at which its stack parts from the others.
function findCallers(findings, depth, callers) {
  const callerOf = (finding) => finding.stack[finding.site + depth];
  const groups = grouped(findings, callerOf);
  for (const group of groups) {
    const caller = frames[callerOf(group[0])], own = caller && groups.length > 1 ? [...callers, caller.place] : callers;
    if (caller && group.length > 1) findCallers(group, depth + 1, own);
    else group.forEach((finding) => (finding.callers = own.slice(-CALLERS_NAMED)));
  }
}

for (const atLine of grouped(data.findings, (finding) => finding.line).filter((group) => group.length > 1)) {
  findCallers(atLine, 1, []);
  atLine.forEach((finding, i) => (finding.route = `stack ${number(i + 1)} of ${number(atLine.length)} to this line` +
    (finding.callers.length ? `, through ${finding.callers.join(" ← ")}` : "")));
}

// A budget is for each process, so the worst one counts.
function partOf(finding, isChosen) {
  const shares = finding.shares.filter(([process]) => isChosen(process));
  const combine = finding.kind === "limit" ? largest : sum;
  return { finding, shares, count: combine(shares, (share) => share[1]), bytes: combine(shares, (share) => share[2]) };
}

function headline({ finding, count, bytes: size }) {
  const amount = finding.calls ? (count > 1 ? ` (${counted(count, "call")})` : "")
               : finding.moment ? bytes(size) : `${number(count)} ${finding.type}${size ? ` (${bytes(size)})` : ""}`;
  return finding.before + amount + finding.after;
}

const sourceView = (holder) => siteOf(holder).source && html("pre", {}, siteOf(holder).source);
const placeView = (holder) => html("code", {}, siteOf(holder).place);

const framesView = (holder) => html("ol", { class: "stack" }, holder.stack.map((index) =>
  html("li", { class: frames[index].isForeign ? "dim" : "" }, frames[index].place)));
const stackView = (holder) =>
  html("details", {}, html("summary", { class: "dim" }, `Stack of ${phrase(holder.call)}`), framesView(holder));

function historyView({ history, stepsLeftOut }, title) {
  const amount = (step) => (step.role === "lend" ? "lent" : (step.role === "release" ? "−" : "+") + number(step.count));
  const places = (step) => step.stack.map((index) => frames[index]).filter((frame, i) => !i || !frame.isForeign);
  return [history.length > 1 && html("details", { open: "" }, html("summary", {}, title),
    table(null, history.map((step) => row(
      [amount(step), step.unmatched && `${number(step.unmatched)} unmatched`, phrase(step.call),
       places(step).map((frame) => frame.place).join(" ← ")], { class: step.unmatched ? "unmatched" : "" })),
    { class: "stack" })),
  stepsLeftOut > 1 && aside(`${counted(stepsLeftOut, "line")} of a handle's history are left out; --verbose has them.`)];
}

function failuresView({ injected, calls }) {
  const others = injected.length - FAILURES_NAMED;
  return [injected.slice(0, FAILURES_NAMED).map((failure) => html("div", { class: "failure" },
    fact(`If ${phrase(failure.call)} fails`, placeView(failure), ` with ${phrase(failure.error)}`,
      !calls && `, it leaks ${number(failure.count)}`),
    html("p", {}, html("b", {}, "To repeat it:")), html("pre", {}, phrase(failure.command)), stackView(failure))),
  others > 0 && aside(`${counted(others, "more failure")} with this result left out; the JSON report has them.`)];
}

function processesView({ shares }) {
  const named = [...shares].sort((a, b) => b[1] - a[1]).slice(0, PROCESSES_NAMED);
  return [named.map(([index, count], i) => [i && "; ", html("span", { class: "share" }, `${number(count)} in `,
    linkTo({ process: String(index) }, processName(data.processes[index])))]),
  shares.length > named.length && `; and ${counted(shares.length - named.length, "more process", "more processes")}`];
}

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const pathsView = ({ paths = [] }, ofAll) =>
  paths.map(({ label, text }) => fact(ofAll(capitalised(phrase(label))), html("code", {}, phrase(text))));

function findingView(part, isOpen) {
  const { finding } = part;
  const ofAll = (name) => (part.shares.length < finding.shares.length ? `${name}, over all processes` : name);
  const worst = finding.injected.find((failure) => failure.count === part.count);
  const lead = finding.kind === "leak" && worst ? worst : finding.moment?.largest[0] || finding;
  const view = html("details", { class: `finding ${finding.severity}`, "data-id": finding.id },
    html("summary", {}, html("span", { class: "badge" }, finding.kind), " ", html("b", {}, headline(part)), " ",
      [finding.standing, finding.trend].map((tag) => tag && [html("span", { class: "tag" }, ofAll(tag)), " "]),
      placeView(lead), html("span", { class: "dim route" },
        lead === worst && ` made at ${siteOf(finding).place}`, finding.route && ` (${finding.route})`)));
  // Most are never opened.
  view.fill = () => void (view.childElementCount > 1 || view.append(...present([
    sourceView(lead), html("p", { class: "help" }, html("b", {}, "Repair: "), finding.help),
    pathsView(finding, ofAll),
    finding.moment ? momentView(finding) : lead !== finding && [fact("Made at", placeView(finding)), sourceView(finding)],
    fact("The wrapper was made at", finding.wrapper),
    fact(ofAll("Why this line"), finding.why),
    ["leak", "live"].includes(finding.kind) && fact(ofAll("How surely"), CONFIDENCE[finding.confidence]),
    fact(ofAll("Holder"), finding.holder), fact(ofAll("Keeps alive"), finding.pins),
    fact(ofAll("Finished"), finding.finished), fact(ofAll("Named"), finding.names?.join(", ")),
    fact("Suppressed by", finding.rule),
    data.processes.length > 1 && fact("Where", processesView(part)), stackView(finding),
    finding.related.map((related) => html("div", {},
      fact(phrase(related.phrase), `${phrase(related.call)} at `, placeView(related)), sourceView(related),
      stackView(related))),
    historyView(finding, ofAll("The history of one of these handles")), failuresView(finding),
    html("p", { class: "permalink" }, linkTo({ finding: finding.id }, "Link to this finding"))])));
  view.firstChild.onclick = view.ontoggle = view.fill;
  view.open = isOpen;
  if (isOpen) view.fill();
  return view;
}
