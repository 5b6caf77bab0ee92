// Buttons and fields. None is ever `disabled`, since that would drop the keyboard's focus.

import { html, nothing } from "../dom.js";
import { say } from "./state.js";

const MAX_NUMBER = 1e7;

export function button(text, action, { primary, off, pressed, label, id } = {}) {
  return html`
    <button type="button" id=${id ?? nothing} class=${primary ? "primary" : ""} aria-label=${label ?? nothing}
      aria-disabled=${off ? "true" : nothing} aria-pressed=${pressed ?? nothing}
      @click=${() => off || action()}>${text}</button>`;
}

// As people type it: with a decimal comma, a typographic minus or its unit. NaN if it is none.
export function toNumber(text) {
  const [, digits] = text.replace("−", "-").match(/^\s*([-+]?(?:\d+[.,]?\d*|[.,]\d+))\s*(?:m|s|m\/s)?\s*$/) ?? [];
  const number = Number(digits?.replace(",", "."));
  return Math.abs(number) <= MAX_NUMBER ? number : Number.NaN;
}

// `set` gets the trimmed text, or undefined if the field was emptied. A `required` one cannot be.
export function textField(label, value, set, { id, hint, required, type = "text", terse, onFocus } = {}) {
  const change = ({ target }) => {
    const text = type === "password" ? target.value : target.value.trim();
    if (text || !required) set(text || undefined);
    else target.value = value;
  };
  return html`
    <label class="field">
      <span class=${terse ? "unseen" : ""}>${label}</span>
      <input id=${id ?? nothing} type=${type} .value=${value ?? ""} placeholder=${hint ?? nothing}
        maxlength=${required ? 100 : 250} autocomplete=${type === "password" ? "new-password" : "off"}
        autocapitalize=${required ? "sentences" : "off"} spellcheck="false" @change=${change} @focus=${onFocus}>
    </label>`;
}

// Anything but a number within the limits is put back, with a message.
export function numberField(
  label,
  value,
  set,
  { id, hint, least = -MAX_NUMBER, most = MAX_NUMBER, whole, terse } = {},
) {
  const change = ({ target }) => {
    if (!target.value.trim() && hint) return set(undefined);
    const number = toNumber(target.value);
    if (number >= least && number <= most && (!whole || Number.isInteger(number))) return set(number);
    const limits = most < MAX_NUMBER ? ` from ${least} to ${most}` : least > 0 ? ` of ${least} or more` : "";
    say(`${label}: "${target.value}" is not a ${whole ? "whole " : ""}number${limits}`, true);
    target.value = value ?? "";
  };
  return html`
    <label class="field number">
      <span class=${terse ? "unseen" : ""}>${label}</span>
      <input id=${id ?? nothing} .value=${`${value ?? ""}`} placeholder=${hint ?? nothing} autocomplete="off"
        inputmode=${least < 0 ? "text" : "decimal"} @change=${change}>
    </label>`;
}

export const checkbox = (label, checked, set) => html`
  <label class="check"><input type="checkbox" .checked=${Boolean(checked)} @change=${({ target }) => set(target.checked)}>${label}</label>`;

// Fields that are read together, when Enter or the button is pressed. `names` are their labels.
export function numberForm(id, names, action, submit) {
  const read = (event) => {
    event.preventDefault();
    const texts = [...event.target.querySelectorAll("input")].map((input) => input.value);
    const wrong = texts.findIndex((text) => Number.isNaN(toNumber(text)));
    if (wrong >= 0) return say(`${names[wrong]}: type a number of metres, such as 3.5`, true);
    event.target.reset();
    event.target.elements[0].focus();
    submit(texts.map(toNumber));
  };
  return html`
    <form class="row" @submit=${read}>
      ${names.map(
        (name, index) => html`
        <label class="field number"><span>${name}</span><input id=${index ? nothing : id} autocomplete="off"></label>`,
      )}
      <button>${action}</button>
    </form>`;
}

// Sets a key of one of the draft's tables. An undefined value takes the key out of the file.
export function put(table, key, value) {
  if (value === undefined) delete table[key];
  else table[key] = value;
}
