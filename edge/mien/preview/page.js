// Asks for one view after another while the tab is in sight, and hands it to each part.
const RETRY_MS = 500;

const stage = new Stage();
const aim = new Aim(stage);
const parts = [aim, new Tune(), new Teach(), new Guide(), new Face(), new Feed()];
const tabs = [...document.querySelectorAll("[role=tab]")];
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
let knownEvents = null; // ids in the feed; null before the first view
let closesAt = null; // for the page of `mien preview`

function choose(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  aim.choose(null);
}

function showHeader(view) {
  const rate = view.fps ? `, ${Math.round(view.fps)} fps` : "";
  const trouble = view.blank ? "no picture" : !view.connected ? "not sending" : view.problems.length && "see Events";
  write(byId("status"), trouble || `live${rate}`);
  byId("status").className = trouble ? "" : "live";
  write(byId("device"), mien.device);
  const minutes = Math.ceil((closesAt - Date.now()) / 60_000);
  write(byId("time-left"), view.settings && minutes > 0 ? `${minutes} min left` : "");
  byId("looking-only").hidden = !view.settings || closesAt !== null;
  for (const controls of document.querySelectorAll("fieldset")) controls.disabled = closesAt === null;
}

function announce(view) {
  for (const event of knownEvents ? view.events.filter(({ id }) => !knownEvents.has(id)) : []) {
    for (const part of parts) part.notice?.(event);
    if (event.kind === "presence" || (event.phase ?? "begin") !== "begin") continue;
    stage.flash(spaced(event.event_type) + (view.connected ? "" : " (not sent)"), eventColour(event));
  }
  // What happens while there is no picture is history, not news.
  knownEvents = view.blank ? null : new Set(view.events.map(({ id }) => id));
}

async function nextView() {
  const blank = (words) => ({ blank: words, events: [] });
  if (document.hidden) return blank("Paused while out of sight.");
  const changesBefore = changesOpen ? null : changesBegun;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(`view${location.search}`, { signal });
    if (!response.ok) return blank(await response.text());
    const view = await response.json();
    const { settings, moves, device, seconds_left } = view;
    // A view that crossed a change may have the settings from before it.
    if (changesBefore === changesBegun) Object.assign(mien, { settings, moves, device });
    closesAt = seconds_left === null ? null : Date.now() + 1000 * seconds_left;
    return view;
  } catch {
    if (closesAt === null) return blank("mien does not answer. Trying again.");
    const isOver = Date.now() > closesAt - RETRY_MS;
    return blank(isOver ? CLOSED : "mien does not answer. If it has restarted or closed this page, run “mien preview” again.");
  }
}

async function show(view) {
  await stage.show(view);
  showHeader(view);
  announce(view);
  for (const part of parts) part.show(view);
}

for (const tab of tabs) tab.onclick = () => choose(tab);
byId("looking-only").textContent = LOOKING_ONLY;
for (;;) {
  const view = await nextView();
  await show(view).catch(console.error);
  if (view.blank) await sleep(RETRY_MS);
}
