// Building elements. Text always goes in as text, and the page's policy forbids any other way.

export const byId = (id) => document.getElementById(id);

export function html(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// These two leave alone what is already right, so that nothing is painted or read aloud again.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setClass(element, names) {
  if (element.getAttribute("class") !== names) element.setAttribute("class", names);
}

export function inColourOf(target, element) {
  element.style.setProperty("--person", `var(--person-${target.id % 6})`);
  return element;
}

export const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
