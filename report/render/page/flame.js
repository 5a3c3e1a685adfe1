// The findings' counts along their call paths, outermost first. Each path ends in a link to its finding.
const NARROWEST_BAR = 0.01, BAR_HEIGHT = 21;

function treeOf(parts) {
  const root = { name: "all", weight: 0, findings: 0, children: new Map() };
  for (const { finding, count } of parts) {
    const own = finding.stack.filter((index, i) => !frames[index].isForeign || i === finding.site).reverse();
    let node = root;
    for (const key of [...own, finding]) {
      node.weight += count;
      node.findings++;
      if (!node.children.has(key))
        node.children.set(key, { name: frames[key]?.place, weight: 0, findings: 0, children: new Map(), parent: node });
      node = node.children.get(key);
    }
    Object.assign(node, { name: `${finding.kind} of ${finding.type}`, weight: count, findings: 1, finding });
  }
  return root;
}

function drawFlame(container, parts, remark) {
  const root = treeOf(parts);
  function show(top, takesFocus) {
    const bars = [];
    let rows = 0, hidden = 0;
    const zoomer = (node, attributes, text) =>
      Object.assign(html("button", attributes, text), { onclick: () => show(node, true) });
    (function add(node, left, level) {
      const width = node.weight / top.weight, text = `${node.name}: ${number(node.weight)}`;
      if (width < NARROWEST_BAR) return void (hidden += node.findings);
      const attributes = { class: "bar", title: text,
                           style: `left:${100 * left}%;width:${100 * width}%;top:${level * BAR_HEIGHT}px` };
      bars.push(node.finding ? html("a", { ...attributes, href: linkTo({ finding: node.finding.id }).hash }, text)
                             : zoomer(node === top ? top.parent || top : node, attributes, text));
      rows = Math.max(rows, level + 1);
      for (const child of [...node.children.values()].sort((a, b) => b.weight - a.weight)) {
        add(child, left, level + 1);
        left += child.weight / top.weight;
      }
    })(top, 0, 0);
    put(container, top !== root && html("p", {}, zoomer(root, { class: "way-back" }, "Back to the top")),
      html("div", { class: "bars", style: `height:${rows * BAR_HEIGHT}px` }, bars),
      hidden && aside(`${counted(hidden, "finding")} too narrow to draw; choose a bar above, or a filter, to see more.`),
      remark);
    if (takesFocus) bars[0].focus();
  }
  if (parts.length) show(root, false);
  else put(container, remark);
}
