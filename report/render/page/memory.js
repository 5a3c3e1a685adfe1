// Who held the memory at one moment: at a peak, or when a call was refused.
const LINES_OF_A_TYPE = 3;

const holdingText = (holding) =>
  `${holding.bytes ? `${bytes(holding.bytes)} in ` : ""}${number(holding.count)} ${phrase(holding.type)}`;
const trendOf = (holding) => (holding.growing ? "growing" : "steady");

function whenOf(moment) {
  const whose = data.processes.length > 1 ? ` of ${processName(data.processes[moment.process])}` : "";
  return `${duration(moment.ms)} after the first GPU call${whose}`;
}

function holdingsView(holdings) {
  return table(["line", "bytes", "handles", "trend"], holdings.map((holding) => row(
    [html("details", {}, html("summary", {}, placeView(holding)), sourceView(holding), framesView(holding)),
     holding.bytes && bytes(holding.bytes), `${number(holding.count)} ${phrase(holding.type)}`, trendOf(holding)])),
  { class: "legend holdings" });
}

// The line to fix comes first among a finding's holders.
function momentView(finding) {
  const { moment } = finding, [lead] = moment.largest;
  return [lead && fact("This line held", `${holdingText(lead)} from ${phrase(lead.call)}, ${trendOf(lead)}`),
    finding.kind === "exhaustion" && fact("Refused", `${phrase(finding.call)} at `, placeView(finding)),
    moment.inPools && fact("Pools", `had taken ${bytes(moment.inPools)} from the driver, so much of that was free but did not fit`),
    lead && [fact("Held then", `${bytes(moment.bytes)} and ${counted(moment.count, "handle")}, ${whenOf(moment)}`),
             holdingsView(moment.largest)]];
}

function typePeakRow(type, processes, isChosen) {
  const peak = largest(totalsOf(type, processes), (total) => total.peakBytes);
  const holdings = type.atPeak && isChosen(type.atPeak.process) ? type.atPeak.largest : [];
  const line = (holding) => html("div", {}, `${bytes(holding.bytes)} at `, placeView(holding));
  const rest = holdings.slice(LINES_OF_A_TYPE);
  return { peak, cells: [type.name, [bytes(peak), type.budgetBytes && ` (budget ${bytes(type.budgetBytes)})`],
    [holdings.slice(0, LINES_OF_A_TYPE).map(line),
     rest.length && html("details", {}, html("summary", { class: "dim" }, `${number(rest.length)} more`), rest.map(line))]] };
}

function describePeaks(chosen, processes, isChosen) {
  const section = byId("peak"), peak = data.peak && isChosen(data.peak.process) && data.peak;
  const types = chosenTypes(chosen).map((type) => typePeakRow(type, processes, isChosen))
    .filter((type) => type.peak).sort((a, b) => b.peak - a.peak);
  const holdings = peak ? peak.largest.filter((holding) => isOfType(holding, chosen)) : [];
  section.hidden = !types.length;
  put(section, section.firstElementChild,
    fact("All memory", `${bytes(peak ? peak.bytes : largest(processes, (process) => process.peakBytes))} at once`,
      peak && `, ${whenOf(peak)}`, data.budgetBytes && `; the budget is ${bytes(data.budgetBytes)}`),
    holdings.length && holdingsView(holdings),
    table(["type", processes.length > 1 ? "its peak in one process" : "its own peak", "held then"],
      types.map((type) => row(type.cells)), { class: "type-peaks" }),
    data.peak && !peak && aside("The lines are named only for the process that held most."),
    data.opaquePools.map((pool) => aside(`The blocks in ${pool.owner}'s pool of ${bytes(pool.bytes)} are not seen.`)));
}
