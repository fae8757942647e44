// Asks for one view after another while the tab is in sight, and hands it to each part.
const stage = new Stage();
const parts = [new Aim(), new Zones(stage), new Tune(), new Teach(), new Guide(), new Face(), new Feed()];
const speakTrouble = steadyVoice();
let knownIds = null; // of the events and misses in the feed; null before the first view

function showHeader(view) {
  const rate = view.fps ? `, ${Math.round(view.fps)} fps` : "";
  const trouble = view.blank ? "no picture" : !view.connected ? "not sending" : view.problems.length && "see Events";
  write(byId("status"), trouble || `live${rate}`);
  byId("status").className = trouble ? "" : "live";
  speakTrouble(view.problems?.join(" ") ?? "");
  write(byId("device"), mien.device);
  const minutes = Math.ceil((closesAt - Date.now()) / 60_000);
  write(byId("time-left"), view.settings && minutes > 0 ? `${minutes} min left` : "");
  byId("looking-only").hidden = !view.settings || closesAt !== null;
  for (const controls of document.querySelectorAll("fieldset")) controls.disabled = closesAt === null || isClosed;
}

function announce(view) {
  const isNew = ({ id }) => knownIds && !knownIds.has(id);
  for (const miss of view.misses.filter(isNew)) {
    if (miss.face === view.faces?.[0]?.face) for (const part of parts) part.noticeMiss?.(miss);
  }
  for (const event of view.events.filter(isNew)) {
    const isMain = event.face === (view.faces?.[0] ?? event).face;
    for (const part of parts) part.notice?.({ ...event, isMain });
    if (event.kind === "presence" || (event.phase ?? "begin") !== "begin") continue;
    const [name, whose, fate] = [spaced(event.event_type), isMain ? "" : `, face ${event.face}`, view.connected ? "" : " (not sent)"];
    stage.flash(name + whose + fate, eventColour(event));
    // Blinks and expressions come all the time, and would drown the rest.
    if (event.kind !== "expression" && event.event_type !== "blink") say(`${name} fired${whose}${fate}`);
  }
  // What happens while there is no picture is history, not news.
  knownIds = view.blank ? null : new Set([...view.events, ...view.misses].map(({ id }) => id));
}

async function show(view) {
  await stage.show(view);
  showHeader(view);
  announce(view);
  for (const part of parts) part.show(view);
}

openTab("aim");
byId("looking-only").textContent = LOOKING_ONLY;
for (;;) {
  const view = await nextView();
  await show(view).catch(console.error);
  if (view.blank) await sleep(RETRY_MS);
}
