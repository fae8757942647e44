// Talking to the service: its views, the changes that it takes or refuses, and the page's closing.
const TIMEOUT_MS = 5000;
const RETRY_MS = 500;
const TOKEN = new URLSearchParams(location.search).get("token") ?? "";

let closesAt = null; // for the page of `mien preview`
let isClosed = false; // for good, since no link is used twice
let changesBegun = 0;
let changesOpen = 0;
let lastChange = Promise.resolve();

async function nextView() {
  const blank = (words) => ({ blank: isClosed ? CLOSED : words, events: [], misses: [] });
  if (isClosed || document.hidden) return blank("Paused while out of sight.");
  const changesBefore = changesOpen ? null : changesBegun;
  try {
    const response = await fetch(`view${location.search}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    isClosed ||= response.status === 410 && closesAt !== null;
    if (!response.ok) return blank(await response.text());
    const view = await response.json();
    const { settings, moves, device, seconds_left } = view;
    // A view that crossed a change may have the settings from before it.
    if (changesBefore === changesBegun) Object.assign(mien, { settings, moves, device });
    closesAt = seconds_left === null ? null : Date.now() + 1000 * seconds_left;
    if (closesAt !== null) awaitClosing();
    return view;
  } catch {
    if (closesAt === null) return blank("mien does not answer. Trying again.");
    isClosed ||= Date.now() > closesAt - RETRY_MS;
    return blank("mien does not answer. If it has restarted or closed this page, run “mien preview” again.");
  }
}

// Keeps a request waiting, since the page may close between two views. Not out of sight, where
// forgotten tabs would use up the few connections that a browser makes to one server.
let waiting = null;
async function awaitClosing() {
  if (waiting || document.hidden) return;
  waiting = new AbortController();
  const response = await fetch(`closing${location.search}`, { signal: waiting.signal }).catch(() => null);
  isClosed ||= response?.status === 410;
  waiting = null;
}
document.addEventListener("visibilitychange", () => waiting?.abort());

// Shown under `control` until the next change, so that there is no hurry to read it.
const refusal = element("p", { id: "refusal" });
function refuse(words, control) {
  refusal.textContent = words;
  control.closest(".switch, #box > *, fieldset > *")?.after(refusal); // its row may be gone
  refusal.scrollIntoView({ block: "nearest" });
  say(words);
}

// Gives whether it was done. One at a time, or a held arrow key's changes could pass each other.
function change(edit, control, done) {
  changesBegun++;
  changesOpen++;
  lastChange = lastChange.then(async () => {
    const problem = await post(edit).catch(() => "mien did not answer, so that may not have been done.");
    changesOpen--;
    refusal.remove();
    if (problem) refuse(problem, control);
    else if (done) say(done);
    return !problem;
  });
  return lastChange;
}

async function post(edit) {
  const response = await fetch("change", {
    method: "POST",
    headers: { Authorization: `Bearer ${TOKEN}`, "Content-Type": "application/json" },
    body: JSON.stringify(edit),
    referrerPolicy: "same-origin", // or some browsers withhold Origin
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) return `Not done: ${spaceNames(await response.text())}`;
  Object.assign(mien, await response.json());
}
