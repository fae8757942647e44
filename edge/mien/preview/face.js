// The main face's expression, the probability of each, and its lasting states.
const isTurnedOff = (expression) => mien.settings[`expressions.${expression}.enabled`] === false;

class Face {
  #bars = CLASSES.map((name) => this.#addBar(name));
  #speak = steadyVoice();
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
    this.#speak(byId("face").hidden ? "" : headline);
    for (const state of ["facing", "asleep"]) write(byId(state), face ? (face[state] ? "yes" : "no") : "–");
    write(byId("blink-rate"), String(face?.blink_rate ?? "–"));
    write(byId("whose"), face ? this.#whose(face, view.faces.length) : (view.blank ?? ""));
  }

  // Names the longest bar. An episode begins and ends a little after its bar rises and falls.
  #headline(view, face) {
    if (!face) return [view.blank ? "no picture" : "no face", "muted"];
    const { expression, probabilities } = face;
    const top = CLASSES.reduce((best, name) => (probabilities[name] > probabilities[best] ? name : best), "neutral");
    if (top === expression) return [top, top];
    if (isTurnedOff(top)) return [`${top} (turned off)`, "muted"];
    if (expression) return [`${top} (${expression} ending)`, "muted"];
    return top === "neutral" ? [top, "text"] : [`${top} (not reported)`, "muted"];
  }

  #whose({ face, occluded }, count) {
    const which = count > 1 ? `Face ${face}, the main one of ${count}.` : `Face ${face}.`;
    return `${which} ${occluded.length ? `Covered: ${listed(occluded)}.` : "Nothing is covered."}`;
  }

  #addBar(name) {
    const [fill, value] = [paint(element("div"), name), element("span", { className: "value" })];
    const box = name === "neutral" ? element("span") : checkbox(`expressions.${name}.enabled`, `${name} on`);
    const track = element("div", { className: "bar" }, fill);
    const row = element("div", {}, element(box.follow ? "label" : "p", {}, box, name), track, value);
    byId("probabilities").append(row);
    return { name, fill, value, box, row };
  }
}
