// Builds elements. A string always becomes text, so no name can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
function element(name, attributes, ...children) {
  const node = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  append(node, children);
  return node;
}

/**
 * @param {Element} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (typeof child === "string") parent.append(visible(child));
  else if (child) parent.append(child);
}

/**
 * Replaces an element's children. A control with the same id as the focused one takes the focus.
 * @param {Element} parent
 * @param {Child[]} children
 */
function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement?.id : "";
  parent.replaceChildren();
  append(parent, children);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} id
 * @param {string} label
 * @param {() => void} act
 * @param {Record<string, string>} attributes
 */
function button(id, label, act, attributes = {}) {
  const node = element("button", { id, type: "button", ...attributes }, label);
  node.addEventListener("click", act);
  return node;
}

/**
 * @param {Record<string, string>} attributes
 * @param {Child} options
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function select(attributes, options, chosen, choose) {
  const node = element("select", attributes, options);
  node.value = chosen;
  node.addEventListener("change", () => choose(node.value));
  return node;
}
