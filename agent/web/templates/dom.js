// Building and updating the page. Text only ever becomes a text node, never markup.

/**
 * @typedef {Node | string | false | null | undefined} Child what is no node and no text is left out
 * @typedef {Record<string, string | number | false | undefined>} Attributes
 */

/**
 * @param {Element} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) {
      element.setAttribute(name, String(value));
    }
  }
  for (const child of children.flat()) {
    if (child) {
      element.append(child);
    }
  }
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function updateAttributes(shown, wanted) {
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) {
      shown.removeAttribute(name);
    }
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) {
      shown.setAttribute(name, value);
    }
  }
}

/**
 * Makes an element's children equal to `wanted`. It touches only what differs, so that the focus
 * and a half-made selection survive an update.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
export function update(parent, wanted) {
  const shown = [...parent.childNodes];
  wanted.forEach((node, index) => {
    const old = shown[index];
    if (!old) {
      parent.append(node);
    } else if (old.isEqualNode(node)) {
      return;
    } else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) {
      updateAttributes(old, node);
      update(old, [...node.childNodes]);
    } else {
      old.replaceWith(node);
    }
  });
  shown.slice(wanted.length).forEach((surplus) => surplus.remove());
}
