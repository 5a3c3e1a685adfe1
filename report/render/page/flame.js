// Amounts along their call paths, outermost first. A path of a finding ends in a link to it.
const NARROWEST_BAR = 0.01, BAR_HEIGHT = 21;
// So few that the largest of them is always wide enough to draw.
const NARROW_ONES_DRAWN = 50;

// Each path has a holder, whose stack it follows, a weight, a name for its last bar, and perhaps a finding.
function treeOf(paths, rootName) {
  const root = { name: rootName, weight: 0, paths: [], children: new Map() };
  for (const path of paths) {
    const { holder, weight, name, finding } = path;
    const own = holder.stack.filter((index, i) => !frames[index].isForeign || i === holder.site).reverse();
    let node = root;
    for (const key of [...own, finding || name]) {
      if (!node.children.has(key))
        node.children.set(key, { name: frames[key]?.place, weight: 0, paths: [], children: new Map(), parent: node });
      node = node.children.get(key);
    }
    for (Object.assign(node, { name, finding }); node; node = node.parent) {
      node.weight += weight;
      node.paths.push(path);
    }
  }
  return root;
}

function drawFlame(container, { paths, noun, unit, remark }) {
  const root = treeOf(paths, "all");
  function showNarrow(narrow) {
    narrow.sort((a, b) => b.weight - a.weight);
    show(treeOf(narrow.slice(0, NARROW_ONES_DRAWN), "narrow ones"), true, narrow.slice(NARROW_ONES_DRAWN));
  }
  // The waiting paths are narrow ones that are not in this tree.
  function show(top, takesFocus, waiting = []) {
    const bars = [], hidden = [...waiting];
    let rows = 0;
    const button = (attributes, text, onclick) => Object.assign(html("button", attributes, text), { onclick });
    (function add(node, left, level) {
      const width = node.weight / top.weight, amount = `: ${unit.text(node.weight)}`;
      if (width < NARROWEST_BAR) return node.paths.forEach((path) => hidden.push(path));
      const text = [html("span", { class: "name", style: `--amount-width:${amount.length + 1}ch` }, node.name),
                    html("span", { class: "amount" }, amount)];
      const attributes = { class: "bar", title: node.name + amount,
                           style: `left:${100 * left}%;width:${100 * width}%;top:${level * BAR_HEIGHT}px` };
      bars.push(node.finding ? html("a", { ...attributes, href: linkTo({ finding: node.finding.id }).hash }, text)
                             : button(attributes, text, () => show(node === top ? top.parent || top : node, true, waiting)));
      rows = Math.max(rows, level + 1);
      for (const child of [...node.children.values()].sort((a, b) => b.weight - a.weight)) {
        add(child, left, level + 1);
        left += child.weight / top.weight;
      }
    })(top, 0, 0);
    put(container, top !== root && html("p", {}, button({ class: "way-back" }, "Back to the top", () => show(root, true))),
      html("div", { class: "bars", style: `height:${rows * BAR_HEIGHT}px` }, bars),
      hidden.length && aside(`${counted(hidden.length, noun)} too narrow to draw. `,
        button({ class: "narrow-ones" }, "Zoom in on the narrow ones", () => showNarrow(hidden))),
      remark);
    if (takesFocus) bars[0].focus();
  }
  if (paths.length) show(root, false);
  else put(container, remark);
}
