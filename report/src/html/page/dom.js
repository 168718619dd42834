// Element constructors. A string always becomes a text node or an attribute value, never markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/** Sets `attributes` and `children` on `element`. A function-valued attribute is an event listener.
 * @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  return setChildren(element, children);
}

/** Replaces the children of `element` with the truthy members of `children`, and returns `element`.
 * @template {Element} E @param {E} element @param {Child[]} children */
export function setChildren(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
  return element;
}

/** Creates an HTML element.
 * @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function html(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children.flat());
}

/** Creates an SVG element.
 * @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return populateElement(element, attributes, children.flat());
}

/** @param {string} className @param {(Child | Child[])[]} children */
export const span = (className, ...children) => html("span", { class: className }, ...children);

/** @param {Child | Child[]} label @param {() => void} onClick @param {Attributes} attributes */
export const button = (label, onClick, attributes = {}) =>
  html("button", { type: "button", click: onClick, ...attributes }, label);

/** @param {string} id @param {string[]} values @param {string} selectedValue
 * @param {(value: string) => void} onChange @param {(value: string) => string} formatLabel */
export function createDropdown(id, values, selectedValue, onChange, formatLabel = String) {
  const options = values.map((value) =>
    html("option", { value, selected: value === selectedValue || undefined }, formatLabel(value)),
  );
  return html(
    "select",
    { id, "aria-label": id, change: ({ target }) => onChange(target.value) },
    options,
  );
}

/** Creates a message that replaces the contents of a view. @param {string} message */
export const createNotice = (message) => html("p", { class: "notice" }, message);

/** Creates a `kbd` element for each of `keys`. @param {string[]} keys */
export const renderKeys = (...keys) => keys.map((key) => html("kbd", {}, key));

/** @param {KeyboardEvent} event */
export const hasModifierKey = (event) =>
  event.ctrlKey || event.metaKey || event.altKey || event.shiftKey;

/** @param {string} id */
export const getElement = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Parses the JSON that is embedded in the page. @returns {any} */
export const readPageData = () => JSON.parse(getElement("data").textContent ?? "");

/** Returns the value in `min..=max` nearest to `value`, or `min` if the range is empty.
 * @param {number} value @param {number} min @param {number} max */
export const clamp = (value, min, max) => Math.max(min, Math.min(max, value));

const NUMBER_FORMAT = new Intl.NumberFormat("en");

/** Returns, for example, `1 block` or `12,000 blocks`. @param {number} count */
export function formatCount(count, noun = "", plural = `${noun}s`) {
  return NUMBER_FORMAT.format(count) + (noun && ` ${count === 1 ? noun : plural}`);
}

/** Renders `text` with its backquoted parts as inline code. @param {string} text */
export const renderMessage = (text) =>
  text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

function toggleColourScheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** Renders the title bar. `statusClass` colours the badge of the verdict.
 * @param {string} path @param {RunData["verdict"]} verdict @param {string} statusClass */
export function renderTitle(path, { label, message }, statusClass) {
  document.title = `${path}: ${label}`;
  getElement("name").title = path;
  setChildren(getElement("name"), [span("brand", "imp-opt"), path.split(/[/\\]/).at(-1)]);
  const details = message.startsWith(label)
    ? message.slice(label.length).replace(/^:? /, "")
    : message;
  const badge = span(`badge ${statusClass}`, label);
  setChildren(getElement("verdict"), [badge, " ", ...renderMessage(details)]);
  getElement("theme").addEventListener("click", toggleColourScheme);
}
