// The main face's expression, and the probability of each.
const isTurnedOff = (expression) => mien.settings[`expressions.${expression}.enabled`] === false;

class Face {
  #bars = CLASSES.map((name) => this.#addBar(name));
  #sensitivity = new Row("expressions").withSlider("expressions.sensitivity", "sensitivity");

  constructor() {
    byId("sensitivity").append(this.#sensitivity.node);
  }

  show(view) {
    const face = view.faces?.[0];
    for (const { name, fill, value, box, row } of this.#bars) {
      fill.style.width = percent(face?.probabilities[name] ?? 0);
      row.classList.toggle("off", isTurnedOff(name));
      write(value, isTurnedOff(name) ? "off" : face ? fill.style.width : "–");
      if (view.settings) box.follow?.();
    }
    if (view.settings) this.#sensitivity.show();
    const [headline, colour] = this.#headline(view, face);
    write(paint(byId("expression"), colour), headline);
    write(byId("whose"), face ? this.#whose(face, view.faces.length) : (view.blank ?? ""));
  }

  #headline(view, face) {
    if (!face) return [view.blank ? "no picture" : "no face", "muted"];
    if (face.expression) return [face.expression, face.expression];
    const muted = CLASSES.find((name) => isTurnedOff(name) && face.probabilities[name] > 0.5);
    return muted ? [`${muted} (turned off)`, "muted"] : ["neutral", "text"];
  }

  #whose({ face, occluded }, count) {
    const which = count > 1 ? `Face ${face}, the main one of ${count}.` : `Face ${face}.`;
    return `${which} ${occluded.length ? `Covered: ${listed(occluded)}.` : "Nothing is covered."}`;
  }

  #addBar(name) {
    const [fill, value] = [paint(element("div"), name), element("span", { className: "value" })];
    const box = name === "neutral" ? element("span") : checkbox(`expressions.${name}.enabled`, `${name} on`);
    const track = element("div", { className: "bar" }, fill);
    const row = element("div", {}, element("label", {}, box, name), track, value);
    byId("probabilities").append(row);
    return { name, fill, value, box, row };
  }
}
