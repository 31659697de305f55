// The view of the findings, which Python wrote for one target. Its links open the plot that proves each.

import { description, shared } from "./data.js";
import { announce, byId, fill } from "./dom.js";
import { shortened } from "./format.js";
import { callers, nodeLabel, nodeName } from "./names.js";
import { formula } from "./parts.js";
import { pointText } from "./points.js";
import { openPlot } from "./selection.js";
import { state } from "./state.js";

const LABEL_ROOM = 36;
const prepared = new Set();

/** Set the formulas in a part of the page that Python wrote, and give its links their names and their aims. */
export function prepareLinks(part, tree) {
  if (prepared.has(part)) return;
  prepared.add(part);
  for (const text of part.querySelectorAll("[data-formula]")) fill(text, formula(text.textContent));
  const buttons = [...part.querySelectorAll("[data-node]")];
  const nodes = buttons.map(({ dataset }) => Number(dataset.node));
  for (const button of buttons) {
    const [node, metric] = [Number(button.dataset.node), Number(button.dataset.metric)];
    const aim = { metric, at: description.target, axis: description.axis, ...JSON.parse(button.dataset.aim ?? "{}") };
    const below = button.closest(".subject")?.querySelector(".second");
    fill(button, below ? nodeName(tree, node) : shortened(nodeLabel(tree, node, nodes, LABEL_ROOM)));
    below?.append(callers(tree, node, 3) || "");
    button.addEventListener("click", () => openPlot(tree, node, aim));
  }
}

export async function showFindings() {
  prepareLinks(byId("findings"), (await shared).tree);
  const [own, chosen] = [pointText(description.target), pointText(state.at)];
  const remedy = "To judge that scale, write the report again with --at.";
  const warning = `These findings are for ${own}. They do not follow your target of ${chosen}. ${remedy}`;
  announce("findings-target", own !== chosen && warning);
}
