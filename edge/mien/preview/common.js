// What the page's parts share. page.py joins the scripts into one module, with this one first.
const TIMEOUT_MS = 5000;
const REFUSAL_MS = 8000;
const TOKEN = new URLSearchParams(location.search).get("token") ?? "";

// The service as it last described itself, and `change`, which is the only way to alter it.
const mien = { settings: {}, moves: [], device: "" };

const byId = (id) => document.getElementById(id);
const spaced = (name) => name.replaceAll("_", " ");
const listed = (names) => names.map(spaced).join(", ");
const percent = (share) => `${Math.round(share * 100)}%`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const keyOf = (name) => `${mien.moves.includes(name) ? "taught.moves" : "switches"}.${name}`;
const settingOf = (name, setting) => mien.settings[`${keyOf(name)}.${setting}`];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (words, onclick) => element("button", { type: "button", onclick }, words);

function paint(node, name) {
  node.style.setProperty("--colour", `var(--${name})`);
  return node;
}

// Left alone when it is the same, so that a screen reader does not repeat it.
function write(node, words) {
  if (node.textContent !== words) node.textContent = words;
}

// Builds a list anew only when its data differ, so that no button vanishes under a finger.
const rendered = new WeakMap();
function render(list, data, makeRow) {
  const stamp = JSON.stringify(data);
  if (rendered.get(list) === stamp) return;
  rendered.set(list, stamp);
  list.replaceChildren(...data.map(makeRow));
}

let refusalTimer = 0;
function refuse(words) {
  Object.assign(byId("refusal"), { hidden: !words, textContent: words });
  clearTimeout(refusalTimer);
  refusalTimer = setTimeout(() => (byId("refusal").hidden = true), REFUSAL_MS);
}

let changesBegun = 0;
let changesOpen = 0;
async function change(edit) {
  changesBegun++;
  changesOpen++;
  try {
    const response = await fetch("change", {
      method: "POST",
      headers: { Authorization: `Bearer ${TOKEN}`, "Content-Type": "application/json" },
      body: JSON.stringify(edit),
      referrerPolicy: "same-origin", // or some browsers withhold Origin
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) Object.assign(mien, await response.json());
    refuse(response.ok ? "" : `Not done: ${await response.text()}`);
  } catch {
    refuse("mien did not answer, so that may not have been done.");
  } finally {
    changesOpen--;
  }
}

// A control shows its setting, except while it is being changed.
function checkbox(key, label) {
  const box = element("input", { type: "checkbox", ariaLabel: label });
  box.onchange = () => change({ set: { [key]: box.checked } });
  box.follow = () => changesOpen || (box.checked = mien.settings[key]);
  return box;
}

function slider(key, label, least = 0) {
  const range = element("input", { type: "range", min: 0, max: 1, step: 0.01, ariaLabel: label });
  let isHeld = false;
  range.onpointerdown = () => (isHeld = true);
  range.onpointerup = range.onpointercancel = range.onblur = () => (isHeld = false);
  range.oninput = () => (range.value = Math.max(range.valueAsNumber, least));
  range.onchange = () => change({ set: { [key]: range.valueAsNumber } });
  range.follow = () => isHeld || changesOpen || (range.value = mien.settings[key]);
  return range;
}
