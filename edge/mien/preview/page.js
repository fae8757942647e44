// Asks for one view after another while the tab is in sight, and draws it. Follows guide.js.
const RETRY_MS = 500;
const TIMEOUT_MS = 5000;
const DIRECTIONS = { yaw: ["right", "left"], pitch: ["down", "up"], roll: ["right", "left"] };

const guide = new Guide();
const canvas = byId("picture");
const context = canvas.getContext("2d");
const colours = getComputedStyle(document.documentElement);
const percent = (share) => `${Math.round(share * 100)}%`;
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const bars = Object.fromEntries(CLASSES.map((name) => [name, addBar(name)]));
let knownEvents = null; // ids in the feed; null before the first view

function paint(node, name) {
  node.style.setProperty("--colour", `var(--${name})`);
  return node;
}

function addBar(name) {
  const fill = paint(element("div"), name);
  const value = element("span");
  const track = element("div", { className: "bar" }, fill);
  byId("probabilities").append(element("div", {}, element("span", {}, name), track, value));
  return { fill, value };
}

async function drawPicture(view) {
  if (view.blank) return context.clearRect(0, 0, canvas.width, canvas.height);
  const image = element("img", { src: `data:image/jpeg;base64,${view.picture}` });
  await image.decode();
  // Twice the picture's size keeps the outlines sharp on a phone.
  const [width, height] = [2 * image.width, 2 * image.height];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.drawImage(image, 0, 0, width, height);
  for (const face of view.faces) drawRegions(face, width / view.size[0]);
}

function drawRegions(face, scale) {
  context.save();
  context.lineJoin = "round";
  context.lineWidth = (1.3 * canvas.width) / canvas.clientWidth;
  for (const [region, points] of Object.entries(face.outlines)) {
    const covered = face.occluded.includes(region);
    const path = new Path2D();
    for (const [x, y] of points) path.lineTo((x + 0.5) * scale, (y + 0.5) * scale);
    path.closePath();
    context.fillStyle = colours.getPropertyValue(covered ? "--covered" : "--tracked");
    context.strokeStyle = context.fillStyle;
    context.setLineDash(covered ? [3 * context.lineWidth, 2 * context.lineWidth] : []);
    context.globalAlpha = covered ? 0.45 : 0.08;
    context.fill(path);
    context.globalAlpha = 1;
    context.shadowColor = "black"; // keeps the line in sight on a bright face
    context.shadowBlur = 2 * context.lineWidth;
    context.stroke(path);
    context.shadowBlur = 0;
  }
  context.restore();
}

function showFace(face) {
  for (const [axis, [negative, positive]] of Object.entries(DIRECTIONS)) {
    const degrees = Math.round(face?.pose[axis] ?? 0);
    const direction = degrees === 0 ? "" : degrees < 0 ? negative : positive;
    byId(axis).textContent = face ? `${Math.abs(degrees)}° ${direction}` : "–";
  }
  for (const [name, { fill, value }] of Object.entries(bars)) {
    fill.style.width = percent(face?.probabilities[name] ?? 0);
    value.textContent = face ? fill.style.width : "–";
  }
  const headline = face ? (face.expression ?? "neutral") : "no face";
  paint(byId("expression"), face?.expression ?? (face ? "text" : "muted")).textContent = headline;
}

function showAdvice(view) {
  const lines = (view.advice ?? []).map((words) => element("li", {}, words));
  const good = element("li", { className: "good" }, "Light, distance and angle are good.");
  byId("advice").replaceChildren(...(lines.length || view.blank ? lines : [good]));
}

function showEvents(events) {
  const fresh = events.filter(({ id }) => !knownEvents?.has(id));
  if (fresh.length || !events.length) {
    byId("events").replaceChildren(...events.map(eventRow).reverse());
  }
  for (const event of knownEvents ? fresh : []) {
    guide.notice(event);
    if (event.kind !== "presence" && (event.phase ?? "begin") === "begin") flash(event);
  }
  knownEvents = new Set(events.map(({ id }) => id));
}

const eventColour = (event) => (event.kind === "expression" ? event.event_type : event.kind);

function eventRow(event) {
  const name = `${spaced(event.event_type)} ${event.phase ?? ""}`;
  return element(
    "li",
    {},
    element("time", {}, new Date(event.time).toLocaleTimeString([], { hourCycle: "h23" })),
    paint(element("span", { className: "name" }, name), eventColour(event)),
    element("span", { className: "confidence" }, percent(event.confidence)),
  );
}

function flash(event) {
  const label = paint(byId("flash"), eventColour(event));
  label.textContent = spaced(event.event_type);
  label.animate({ opacity: [1, 1, 1, 0] }, 1500);
}

async function show(view) {
  await drawPicture(view);
  byId("blank").hidden = !view.blank;
  byId("blank").textContent = view.blank ?? "";
  byId("status").className = view.blank ? "" : "live";
  const rate = view.fps ? `, ${Math.round(view.fps)} fps` : "";
  byId("status").textContent = view.blank ? "no picture" : `live${rate}`;
  if (view.events.length) byId("device").textContent = view.events[0].device;
  if (view.blank) guide.stop();
  showFace(view.faces?.[0]);
  showAdvice(view);
  showEvents(view.events);
}

async function nextView() {
  if (document.hidden) return { blank: "Paused while out of sight.", events: [] };
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(`view${location.search}`, { signal });
    return response.ok ? await response.json() : { blank: await response.text(), events: [] };
  } catch {
    return { blank: "mien does not answer. Trying again.", events: [] };
  }
}

for (;;) {
  const view = await nextView();
  await show(view).catch(console.error);
  if (view.blank) {
    knownEvents = null; // what happened meanwhile is history, not news
    await sleep(RETRY_MS);
  }
}
