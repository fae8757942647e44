// Tuning: a live meter for each switch, with its threshold as a handle on the same scale.
const LEAST_THRESHOLD = 0.05;
const PEAK_MS = 3000; // whoever turns away or shuts their eyes cannot watch the meter
const MISS_MS = 8000;
const LEAST_PEAK = 0.15; // that is worth saying
const SWINGS = ["nod", "shake"];

class Row {
  #controls = [];
  #value = element("span", { className: "value" });

  constructor(title) {
    this.title = title;
    this.head = element("label", {}, element("span", { className: "name" }, title));
    this.node = element("div", { className: "switch" }, element("div", { className: "head" }, this.head, this.#value));
  }

  withCheckbox(key) {
    this.box = checkbox(key, `${this.title} on`);
    this.#controls.push(this.box);
    this.head.prepend(this.box);
    return this;
  }

  // Left is easier on every slider, so a sensitivity rises to the left.
  withSlider(key, word) {
    const isThreshold = word === "threshold";
    this.word = word;
    this.range = slider(key, `${this.title} ${word}`, isThreshold ? LEAST_THRESHOLD : 0);
    this.range.dir = isThreshold ? "ltr" : "rtl";
    this.#controls.push(this.range);
    this.track = element("div", { className: "bar" });
    const meter = element("div", { className: "meter" }, this.track, this.range);
    const easier = stepper(this.range, isThreshold ? -1 : 1, "‹", `${this.title} easier`);
    const harder = stepper(this.range, isThreshold ? 1 : -1, "›", `${this.title} harder`);
    this.node.append(element("div", { className: "slider" }, easier, meter, harder));
    return this;
  }

  show(remark = "") {
    for (const control of this.#controls) control.follow();
    const isOff = this.box?.checked === false;
    const setting = this.range ? `${this.word} ${percent(this.range.value)}` : "";
    this.node.classList.toggle("off", isOff);
    write(this.#value, [isOff ? "turned off" : remark, setting].filter(Boolean).join(" · "));
  }
}

class SwitchRow extends Row {
  static #tuned = null; // the row that was last used, whose meter is spoken
  #level = element("div");
  #reach = 0; // the highest level of the move that is being made
  #mark = element("i");
  #peak = { level: 0, at: 0 };
  #firedAt = -Infinity;
  #miss = null; // since it last fired

  constructor(name) {
    super(spaced(name));
    this.node.dataset.name = this.name = name;
    this.withCheckbox(`${keyOf(name)}.enabled`);
    if (SWINGS.includes(name)) this.withSlider(`gestures.${name}_sensitivity`, "sensitivity");
    else if (name !== "blink") {
      this.withSlider(`${keyOf(name)}.threshold`, "threshold");
      Object.assign(this.track, { role: "meter", ariaLabel: `${this.title} level` }).append(this.#level, this.#mark);
    }
    for (const use of ["focusin", "click"]) this.node.addEventListener(use, () => (SwitchRow.#tuned = this));
  }

  notice({ event_type, isMain }) {
    if (isMain && event_type === this.name) [this.#firedAt, this.#miss] = [performance.now(), null];
  }

  noticeMiss(miss) {
    if (miss.switch !== this.name) return;
    [this.#firedAt, this.#miss] = [-Infinity, { reason: miss.reason, at: performance.now() }];
    if (this.#isListenedTo) say(`${this.title} did not fire: ${whyMissed(miss)}`);
  }

  get #isListenedTo() {
    return SwitchRow.#tuned === this && this.node.offsetParent;
  }

  show(view) {
    const [level, isHeld] = view.meters?.[this.name] ?? [0, false];
    const now = performance.now();
    if (level >= this.#peak.level || now - this.#peak.at > PEAK_MS) this.#peak = { level, at: now };
    const hasFired = isHeld || now - this.#firedAt < PEAK_MS;
    this.#level.style.width = percent(level ?? 0);
    this.#mark.style.left = percent(this.#peak.level ?? 0);
    this.node.classList.toggle("fired", hasFired);
    const hasMissed = !hasFired && now - this.#miss?.at < MISS_MS;
    this.node.classList.toggle("missed", hasMissed);
    super.show(hasFired ? "fired" : hasMissed ? this.#miss.reason : level === null ? "not in sight" : "");
    if (this.track?.role) this.#speak(level);
  }

  // What the mark shows to the eye: how far a move went, once it is over.
  #speak(level) {
    const words = level === null ? "not in sight" : `${percent(level)}, highest ${percent(this.#peak.level)}`;
    Object.assign(this.track, { ariaValueNow: Math.round(100 * level), ariaValueText: words });
    this.#reach = Math.max(this.#reach, level);
    if (level >= this.#reach / 2) return;
    if (this.#isListenedTo && this.#reach >= LEAST_PEAK) say(`${this.title} reached ${percent(this.#reach)}, and needs ${percent(this.range.value)}.`);
    this.#reach = 0;
  }
}

// The rows of some switches, in one of the page's lists.
class Meters {
  #rows = [];
  #list;
  #decorate;

  constructor(list, decorate = () => {}) {
    [this.#list, this.#decorate] = [list, decorate];
  }

  notice(event) {
    for (const row of this.#rows) row.notice(event);
  }

  noticeMiss(miss) {
    for (const row of this.#rows) row.noticeMiss(miss);
  }

  show(view, names) {
    if (String(names) !== String(this.#rows.map(({ name }) => name))) {
      this.#rows = names.map((name) => new SwitchRow(name));
      this.#rows.forEach(this.#decorate);
      refill(this.#list, this.#rows.map(({ node }) => node));
    }
    for (const row of this.#rows) row.show(view);
  }
}

const builtIn = () => Object.keys(mien.settings).flatMap((key) => key.match(/^switches\.(\w+)\.enabled$/)?.[1] ?? []);

class Tune {
  #meters = new Meters(byId("switches"));

  constructor() {
    const question = "Go back to the settings file? This also undoes rotation, zones and changes from Home Assistant.";
    byId("reset").onclick = () => confirm(question) && change({ reset: true }, byId("reset"), "All changes are undone.");
  }

  notice(event) {
    this.#meters.notice(event);
  }

  noticeMiss(miss) {
    this.#meters.noticeMiss(miss);
  }

  show(view) {
    this.#meters.show(view, [...mien.moves, ...builtIn()]);
  }
}
