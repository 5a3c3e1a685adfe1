// Amounts along their call paths, outermost first. A path of a finding ends in a link to it.
const NARROWEST_BAR = 0.01, BAR_HEIGHT = 21;

// Each path has a holder, whose stack it follows, a weight, a name for its last bar, and perhaps a finding.
function treeOf(paths) {
  const root = { name: "all", weight: 0, paths: 0, children: new Map() };
  for (const { holder, weight, name, finding } of paths) {
    const own = holder.stack.filter((index, i) => !frames[index].isForeign || i === holder.site).reverse();
    let node = root;
    for (const key of [...own, finding || name]) {
      if (!node.children.has(key))
        node.children.set(key, { name: frames[key]?.place, weight: 0, paths: 0, children: new Map(), parent: node });
      node = node.children.get(key);
    }
    for (Object.assign(node, { name, finding }); node; node = node.parent) {
      node.weight += weight;
      node.paths++;
    }
  }
  return root;
}

function drawFlame(container, { paths, noun, unit, remark }) {
  const root = treeOf(paths);
  function show(top, takesFocus) {
    const bars = [];
    let rows = 0, hidden = 0;
    const zoomer = (node, attributes, text) =>
      Object.assign(html("button", attributes, text), { onclick: () => show(node, true) });
    (function add(node, left, level) {
      const width = node.weight / top.weight, text = `${node.name}: ${unit.text(node.weight)}`;
      if (width < NARROWEST_BAR) return void (hidden += node.paths);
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
      hidden && aside(`${counted(hidden, noun)} too narrow to draw; choose a bar above, or a filter, to see more.`),
      remark);
    if (takesFocus) bars[0].focus();
  }
  if (paths.length) show(root, false);
  else put(container, remark);
}
