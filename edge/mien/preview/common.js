// What the page's parts share. page.py joins the scripts into one module, with this one first.
const STEADY_MS = 2000;
const SAID_LINES = 8;

// The service as it last described itself. `change` is the only way to alter it.
const mien = { settings: {}, moves: [], device: "" };

const byId = (id) => document.getElementById(id);
const spaced = (name) => name.replaceAll("_", " ");
const listed = (names) => names.map(spaced).join(", ");
const percent = (share) => `${Math.round(share * 100)}%`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const keyOf = (name) => `${mien.moves.includes(name) ? "taught.moves" : "switches"}.${name}`;
const settingOf = (name, setting) => mien.settings[`${keyOf(name)}.${setting}`];
const whyMissed = ({ reason }) => `${reason}. ${CURES[reason]}`;
// The service's words, with the names of moves as the page writes them.
const spaceNames = (words, name) => words.replace(/\w+/g, (word) => ([name, ...mien.moves].includes(word) ? spaced(word) : word));

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function paint(node, name) {
  node.style.setProperty("--colour", `var(--${name})`);
  return node;
}

// Left alone when it is the same, so that a screen reader keeps its place.
function write(node, words) {
  if (node.textContent !== words) node.textContent = words;
}

// Builds a list anew only when its data differ, so that no button vanishes under a finger.
const rendered = new WeakMap();
function render(list, data, makeRow) {
  const stamp = JSON.stringify(data);
  if (rendered.get(list) === stamp) return;
  rendered.set(list, stamp);
  refill(list, data.map(makeRow));
}

// The focus stays with the control of the same name. If that is gone, it goes to the control in
// the same place, and from an empty list to the one that the list names in `data-then`.
function refill(list, rows) {
  const controls = () => [...list.querySelectorAll("button, input")].filter(({ tabIndex }) => tabIndex >= 0);
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const focused = document.activeElement;
  const [hadFocus, place] = [list.contains(focused), controls().indexOf(focused)];
  list.replaceChildren(...rows);
  if (!hadFocus) return;
  const now = controls();
  (now.find((control) => nameOf(control) === nameOf(focused)) ?? now[place] ?? now.at(-1) ?? byId(list.dataset.then)).focus();
}

// For screen readers, whichever tab is open.
function say(words) {
  const log = byId("said");
  log.append(element("p", {}, words));
  if (log.children.length > SAID_LINES) log.firstChild.remove();
}

// Gives a function that says words once they have lasted, since what is read off a face flickers.
function steadyVoice() {
  let [latest, said, timer] = ["", "", 0];
  return (words) => {
    if (words === latest) return;
    latest = words;
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (words && words !== said) say(words);
      said = words;
    }, STEADY_MS);
  };
}
