// Draws the page whenever the state changes. The body is `aria-busy` until it shows the latest state.

import { setUpControls, showControls } from "./controls.js";
import { loadMetric } from "./data.js";
import { announce, byId } from "./dom.js";
import { setUpExplorer, showExplorer } from "./explorer.js";
import { showFindings } from "./findings.js";
import { showOverview } from "./overview.js";
import { rankingOf } from "./ranking.js";
import { state, VIEWS_OF_MODELS, watch } from "./state.js";
import { showTrends } from "./trends.js";

const page = document.querySelector("main");
const places = new Map(); // of each view that was left: how far it was scrolled, and what had the focus
let [isDrawing, isStale, shownView] = [false, false, ""];

const showMessages = (problems) => announce("message", [...state.messages, ...problems].join(" "));

async function drawView() {
  showMessages([]);
  if (state.view === "findings") return showFindings();
  if (!VIEWS_OF_MODELS.includes(state.view)) return;
  const models = await loadMetric(state.metric, state.against);
  if (state.view === "trends") return showTrends(models, showMessages);
  if (state.view === "tree") await models.loadDetails();
  if (isStale) return;
  const ranking = rankingOf(models, state.at);
  await (state.view === "overview" ? showOverview(ranking) : showExplorer(ranking, showMessages));
}

/** Show the chosen view at the place where it was left. */
function switchView() {
  const isOther = shownView !== state.view;
  if (isOther) places.set(shownView, { top: page.scrollTop, focused: document.activeElement });
  showControls();
  shownView = state.view;
  if (!isOther) return;
  const { top = 0, focused } = places.get(shownView) ?? {};
  page.scrollTop = top;
  if (page.contains(focused)) focused.focus({ preventScroll: true });
}

/** If the element with the keyboard's focus has gone out of sight, hand the focus to the view's list or chart. */
function rescueFocus(before) {
  const isShown = (element) => element.getClientRects().length > 0;
  const isLost = document.activeElement === document.body || !isShown(document.activeElement);
  if (before === document.body || isShown(before) || !isLost) return;
  [...byId(state.view).querySelectorAll('[tabindex="0"]')].find(isShown)?.focus({ preventScroll: true });
}

/** Changes that come while a view is drawn are drawn together afterwards. */
async function redraw() {
  const focused = document.activeElement;
  switchView();
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  document.body.setAttribute("aria-busy", true);
  try {
    while (isStale) {
      isStale = false;
      await drawView();
    }
    announce("failure", "");
    rescueFocus(focused);
  } catch (error) {
    announce("failure", `This view cannot be shown (${error.message}). The report needs a browser from 2023 or later.`);
    console.error(error);
  }
  isDrawing = false;
  document.body.setAttribute("aria-busy", false);
}

setUpControls();
setUpExplorer();
watch(redraw);
addEventListener("resize", redraw);
