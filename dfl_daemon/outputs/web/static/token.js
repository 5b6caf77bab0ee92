// The token: from the link of `dfl setup`, from the browser's storage, or typed.

import { byId, html, render } from "./dom.js";

const KEY = "dfl-token";
const PATTERN = /^[!-~]{1,256}$/; // any other could not be sent, and would never be refused and replaced

let token = "";
let asking = null;

export const authorization = () => (token ? { Authorization: `Bearer ${token}` } : {});

function keep(given) {
  token = PATTERN.test(given) ? given : "";
  try {
    if (token) localStorage.setItem(KEY, token);
  } catch {
    // Storage is blocked or full, so the token lasts as long as this page does.
  }
}

function stored() {
  try {
    return localStorage.getItem(KEY) ?? "";
  } catch {
    return "";
  }
}

// A link has it after the #, which a browser never sends.
function takeFromLink() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) history.replaceState(null, "", location.pathname);
  keep(given ?? (token || stored()));
}

// Hides the page until a token is typed. Requests that are refused together share one question.
export function askToken(toEdit) {
  asking ??= new Promise((resolve) => {
    const [main, login, focused] = [document.querySelector("main"), byId("login"), document.activeElement];
    const submit = (event) => {
      event.preventDefault();
      const typed = byId("token")
        .value.trim()
        .replace(/^.*#token=/, "");
      event.target.reset();
      if (!PATTERN.test(typed)) return render(form(toEdit, true, submit), login);
      keep(typed);
      [main.hidden, login.hidden, asking] = [false, true, null];
      focused.focus();
      resolve();
    };
    render(form(toEdit, Boolean(token), submit), login);
    [main.hidden, login.hidden] = [true, false];
    byId("token").focus();
  });
  return asking;
}

const form = (toEdit, refused, submit) => html`
  <form class="card stack" @submit=${submit}>
    <h2>${toEdit ? "Changes need a token" : "This map is private"}</h2>
    <label for="token">
      Paste the link that <code>dfl setup</code> prints${toEdit ? "" : html`, or the site's <code>token_file</code>`}.
      This browser keeps the token.
    </label>
    <input id="token" type="password" autocomplete="current-password" required>
    <p id="refused" class="mistake" role="alert" ?hidden=${!refused}>That token was refused.</p>
    <button class="primary">Open</button>
    <a href="./" ?hidden=${!toEdit}>Back to the map</a>
  </form>`;

takeFromLink();
addEventListener("hashchange", takeFromLink);
