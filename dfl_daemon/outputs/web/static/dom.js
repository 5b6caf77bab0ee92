// Drawing the page. In a template, a value always goes in as text, and the page's policy forbids any other way.

export { html, nothing, render, svg } from "./vendor/lit-html.js";

export const byId = (id) => document.getElementById(id);

export const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();

export const personClass = (target) => `person-${target.id % 6}`;
