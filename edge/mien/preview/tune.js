// Tuning: a live meter for each switch, with its threshold as a handle on the same scale.
const LEAST_THRESHOLD = 0.05;
const PEAK_MS = 3000; // whoever turns away or shuts their eyes cannot watch the meter
const SWINGS = ["nod", "shake"];

class Row {
  #controls = [];
  #value = element("span", { className: "value" });

  constructor(title) {
    this.title = title;
    this.head = element("label", {}, element("span", { className: "name" }, title));
    this.node = element("div", { className: "switch" }, this.head, this.#value);
  }

  withCheckbox(key) {
    this.box = checkbox(key, `${this.title} on`);
    this.#controls.push(this.box);
    this.head.prepend(this.box);
    return this;
  }

  withSlider(key, word, least) {
    this.word = word;
    this.range = slider(key, `${this.title} ${word}`, least);
    this.#controls.push(this.range);
    this.track = element("div", { className: "bar" });
    this.node.append(element("div", { className: "meter" }, this.track, this.range));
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
  #level = element("div");
  #mark = element("i");
  #peak = { level: 0, at: 0 };
  #firedAt = -Infinity;

  constructor(name) {
    super(spaced(name));
    this.node.dataset.name = this.name = name;
    this.withCheckbox(`${keyOf(name)}.enabled`);
    if (SWINGS.includes(name)) this.withSlider(`gestures.${name}_sensitivity`, "sensitivity");
    else if (name !== "blink") {
      this.withSlider(`${keyOf(name)}.threshold`, "threshold", LEAST_THRESHOLD);
      this.track.append(this.#level, this.#mark);
    }
  }

  notice({ event_type }) {
    if (event_type === this.name) this.#firedAt = performance.now();
  }

  show(view) {
    const [level, isHeld] = view.meters?.[this.name] ?? [0, false];
    const now = performance.now();
    if (level >= this.#peak.level || now - this.#peak.at > PEAK_MS) this.#peak = { level, at: now };
    const hasFired = isHeld || now - this.#firedAt < PEAK_MS;
    this.#level.style.width = percent(level ?? 0);
    this.#mark.style.left = percent(this.#peak.level ?? 0);
    this.node.classList.toggle("fired", hasFired);
    super.show(hasFired ? "fired" : level === null ? "not in sight" : "");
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

  show(view, names) {
    if (String(names) !== String(this.#rows.map(({ name }) => name))) {
      this.#rows = names.map((name) => new SwitchRow(name));
      this.#rows.forEach(this.#decorate);
      this.#list.replaceChildren(...this.#rows.map(({ node }) => node));
    }
    for (const row of this.#rows) row.show(view);
  }
}

const builtIn = () => Object.keys(mien.settings).flatMap((key) => key.match(/^switches\.(\w+)\.enabled$/)?.[1] ?? []);

class Tune {
  #meters = new Meters(byId("switches"));

  constructor() {
    const question = "Go back to the settings file? This also undoes rotation, zones and changes from Home Assistant.";
    byId("reset").onclick = () => confirm(question) && change({ reset: true });
  }

  notice(event) {
    this.#meters.notice(event);
  }

  show(view) {
    this.#meters.show(view, [...mien.moves, ...builtIn()]);
  }
}
