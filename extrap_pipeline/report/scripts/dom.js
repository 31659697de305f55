// Building elements. Strings always become text nodes, never markup.

export const byId = (id) => document.getElementById(id);
export const all = (selector) => document.querySelectorAll(selector);

const SVG_TAGS = ["svg", "polyline", "circle"];
const SVG = "http://www.w3.org/2000/svg";

const kept = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** An element such as `el("td.number", { title: "…" }, "text", other)`. Attributes named `on…` are listeners. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.includes(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...kept(children));
  return element;
}

/**
 * Replace an element's content. Children that are false, null or empty are left out. If the keyboard's focus was
 * inside, it goes to the new element with the same `data-key`, or else to the one with a `tabindex` of 0.
 */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...kept(children));
  if (!focused || focused.isConnected) return;
  const twin = [...element.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === focused.dataset.key);
  (twin ?? element.querySelector('[tabindex="0"]'))?.focus({ preventScroll: true });
}

/** Show a text in an element that is hidden while it has none. */
export function announce(id, text) {
  fill(byId(id), text);
  byId(id).hidden = !text;
}

/** Mark the button of a switch, such as `data-layout="flat"`, that stands for a value. */
export function pressSwitch(key, value) {
  for (const button of all(`[data-${key}]`)) button.setAttribute("aria-pressed", button.dataset[key] === value);
}

/** Run the action that a key press stands for, if there is one. A letter counts in both cases, but not with Ctrl. */
export function obey(event, actions) {
  const isCharacter = event.key.length === 1;
  const action = actions[isCharacter ? event.key.toLowerCase() : event.key];
  if (!action || event.altKey || (isCharacter && event.key !== " " && (event.ctrlKey || event.metaKey))) return;
  event.preventDefault();
  action();
}
