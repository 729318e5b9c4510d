// Screens describe what they show with h, and patch makes the document match. Elements
// are kept where possible, so focus and half-typed text outlive a redraw. A string is
// only ever a text node.

/**
 * @typedef {{tag: string, props: Record<string, any>, children: Child[]}} View
 * @typedef {View | string | number | false | null | undefined} Child
 */

/**
 * @param {string} selector a tag with its classes, such as "button.primary"
 * @param {Record<string, any>} props attributes, `on…` handlers, a `style` object, a `key`
 *   among siblings, and `drawn`, which is called with the element after each patch
 * @param {...(Child | Child[])} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || undefined }, children: children.flat() };
}

/** @type {WeakMap<Node, {key: string, props: Record<string, any>}>} */
const shown = new WeakMap();

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const spare = new Map([...parent.childNodes].map((node) => [shown.get(node)?.key, node]));
  const pairs = children.flatMap((child, index) => {
    if (!child && child !== 0) return [];
    const key = typeof child === "object" ? `${child.tag} ${child.props.key ?? `#${index}`}` : `#${index}`;
    const node = spare.get(key) ?? create(parent, child);
    spare.delete(key);
    return [{ child, key, node }];
  });
  for (const node of spare.values()) node.remove();
  const focused = document.activeElement;
  pairs.forEach(({ child, key, node }, index) => {
    if (parent.childNodes[index] !== node) {
      parent.insertBefore(node, parent.childNodes[index] ?? null);
      if (focused instanceof HTMLElement && node.contains(focused)) focused.focus();
    }
    const before = shown.get(node)?.props;
    shown.set(node, { key, props: typeof child === "object" ? child.props : {} });
    if (typeof child === "object") update(/** @type {HTMLElement} */ (node), child, before);
    else if (node.nodeValue !== String(child)) node.nodeValue = String(child);
  });
}

/**
 * @param {Element} parent
 * @param {View | string | number} child
 */
function create(parent, child) {
  if (typeof child !== "object") return document.createTextNode("");
  return document.createElementNS(child.tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, child.tag);
}

/**
 * @param {HTMLElement} element
 * @param {View} view
 * @param {Record<string, any> | undefined} before
 */
function update(element, { props, children }, before) {
  patch(element, children);
  for (const name of new Set([...Object.keys(before ?? {}), ...Object.keys(props)])) {
    const value = props[name];
    if (value === before?.[name] || name === "key" || name === "drawn") continue;
    if (name === "style") {
      for (const [property, text] of Object.entries(value ?? {})) element.style.setProperty(property, text);
    } else if (name.startsWith("on") || name === "value" || name === "checked") {
      Reflect.set(element, name, value ?? (name === "value" ? "" : null));
    } else if (value === undefined || (value === false && !name.startsWith("aria-"))) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
    }
  }
  props.drawn?.(element, !before);
}

/**
 * Makes a form's submit handler.
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => unknown} take
 */
export function submitted(take) {
  return (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    take(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form))), form);
  };
}

/**
 * Makes a control's change or input handler.
 * @param {(value: string, control: HTMLInputElement) => unknown} take
 */
export function changed(take) {
  return (/** @type {Event} */ event) => {
    const control = /** @type {HTMLInputElement} */ (event.currentTarget);
    take(control.value, control);
  };
}
