// The view of the findings, which Python wrote for one target. Its links open the plot that proves each.

import { description, shared } from "./data.js";
import { announce, byId, fill } from "./dom.js";
import { shortened } from "./format.js";
import { callers, nodeLabel, nodeName, placeAmong } from "./names.js";
import { formula } from "./parts.js";
import { pointText } from "./points.js";
import { openPlot } from "./selection.js";
import { state } from "./state.js";

const prepared = new Set();

/** Set the formulas in a part of the page that Python wrote, and give its links their names and their aims. */
export function prepareLinks(part, tree) {
  if (prepared.has(part)) return;
  prepared.add(part);
  for (const text of part.querySelectorAll("[data-formula]")) fill(text, formula(text.textContent));
  const names = [...part.querySelectorAll("[data-node]")];
  const nodes = names.filter(({ dataset }) => !("whole" in dataset)).map(({ dataset }) => Number(dataset.node));
  for (const name of names) {
    const { metric, aim = "{}", whole } = name.dataset;
    const node = Number(name.dataset.node);
    const below = name.closest(".subject")?.querySelector(".second");
    if (whole !== undefined) name.replaceWith(nodeName(tree, node), callers(tree, node) || "");
    else if (!name.firstChild) fill(name, below ? nodeName(tree, node) : shortened(nodeLabel(tree, node, nodes)));
    below?.append(placeAmong(tree, node, nodes) || "");
    if (metric) name.onclick = () => openPlot(tree, node, { metric: Number(metric), ...JSON.parse(aim) });
  }
}

export async function showFindings() {
  prepareLinks(byId("findings"), (await shared).tree);
  const [own, chosen] = [pointText(description.target), pointText(state.at)];
  const remedy = "To judge that scale, write the report again with --at.";
  const warning = `These findings are for ${own}. They do not follow your target of ${chosen}. ${remedy}`;
  announce("findings-target", own !== chosen && warning);
}
